"""The regression check: one run against the baseline of another."""
