"""Hamiltonian transitions of many chains, compiled as one program for any map and any data.

The integrator turns exactly under a standard normal, and kicks with the rest of the gradient
(Shahbaba and others, 2014). The better the map, the longer its steps can be.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bayesbench.core.density import Compilable
from bayesbench.core.jax_scope import jax_scope
from bayesbench.core.kernel import COMPILER_OPTIONS, is_best_one_by_one, usable_cores
from bayesbench.integrate.chains.tilt import Tilt
from bayesbench.integrate.chains.transport import Transport
from bayesbench.numerics import Array

# A window has so many iterations of each chain.
CHAINS, WINDOW = 32, 16
DRAWS = CHAINS * WINDOW
# The chains in a group, up to each width. Large groups share the map's cost, small ones the cores.
GROUPS = {2**11: 16, 2**15: 8, np.inf: 2}
# Numbers that one call may touch: about a second's work, after which a deadline is looked at.
LONGEST_CALL = 2**26
# An error in the energy beyond this is a divergence, as in Stan.
DIVERGENT = 1000.0
# A quarter turn makes a Gaussian's draws independent, so no step need be longer.
LONGEST_STEP = np.pi / 2
# A chain that tunes its own step is far from the bulk, where speed counts for more than care.
LEARNING_ACCEPTANCE = 0.6
# Steps vary within the first range, against resonance. A few are far shorter, and enter necks.
JITTER, SHORT_JITTER, SHORT_SHARE = (0.7, 1.2), (0.1, 0.6), 0.08


class Window(NamedTuple):
    """Each array is (iterations, chains, ...). The gradients include any tilt."""

    points: Array
    heights: Array
    gradients: Array
    acceptance: Array
    divergent: Array
    # After each iteration.
    steps: Array

    @classmethod
    def joined(cls, windows: Sequence["Window"], axis: int = 0) -> "Window":
        return cls(*(np.concatenate(parts, axis) for parts in zip(*windows, strict=True)))

    @property
    def rows(self) -> tuple[Array, Array]:
        """The points and their gradients, of all chains alike."""
        dim = self.points.shape[2]
        return self.points.reshape(-1, dim), self.gradients.reshape(-1, dim)

    def at(self, iterations: Any = slice(None), chains: Any = slice(None)) -> "Window":
        return Window(*(part[iterations][:, chains] for part in self))


class _Moves(NamedTuple):
    """What each iteration is given. One that is `placed` evaluates the density at its `noise`."""

    noise: Any
    jitter: Any
    thresholds: Any
    leaps: Any
    placed: Any


class _State(NamedTuple):
    z: Any
    force: Any
    point: Any
    height: Any
    gradient: Any
    log_scale: Any


def _window(
    slope_given: Callable[[Any, Any], Any],
    one_by_one: bool,
    data: Any,
    transport: Transport,
    factors: list[Any],
    tilt: Tilt,
    moves: _Moves,
    steps: Any,
    learning: Any,
) -> Window:
    slope, tilted = lambda point: slope_given(point, data), tilt.chosen.any()
    skew, linear, curving, scaling, hierarchy = transport
    nested, curved = hierarchy.basis.size > 0 and hierarchy.is_used, curving.reader.any()

    def only_if(used: Any, function: Callable[..., Any], otherwise: Any, *given: Any) -> Any:
        if used is False:
            return otherwise
        return jax.lax.cond(used, lambda: function(*given), lambda: otherwise)

    def stretch(rows: Any) -> Any:
        return rows + reduce(jnp.matmul, factors, rows)

    def scaled(u: Any) -> tuple[Any, Any]:
        point, log_scales = scaling.forward(u)
        return point, log_scales.sum(axis=1)

    def state_at(z: Any) -> _State:
        w = linear.offset + linear.spread * skew.forward(z)[0]
        u = linear.centre + linear.scale * stretch(w)
        (v, log_scale), pull_back = jax.vjp(scaled, only_if(curved, curving.forward, u, u))
        point = only_if(nested, hierarchy.forward, v, v)
        height, gradient = jax.lax.map(slope, point) if one_by_one else jax.vmap(slope)(point)
        gradient = only_if(tilted, lambda: gradient + tilt.slopes(point), gradient)
        # Outside its support a chain coasts. Any force leaves the transition valid.
        gradient = jnp.where(jnp.isfinite(gradient), gradient, 0)
        force = only_if(nested, hierarchy.pull_back, gradient, v, point, gradient)
        [force] = pull_back((force, jnp.ones(len(z))))
        force = only_if(curved, curving.pull_back, force, u, force)
        force = skew.pull_back(z, linear.spread * stretch(force * linear.scale))
        height = jnp.where(jnp.isfinite(height), height, -jnp.inf)
        return _State(z, force + z, point, height, gradient, log_scale)

    def potential_at(state: _State) -> Any:
        log_volume = skew.forward(state.z)[1].sum(axis=1) + state.log_scale
        nothing = jnp.zeros_like(log_volume)
        log_volume += only_if(nested, hierarchy.log_volume, nothing, state.point)
        return -state.height - log_volume - only_if(tilted, tilt.log_gain, nothing, state.point)

    def transition(carried: tuple[_State, Any, Any], move: _Moves) -> Any:
        old, level, steps = carried
        step = (steps * move.jitter)[:, None]
        cos, sin = jnp.cos(step), jnp.sin(step)

        def leap(_: Any, moving: tuple[_State, Any]) -> tuple[_State, Any]:
            state, speed = moving
            speed = speed + step / 2 * state.force
            new = state_at(jnp.where(move.placed, move.noise, cos * state.z + sin * speed))
            return new, cos * speed - sin * state.z + step / 2 * new.force

        new, speed = jax.lax.fori_loop(0, move.leaps, leap, (old, move.noise))
        heating = (speed * speed - move.noise * move.noise).sum(axis=1) / 2
        potential = potential_at(new)
        error = potential - level + heating
        error = jnp.where(jnp.isnan(error), jnp.inf, error)
        # To end beyond a wall at an ordinary speed is a plain rejection.
        divergent = ~(heating < DIVERGENT) | (jnp.isfinite(new.height) & (error > DIVERGENT))
        accepted, acceptance = move.placed | (error < move.thresholds), jnp.exp(-error.clip(0))
        state = jax.tree.map(lambda a, b: jnp.where(accepted, a.T, b.T).T, new, old)
        change = jnp.exp(learning * (acceptance - LEARNING_ACCEPTANCE))
        steps = jnp.where(move.placed, steps, jnp.minimum(steps * change, LONGEST_STEP))
        seen: Any = state.point, state.height, state.gradient, acceptance, divergent, steps
        return (state, jnp.where(accepted, potential, level), steps), Window(*seen)

    rows: Any = jnp.zeros(moves.noise.shape[1:])
    numbers: Any = jnp.zeros(len(steps))
    blank = _State(rows, rows, rows, numbers, rows, numbers)
    first = blank, numbers, steps

    def record(number: Any, so_far: Any) -> Any:
        carried, seen = transition(so_far[0], jax.tree.map(lambda part: part[number], moves))
        return carried, jax.tree.map(lambda kept, new: kept.at[number].set(new), so_far[1], seen)

    one = Window(rows, numbers, rows, numbers, numbers > 0, numbers)
    empty = jax.tree.map(lambda part: jnp.zeros((len(moves.leaps), *part.shape), part.dtype), one)
    return jax.lax.fori_loop(0, jnp.count_nonzero(moves.leaps), record, (first, empty))[1]


class Dynamics(NamedTuple):
    """Chains move in groups of a fixed size, so the draws do not depend on the number of cores."""

    density: Compilable
    compiled: Callable[..., Window]
    group: int

    @classmethod
    def of(cls, density: Compilable) -> "Dynamics":
        log_density, data = density.program
        group = next(size for width, size in GROUPS.items() if density.cost < width)

        def build() -> Callable[..., Window]:
            rows, steps = np.ones((group, density.dim)), np.ones(group)
            plain = Transport.diagonal(rows, rows)
            maps = plain, plain.linear.factors(), Tilt.none(density.dim)
            given = *maps, _placing(rows), steps, 0.0
            slope = jax.jit(jax.value_and_grad(log_density))
            alone = is_best_one_by_one(slope.trace(rows[0], data).jaxpr, 2 * density.cost)
            program = jax.jit(lambda *arguments: _window(slope, alone, *arguments))
            return program.lower(data, *given).compile(COMPILER_OPTIONS)

        return cls(density, density.part("chains", build), group)

    def run(
        self,
        transport: Transport,
        points: Array,
        steps: Array,
        leaps: Array,
        rng: np.random.Generator,
        learning: float = 0.0,
        tilt: Tilt | None = None,
    ) -> Window:
        """An iteration for each of `leaps`. With `learning`, each chain tunes its own step."""
        if len(leaps) > 1 and leaps.sum() * len(points) * self.density.cost > LONGEST_CALL:
            first = self.run(
                transport, points, steps, leaps[: len(leaps) // 2], rng, learning, tilt
            )
            rest = first.points[-1], first.steps[-1], leaps[len(leaps) // 2 :], rng, learning, tilt
            return Window.joined([first, self.run(transport, *rest)])
        count, shape = len(leaps), (len(leaps), len(points))
        self.density.context.spend(len(points) * (1 + int(leaps.sum())))
        with np.errstate(all="ignore"):
            moves = _placing(transport.inverse(points))
        drawn = slice(1, count + 1)
        moves.noise[drawn] = rng.standard_normal((count, *points.shape))
        short = rng.random(shape) < (0 if learning else SHORT_SHARE)
        moves.jitter[drawn] = np.where(
            short, rng.uniform(*SHORT_JITTER, shape), rng.uniform(*JITTER, shape)
        )
        moves.thresholds[drawn], moves.leaps[drawn] = rng.standard_exponential(shape), leaps
        return self._in_groups(transport, moves, steps, drawn, learning, tilt)

    def slopes(self, points: Array) -> tuple[Array, Array]:
        """Log densities and gradients, which are zero where they are not finite."""
        heights, gradients = self.density.gradient(points)
        return heights, np.where(np.isfinite(gradients), gradients, 0)

    def _in_groups(
        self,
        transport: Transport,
        moves: _Moves,
        steps: Array,
        rows: slice,
        learning: float,
        tilt: Tilt | None,
    ) -> Window:
        linear, data = transport.linear, self.density.program[1]
        tilt, factors = tilt or Tilt.none(self.density.dim), linear.factors()
        centre, scale = (np.broadcast_to(part, moves.noise.shape[1:]) for part in linear[-2:])

        @jax_scope()
        def move(start: int) -> Window:
            own = slice(start, start + self.group)
            each = transport._replace(linear=linear._replace(centre=centre[own], scale=scale[own]))
            given = _Moves._make([*(part[:, own] for part in moves[:3]), *moves[3:]])
            window = self.compiled(data, each, factors, tilt, given, steps[own], learning)
            return Window(*(np.asarray(part)[rows] for part in window))

        starts = range(0, len(steps), self.group)
        if (threads := min(usable_cores(), len(starts))) == 1:
            return Window.joined(list(map(move, starts)), axis=1)
        with ThreadPoolExecutor(threads) as pool:
            return Window.joined(list(pool.map(move, starts)), axis=1)


def _placing(z: Array) -> _Moves:
    """Only the first iteration, which puts the chains at `z`."""
    first, shape = np.arange(WINDOW + 1) == 0, (WINDOW + 1, len(z))
    noise = np.zeros((*shape, z.shape[1]))
    noise[0] = z
    return _Moves(noise, np.zeros(shape), np.zeros(shape), first * 1, first)
