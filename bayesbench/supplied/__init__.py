"""Dimension reduction from conditional results that a case supplies."""
