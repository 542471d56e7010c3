"""Proposals, importance weights and their errors."""
