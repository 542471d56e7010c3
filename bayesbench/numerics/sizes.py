"""Sizes of batches and of point sets. Sobol points are balanced at powers of two."""


def power_of_two(at_most: int, least: int = 1, most: int | None = None) -> int:
    """The largest one up to `at_most`, clipped to these bounds."""
    size = max(least, 1 << max(at_most, 1).bit_length() - 1)
    return size if most is None else min(size, most)
