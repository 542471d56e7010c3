"""Nested Laplace: integrates latent variables out, which leaves a density over the outer ones."""
