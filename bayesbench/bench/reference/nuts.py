"""nutpie's NUTS, one chain at a time on one thread, from dispersed starts."""

import dataclasses
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import nutpie
import pyarrow
from arviz_stats.base import array_stats
from pytensor.gradient import NullTypeGradError

from bayesbench.bench.reference.chains import ChainPlan, Chains
from bayesbench.bench.reference.traps import in_negligible_modes, late_warm_up, trapped_chains
from bayesbench.core.errors import ModelError
from bayesbench.model.target import Target
from bayesbench.numerics import Array

STARTS = 256
# Half-widths of the box of starts. The first is Stan's, and twice PyMC's.
SPREADS = (2.0, 0.2, 0.02, 1e-4)
STATS = ("energy", "logp", "diverging")
LONGEST_WAIT_SECONDS = 1.0
# The last draws of a chain, which say where it is.
ENDING = 100
REWRITTEN = "The model has an angle or an Assert, so NUTS used our density."
SUMMED = "NUTS used our density, with the discrete variables summed out and then drawn exactly."


class Nuts:
    name = "nuts"

    def __init__(self, target: Target, seed: int) -> None:
        self.target = target
        self.starts = dispersed_starts(target, seed)
        self.notes: list[str] = []
        self._last: tuple[Array, Array] | None = None
        started = time.process_time()
        if target.compiled.graph.rewritten:
            self.compiled, self.columns = compile_with_our_gradient(target, self._start)
            self.notes.append(SUMMED if target.conditionals else REWRITTEN)
        else:
            try:
                self.compiled, self.columns = compile_with_numba(target, self._start)
            except (NotImplementedError, NullTypeGradError):
                self.compiled, self.columns = compile_with_differences(target, self._start)
                self.notes.append("The model has no gradient, so NUTS used finite differences.")
        self.compile_seconds = time.process_time() - started

    def _start(self, seed: int) -> Array:
        return self.starts[seed % len(self.starts)].copy()

    def run(self, plan: ChainPlan) -> Chains:
        kept = plan.draws // plan.thin
        points = np.empty((plan.chains, kept, self.target.dim))
        runs = []
        seconds, cut_in_trap = 0.0, False
        for chain, seed in enumerate(np.random.SeedSequence(plan.seed).generate_state(plan.chains)):
            started = time.process_time()
            running = nutpie.sample(
                self.compiled,
                chains=1,
                cores=1,
                tune=plan.tune,
                draws=kept * plan.thin,
                target_accept=plan.target_accept,
                adaptation=plan.adaptation,
                seed=int(seed),
                progress_bar=False,
                return_raw_trace=True,
                blocking=False,
            )
            trace = _trace_by(running, started + plan.seconds - seconds)
            if _length(taken := trace.get_arrow_trace()) < plan.tune + kept * plan.thin:
                cut_in_trap = self._is_trapped(taken)
                break
            seconds += time.process_time() - started
            runs.append(self._read(taken, plan.thin, points[chain]))
            self._last = points[chain, -ENDING:].copy(), runs[-1]["logp"][:: plan.thin][-ENDING:]
            del trace, taken, running
        if not runs:
            return Chains(points[:0], trapped=cut_in_trap, stopped=True)
        points = points[: len(runs)]
        stats = {name: np.stack([run[name] for run in runs]) for name in STATS}
        notes = list(self.notes)
        stuck = trapped_chains(points, stats["logp"])
        stuck |= in_negligible_modes(points, stats["logp"], self.target.log_density)
        trapped = self._avoid_traps(points, stuck) or cut_in_trap
        if late := late_warm_up(points):
            points, kept = points[:, late:], kept - late
            stats = {name: values[:, late * plan.thin :] for name, values in stats.items()}
            notes.append(
                f"A chain was slow to reach the posterior, so each lost its first {late:,} draws."
            )
        return Chains(
            points,
            seconds,
            stats={
                "energy": stats["energy"][:, :: plan.thin],
                "logp": stats["logp"][:, :: plan.thin],
                "diverging": stats["diverging"].reshape(len(runs), kept, -1).any(axis=2),
            },
            divergences=int(stats["diverging"].sum()),
            bfmi=float(array_stats.bfmi(stats["energy"]).min()),
            evaluations=sum(int(run["n_steps"].sum()) for run in runs),
            note=" ".join(notes),
            trapped=trapped,
            stopped=len(runs) < plan.chains,
        )

    def _read(self, taken: Any, thin: int, points: Array) -> dict[str, Array]:
        """Fill `points` with a chain's kept draws, and give its statistics."""
        [draws], [stats] = taken
        count = len(points) * thin
        for name, part in self.columns.items():
            column = pyarrow.array(draws.column(name))
            flat = column.flatten() if hasattr(column, "flatten") else column
            points[:, part] = np.asarray(flat).reshape(draws.num_rows, -1)[-count::thin]
        read = {name: np.array(pyarrow.array(stats.column(name))) for name in (*STATS, "n_steps")}
        return read | {name: read[name][-count:] for name in STATS}  # steps count in warm-up too

    def _is_trapped(self, taken: Any) -> bool:
        """Whether a chain that was stopped was in a trap, beside the last one that finished."""
        if self._last is None or _length(taken) < len(self._last[0]):
            return False
        sound, heights = self._last
        stuck = np.empty_like(sound)
        both = np.stack([heights, self._read(taken, 1, stuck)["logp"]])
        points = np.stack([sound, stuck])
        trapped = trapped_chains(points, both)
        return bool(trapped[1]) and self._avoid_traps(points, trapped)

    def _avoid_traps(self, points: Array, trapped: Array) -> bool:
        """If chains stuck where there is no mass, start later attempts where the others went."""
        if trapped.all() or not trapped.any():
            return False
        stride = max(1, points.shape[1] // STARTS)
        self.starts = points[:, ::stride][~trapped].reshape(-1, self.target.dim)
        note = "Some chains stuck where there is no mass, so all restarted from the others."
        self.notes = list(dict.fromkeys([*self.notes, note]))
        return True


def _trace_by(running: Any, deadline: float) -> Any:
    """A chain's trace, which ends early if the process's CPU time reaches the deadline."""
    try:
        while (left := deadline - time.process_time()) > 0:
            with suppress(TimeoutError):
                return running.wait(timeout=min(left, LONGEST_WAIT_SECONDS))
    except BaseException:
        running.cancel()
        raise
    return running.abort()


def _length(taken: Any) -> int:
    return sum(draws.num_rows for draws in taken[0])


def dispersed_starts(target: Target, seed: int) -> Array:
    """Points of finite density, in the widest box about the initial point that has enough."""
    offsets = np.random.default_rng(seed).uniform(-1, 1, (STARTS, target.dim))
    first = target.starts[0]
    centres = np.concatenate([first + reach * (target.starts - first) for reach in (1, 30, 1e3)])
    for centre in centres[np.isfinite(target.log_density(centres))][:4]:
        for spread in SPREADS:
            points = centre + spread * offsets
            points = points[np.isfinite(target.log_density(points))]
            if len(points) >= STARTS // 8:
                return points
    raise ModelError(
        f"NUTS has nowhere to start: the density of {target.culprit(first)} is zero or undefined "
        "around the initial point. Give the free variables an initval."
    )


def compile_with_numba(
    target: Target, start: Callable[[int], Array]
) -> tuple[Any, dict[str, slice]]:
    """nutpie's own compilation of the model, and where each of its columns lies in a point."""
    with warnings.catch_warnings(action="ignore"):
        # No var_names: Deterministics are far cheaper to compute afterwards, in batches.
        compiled = nutpie.compile_pymc_model(target.model, var_names=[])
    names = target.compiled.graph.value_names
    columns = {names[name]: part for name, part in target.coordinates.slices.items()}
    # No coords either: nutpie panics on those that are tuples.
    return dataclasses.replace(compiled, initial_point_func=start, dims={}, _coords={}), columns


def compile_with_differences(
    target: Target, start: Callable[[int], Array]
) -> tuple[Any, dict[str, slice]]:
    """An inexact gradient costs NUTS speed and not correctness, since the energy is exact."""
    identity = np.eye(target.dim)
    stencil = np.concatenate([np.zeros((1, target.dim)), identity, -identity])

    def density_and_gradient(point: Array) -> tuple[float, Array]:
        steps = 1e-6 * np.maximum(np.abs(point), 1e-2)
        heights = target.log_density(point + stencil * steps)
        ahead, behind = heights[1:].reshape(2, -1)
        with np.errstate(invalid="ignore"):
            gradient = (ahead - behind) / (2 * steps)
        return float(heights[0]), np.where(np.isfinite(gradient), gradient, 0.0)

    return _compile_function(target, density_and_gradient, start)


def compile_with_our_gradient(
    target: Target, start: Callable[[int], Array]
) -> tuple[Any, dict[str, slice]]:
    """For a model whose own density has other coordinates than the target's, or may raise."""

    slope = target.part("one gradient", target.compiled.engine.compile_one_gradient)
    data = target.data

    def density_and_gradient(point: Array) -> tuple[float, Array]:
        both = slope(point, data)
        return both[0] if np.isfinite(both[0]) else -np.inf, np.nan_to_num(both[1:], False, 0, 0, 0)

    density_and_gradient(start(0))  # so that no chain is charged for compiling it
    return _compile_function(target, density_and_gradient, start)


def _compile_function(
    target: Target,
    density_and_gradient: Callable[[Array], tuple[float, Array]],
    start: Callable[[int], Array],
) -> tuple[Any, dict[str, slice]]:
    compiled = nutpie.compiled_pyfunc.from_pyfunc(
        target.dim,
        lambda: density_and_gradient,
        lambda *seeds: lambda point: {"point": np.array(point)},
        [np.dtype("float64")],
        [(target.dim,)],
        ["point"],
        make_initial_point_fn=start,
    )
    return compiled, {"point": slice(None)}
