"""Models for the posteriors of posteriordb, which read their data from a clone of it."""
