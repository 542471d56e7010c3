"""Sums a model's discrete free variables out of its density, and gives them back afterwards."""
