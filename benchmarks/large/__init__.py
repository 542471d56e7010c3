"""The targets of the large suite."""
