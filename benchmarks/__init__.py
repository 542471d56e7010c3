"""The measurements of `make publish`. docs/performance.md says how they are made."""
