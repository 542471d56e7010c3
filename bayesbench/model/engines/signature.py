"""Which data a compiled model takes as arguments, and which are a part of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytensor.tensor as pt

from bayesbench.graphs.function import Data


@dataclass(frozen=True)
class Signature:
    """Arguments may take any values of these `shapes`. The other data must keep their `values`."""

    shapes: Mapping[Any, tuple[int, ...]]
    values: Data

    @classmethod
    def of(cls, shared: Sequence[Any], arguments: Sequence[Any], data: Data) -> "Signature":
        return cls(
            {variable: data[variable].shape for variable in arguments},
            {variable: data[variable] for variable in shared if variable not in arguments},
        )

    def serves(self, data: Data) -> bool:
        return all(data[shared].shape == shape for shared, shape in self.shapes.items()) and all(
            data[shared] is value or np.array_equal(data[shared], value)
            for shared, value in self.values.items()
        )

    def constants(self) -> dict[Any, Any]:
        return {shared: pt.constant(value) for shared, value in self.values.items()}
