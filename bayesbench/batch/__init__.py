"""One model fitted to many sets of data."""
