"""Latent variables in small groups that are independent given the outer ones."""
