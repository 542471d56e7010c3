"""A latent field's density, with the sparsity that its graph shows, and its compiled kernels."""
