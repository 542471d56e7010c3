"""Raises the effort of a rule until its own error estimate meets a tolerance."""
