"""Times nutpie's low-rank adaptation for the yardstick, by one more chain like the gold standard's.

Its draws are compared with the gold standard's, and are no part of it.
"""

from dataclasses import replace

import numpy as np
from arviz_stats.base import array_stats

from bayesbench.bench.records import ReferenceRecord, Timing
from bayesbench.bench.reference.certificate import largest_gap
from bayesbench.bench.reference.chains import ChainPlan, Sampler, values_at
from bayesbench.bench.reference.scored import Scored
from bayesbench.bench.reference.summary import estimate
from bayesbench.model.target import Target

# The chain is given up once it has cost as much as this many of the gold standard's.
MOST_CHAINS_OF_TIME, LEAST_SECONDS = 3, 1.0


def low_rank_timing(
    sampler: Sampler, plan: ChainPlan, target: Target, gold: ReferenceRecord
) -> Timing | None:
    """None unless the chain is as sound as the gold standard's, and agrees with them."""
    if not (gold.mixed and gold.seconds and gold.chains):
        return None
    seconds = max(MOST_CHAINS_OF_TIME * gold.seconds / gold.chains, LEAST_SECONDS)
    try:
        chain = sampler.run(replace(plan, chains=1, seconds=seconds, adaptation="low_rank"))
    except RuntimeError:  # nutpie's own failure, which must not cost the gold standard
        return None
    if chain.stopped or (chain.divergences and not gold.divergences):
        return None

    summary = gold.summary()
    varying = list(summary.index[summary["ess_bulk"].notna()])
    values = values_at(target, chain.points, varying, plan.seed)
    # Every estimate of a large model would cost more than the chain.
    few = Scored(varying, []).correlated
    own = estimate(values[..., [varying.index(label) for label in few]], Scored(few, []))
    gap = largest_gap(own, summary)
    ess = float(np.min(array_stats.ess(np.moveaxis(values, 2, 0))))
    if gap is None or gap.z > gap.limit or not ess > 0:
        return None
    return Timing(
        seconds=(chain.seconds or 0) * gold.chains,
        evaluations=(chain.evaluations or 0) * gold.chains,
        ess_bulk=ess * gold.chains,
    )
