# Every built-in case but those of posteriordb. Some need the `data` extra.
suite: full
