"""The parts of `nested`: the split, the inner integrals and the two kinds of latent block."""
