"""Gathers a folder of measurements into results/published, and the README's headline table."""
