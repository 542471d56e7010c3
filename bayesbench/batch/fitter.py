"""Fits one data set after another in this process."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bayesbench.batch.compilations import Bucket, Compilations
from bayesbench.batch.data_sets import DataSet, Template
from bayesbench.batch.padded import NeedsOwnShape
from bayesbench.fit.approximation import Approximation
from bayesbench.fit.fitting import approximate
from bayesbench.methods import Method, find_method
from bayesbench.model.compiled import serve_with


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
        self._compilations = Compilations(self.template.model)

    def fit(self, data: DataSet, bucket: Bucket) -> Approximation:
        self.template.set(data)
        self._compilations.prepare(bucket)
        try:
            return self._approximate()
        except NeedsOwnShape:
            serve_with(self.template.model, None)
            return self._approximate()

    def _approximate(self) -> Approximation:
        quiet = {} if "progress" in self.method.options else {"progress": False}
        return approximate(self.template.model, self.method, **quiet, **self.order.options)
