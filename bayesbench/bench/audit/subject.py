"""The model under audit, with its data sets: simulated, or those of its file's `datasets()`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesbench.batch.data_sets import DataSet, Template, packed
from bayesbench.batch.fitter import Fitter, Order
from bayesbench.bench.audit.plan import SIMULATED_SETS, AuditSettings
from bayesbench.bench.audit.simulation import Simulator
from bayesbench.bench.case import Case
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.core.errors import BayesBenchError, ModelError, unknown
from bayesbench.graphs.interpreter import Interpreter
from bayesbench.graphs.rewriting import plain
from bayesbench.methods import Method
from bayesbench.model.frozen import freeze
from bayesbench.model.graph import graph_of
from bayesbench.model.integrable import check_integrable
from bayesbench.numerics import Array

# Unless VARIABLES names it, a longer Deterministic is left out: it mostly has one entry a row.
MOST_ENTRIES = 20


class Subject:
    def __init__(self, case: Case, settings: AuditSettings, method: Method) -> None:
        check_integrable(model := case.model)
        self.case, self.seed = case, settings.seed
        self.variables = _audited(case)
        self.simulated = settings.simulate is not None or "datasets" not in case.definitions
        if self.simulated:
            self._simulator = Simulator(model, self.variables)
        # The file's other hints are functions of its own data.
        options = case.hints({"latent": None} if "latent" in method.options else {})
        options |= {"seed": settings.seed, "max_seconds": settings.max_seconds}
        options |= method.validate(settings.options)
        if case.value("VARIABLES") and "variables" not in method.options:
            options["variables"] = case.value("VARIABLES")
        self.fitter = Fitter(Order(packed(model), method, options))
        given = [] if self.simulated else case.value("datasets")
        self.own = list(self.fitter.template.read(given).items())
        self.count = (settings.simulate or SIMULATED_SETS) if self.simulated else len(self.own)
        if not self.count:
            raise ModelError("datasets() gave no data set.")

    def name(self, number: int) -> str:
        return str(number if self.simulated else self.own[number][0])

    def data_set(self, number: int) -> tuple[DataSet, Mapping[str, Array]]:
        """With the values behind it, if they are known."""
        if self.simulated:
            return self._simulator.draw(self.seed, number)
        if isinstance(data := self.own[number][1], BayesBenchError):
            raise data
        return data, {}

    def case_of(self, number: int, labels: list[str]) -> Case:
        """For a gold standard. The file's exact answer and reference model are for other data."""
        template = Template(self.fitter.order.packed_model)
        template.set(self.data_set(number)[0])
        definitions = {
            "model": lambda: template.model,
            "VARIABLES": labels,
            "NO_MOMENTS": self.case.value("NO_MOMENTS"),
            "REFERENCE": self.reference(),
        }
        return Case(self.name(number), definitions)

    def reference(self) -> dict[str, Any]:
        given = self.case.value("REFERENCE") or {}
        published = ReferenceSettings().overridden(given).sampler == "stan"
        return {**given, "sampler": "nuts"} if published else dict(given)


def _audited(case: Case) -> list[str]:
    model = case.model
    reported = [variable.name for variable in (*model.free_RVs, *model.deterministics)]
    if listed := case.value("VARIABLES"):
        labels = [listed] if isinstance(listed, str) else listed
        names = [label if label in reported else label.partition("[")[0] for label in labels]
        for name in set(names) - set(reported):
            raise unknown("entry of VARIABLES", name, reported)
        return list(dict.fromkeys(names))
    graph = graph_of(frozen := freeze(model))
    outputs = plain(graph.of_point(graph.variables))
    values = Interpreter([graph.point], outputs, graph.names)(
        {**frozen.data, graph.point: graph.start}
    )
    return [
        name
        for name, value in zip(graph.names, values, strict=True)
        if name in graph.value_names or np.size(value) <= MOST_ENTRIES
    ]
