"""How a committed baseline moved over its commits."""
