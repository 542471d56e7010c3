"""Chooses how the latent variables are integrated, and checks that choice."""
