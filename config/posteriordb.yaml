# Needs a clone of posteriordb: set POSTERIORDB, or `posteriordb:` in a config of your own.
suite: posteriordb
