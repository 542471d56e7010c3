"""Scores approximations against references, and one run against another."""
