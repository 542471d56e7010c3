"""Chooses each attempt's effort: the first from a pilot, and later ones from what was missed."""

import math
from dataclasses import dataclass, replace

from bayesbench.bench.reference.certificate import Certificate
from bayesbench.bench.reference.chains import ChainPlan

ACCEPTANCES = (0.9, 0.95, 0.99, 0.999)
PILOT_DRAWS = 250
# Doubles in all the kept points and scalars, and in one chain before it is thinned.
MOST_KEPT_NUMBERS, MOST_CHAIN_NUMBERS = 64_000_000, 16_000_000
MOST_KEPT_DRAWS, MOST_DRAWS = 20_000, 400_000
# Chains this far apart are in different modes, and longer ones will not bring them together.
HOPELESS_RHAT = 1.3
# An attempt that is planned to fill the budget may run somewhat over it, and is no runaway.
OVERRUN, LEAST_SECONDS = 1.5, 10.0


@dataclass(frozen=True)
class Allowance:
    """The draws of one chain that fit in memory: those kept, and those taken."""

    kept: int
    taken: int

    @classmethod
    def of(cls, chains: int, dim: int, scalars: int) -> "Allowance":
        kept = min(MOST_KEPT_DRAWS, MOST_KEPT_NUMBERS // (chains * (dim + scalars)))
        taken = min(MOST_DRAWS, MOST_CHAIN_NUMBERS // dim)
        return cls(max(min(kept, taken), 20), max(taken, 20))


def most_seconds(budget: float) -> float:
    """When one attempt is stopped."""
    return max(OVERRUN * budget, LEAST_SECONDS)


def pilot_of(plan: ChainPlan) -> ChainPlan:
    return replace(plan, chains=1, draws=min(plan.draws, PILOT_DRAWS))


def first_plan(
    wanted: ChainPlan, pilot_seconds: float, budget: float, limits: Allowance
) -> ChainPlan:
    """What was asked for, cut to what the budget and memory allow."""
    pilot = pilot_of(wanted)
    affordable = _affordable_draws(pilot, pilot_seconds, wanted, budget)
    return replace(wanted, draws=min(wanted.draws, limits.kept, max(affordable, pilot.draws)))


def next_plan(
    plan: ChainPlan,
    certificate: Certificate,
    seconds: float,
    remaining: float,
    limits: Allowance,
    first: bool,
) -> ChainPlan | None:
    """The attempt after one that missed and took `seconds`. None if no affordable one can help."""
    misses = certificate.misses
    if "draws" in misses or set(misses) == {"bfmi"}:
        return None
    if certificate.rhat > HOPELESS_RHAT and not first and not certificate.divergences:
        return None
    following = replace(plan, seed=plan.seed + 1)
    if certificate.divergences:
        higher = [accept for accept in ACCEPTANCES if accept > plan.target_accept]
        if not higher:
            return None
        # A few divergences need one step up the ladder, and many need more.
        step = min(len(higher) - 1, int(certificate.divergences > 20))
        following = replace(following, target_accept=higher[step], tune=max(plan.tune, 1000))
        seconds *= 1.5 * (1 + step)

    growth = 1.0 if certificate.divergences else 2.0
    if "ess" in misses and certificate.rhat < HOPELESS_RHAT:
        growth = min(max(1.3 * certificate.ess_target / certificate.ess, 1.5), 8)
    affordable = _affordable_draws(plan, seconds, following, remaining)
    draws = min(int(growth * plan.draws), affordable, limits.taken)
    if draws < plan.draws * (1 if certificate.divergences else 1.2):
        return None
    return replace(following, draws=draws, thin=math.ceil(draws / limits.kept))


def _affordable_draws(timed: ChainPlan, seconds: float, plan: ChainPlan, budget: float) -> int:
    each = max(seconds, 1e-6) / (timed.chains * (timed.tune + timed.draws))
    return int(budget / (each * plan.chains)) - plan.tune
