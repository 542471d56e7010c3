"""What several cases share. Exact answers use SciPy alone, and none of the methods."""
