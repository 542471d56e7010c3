# The quick suite, and more classic and constructed cases. Some need the `data` extra.
suite: full
