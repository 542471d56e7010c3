# Needs a clone of posteriordb: set POSTERIORDB, or `posteriordb:` in a config of your own.
# The PyMC files in its models/pymc/ are cases too, and each of those is sampled.
suite: posteriordb
