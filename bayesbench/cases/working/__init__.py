"""Smooth models that are far from Gaussian, written as working analysts write them."""
