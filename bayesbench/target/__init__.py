"""A PyMC model as a compiled float64 density on R^d, with its labels.

Importing this package loads neither JAX nor PyMC; `target.compiled` does.
"""

from bayesbench.target.layout import Layout
from bayesbench.target.target import Target

__all__ = ["Layout", "Target"]
