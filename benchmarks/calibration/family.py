"""A family of posteriors, written twice: in NumPy for the truth, and in PyMC for the methods."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, ClassVar
from zlib import crc32

import numpy as np
import pymc as pm
from numpy.typing import NDArray
from pydantic.alias_generators import to_snake

type Array = NDArray[Any]
type Data = dict[str, Array]


class Family(ABC):
    """`priors` are SciPy's, independent, and named as the model's variables.

    In `log_likelihood`, `p` holds the parameters and `d` the data. The observations run along the
    last axis, and the result has a term for each.
    """

    kind: ClassVar[str]
    priors: ClassVar[Mapping[str, Any]]

    @abstractmethod
    def simulate(self, rng: np.random.Generator) -> Data:
        """A data set, whose shapes never vary, from parameter values that do."""

    @abstractmethod
    def log_likelihood(self, p: SimpleNamespace, d: SimpleNamespace) -> Array: ...

    @abstractmethod
    def declare(self, d: SimpleNamespace) -> None:
        """Add the variables to the open model."""

    @property
    def name(self) -> str:
        return to_snake(type(self).__name__)

    def data(self, dataset: int) -> Data:
        return self.simulate(np.random.default_rng([crc32(self.name.encode()), dataset]))

    def model(self) -> pm.Model:
        """With the first data set. `pm.set_data` puts in the others."""
        with pm.Model() as model:
            data = {name: pm.Data(name, values) for name, values in self.data(0).items()}
            self.declare(SimpleNamespace(**data))
        return model
