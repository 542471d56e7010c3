"""Rules, weighted points and optimisation: arrays in, arrays out, no PyMC."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
