"""A regular package, so that a `tests` package installed by a dependency cannot hide it."""
