"""Gold standards: the draws, their certificate and the reference evidence."""
