"""Product, sparse and fitted rules over a density."""
