"""Sparse symmetric matrices: their patterns in SciPy, and their factors in JAX."""
