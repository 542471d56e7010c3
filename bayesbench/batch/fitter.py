"""Fits one data set after another in this process."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from bayesbench.batch.compilations import Bucket, Compilations
from bayesbench.batch.data_sets import DataSet, Template
from bayesbench.batch.padded import NeedsOwnShape
from bayesbench.fit.approximation import Approximation
from bayesbench.fit.fitting import fit_with
from bayesbench.methods import Method, find_method
from bayesbench.model.compiled import target_of


@dataclass(frozen=True)
class Order:
    """All that another process needs to make the same fits. `options` go to `approximate`."""

    packed_model: bytes
    method: str | Callable[..., Any] | Method
    options: Mapping[str, Any]


class Fitter:
    def __init__(self, order: Order) -> None:
        self.order = order
        self.method = find_method(order.method)
        self.template = Template(order.packed_model)
        self._compilations = Compilations()

    def fit(self, data: DataSet, bucket: Bucket) -> Approximation:
        self.template.set(data)
        quiet = {} if "progress" in self.method.options else {"progress": False}
        given = self.template.model, self.method, {**quiet, **self.order.options}
        try:
            return fit_with(partial(self._compilations.target_of, bucket), *given)
        except NeedsOwnShape:
            return fit_with(target_of, *given)
