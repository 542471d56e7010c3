"""Runs a method on a model, and gives the result with its estimators."""
