"""Modes and propriety. A search reports what it covered."""
