"""A PyMC model as a compiled float64 density on R^d, with its labels.

Importing this package or `model.target` loads neither JAX nor PyMC; `model.compiled` does.
"""
