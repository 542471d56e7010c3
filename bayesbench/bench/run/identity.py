"""Identifies a case by what its file builds: graphs, data, coords and settings."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pymc as pm
from pytensor.compile import SharedVariable
from pytensor.graph import Constant, Op, Variable
from pytensor.tensor.random.type import RandomType

from bayesbench.bench.case import FOR_GOLD, FOR_REPORT, FOR_ROWS, Case
from bayesbench.bench.run.contents import KNOWN, Contents
from bayesbench.bench.run.plan import Fingerprint, Identity
from bayesbench.core.errors import ModelError

# How far one computation's result may differ between processors. exact() may stop a search early.
ROUNDING, EXACT_ROUNDING = 1e-12, 1e-6


def identify(case: Case) -> Identity:
    _ = case.model  # without which there is no case
    return {name: _parts(case, name) for name in sorted({*FOR_GOLD, *FOR_ROWS, *FOR_REPORT})}


def require_same(planned: Identity, case: Case) -> None:
    """Raises ModelError unless the case is the planned one, but for rounding."""
    for name, parts in sorted(identify(case).items(), key=lambda item: item[0] != "model"):
        tolerance = (EXACT_ROUNDING, EXACT_ROUNDING) if name == "exact" else (ROUNDING, 0.0)
        for part in parts | planned[name]:
            old, new = planned[name].get(part), parts.get(part)
            is_alike = old and new and old.outline == new.outline
            if not (old and new and is_alike and np.allclose(old.sums, new.sums, *tolerance)):
                raise ModelError(
                    f"`{name}` is not the same each time that it is built: {part} changed, so the "
                    "gold standard and the methods would have different models. If the file "
                    "simulates data, give it a seed. If it or its data were edited, run again."
                )


def _parts(case: Case, name: str) -> dict[str, Fingerprint]:
    contents = _Graphs()
    try:
        value = case.model if name == "model" else case.value(name)
        parts = _model_parts(value, contents) if isinstance(value, pm.Model) else None
        return {part: contents.fingerprint(held) for part, held in parts or [("its value", value)]}
    except Exception as error:  # for the job that needs this definition to report
        return {"its error": Fingerprint(digest=repr(error), outline=type(error).__name__)}


def _model_parts(model: pm.Model, contents: Contents) -> Iterator[tuple[str, Any]]:
    yield "its coords", {dim: repr(values) for dim, values in sorted(model.coords.items())}
    # The log density holds what transforms and custom distributions do.
    terms = [*model.basic_RVs, *model.potentials]
    densities = dict(zip(terms, model.logp(terms, sum=False), strict=True))
    for variable in [*terms, *model.deterministics]:
        dims = model.named_vars_to_dims.get(variable.name)
        start = model.rvs_to_initial_values.get(variable)
        yield repr(variable.name), [variable, densities.get(variable), dims, start]
    if contents.met_code:
        from bayesbench.bench.scoring.checksums import checksums

        # An Op written in Python may get its data from anywhere.
        yield "its log density", checksums(model)


class _Graphs(Contents):
    def add(self, value: Any) -> None:
        if isinstance(value, Variable):
            self._add_graph(value)
        elif isinstance(value, Op):
            self._add_op(value)
        else:
            super().add(value)

    def _add_graph(self, output: Variable) -> None:
        pending = [output]
        while pending:
            if not self.is_new(variable := pending.pop()):
                continue
            self.add([str(variable.type), variable.name, variable.index])
            if variable.owner:
                self.add([variable.owner.op, len(variable.owner.inputs)])
                pending += variable.owner.inputs
            elif isinstance(variable, Constant):
                self.add(variable.data)
            elif isinstance(variable, SharedVariable) and not isinstance(variable.type, RandomType):
                self.add(variable.get_value(borrow=True))

    def _add_op(self, op: Op) -> None:
        self.add(type(op))
        if hasattr(op, "inner_outputs"):
            loop = [getattr(op, name, None) for name in ("info", "is_while")]
            self.add([op.inner_inputs, op.inner_outputs, loop])
        elif type(op).__module__.partition(".")[0] not in KNOWN:
            self.add_code(vars(op))
        elif not hasattr(op, "__props__"):
            self.add(vars(op))
        self.add([getattr(op, name) for name in getattr(op, "__props__", ())])
