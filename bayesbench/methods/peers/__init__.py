"""Other packages' methods, as contestants: their defaults, a fixed seed and one process."""
