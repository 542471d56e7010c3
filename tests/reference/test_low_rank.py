"""The chain that times the low-rank adaptation counts only if it is sound."""

from types import SimpleNamespace

import numpy as np
import pytest

from bayesbench.bench.files import CaseFolder
from bayesbench.bench.reference.chains import ChainPlan, Chains
from bayesbench.bench.reference.gold import build_reference
from bayesbench.bench.reference.low_rank import low_rank_timing
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.model.compiled import target_of
from tests.reference import conjugate


def test_only_a_sound_chain_is_timed(tmp_path):
    case = conjugate.published_case()
    gold = build_reference(case, ReferenceSettings(), CaseFolder(tmp_path, case.name))
    gold.seconds, gold.divergences = 80.0, 0
    points, asked = np.log(conjugate.independent_draws(1)["rate"][:1]), []

    def timing(shift=0.0, **faults):
        chain = Chains(points + shift, seconds=2.0, evaluations=100, **faults)
        sampler = SimpleNamespace(run=lambda plan: asked.append(plan) or chain)
        return low_rank_timing(
            sampler, ChainPlan(8, 2000, 500, 0.8, 0), target_of(case.model), gold
        )

    sound = timing()
    assert (asked[0].chains, asked[0].adaptation, asked[0].seconds) == (1, "low_rank", 30)
    assert (sound.seconds, sound.evaluations) == (16, 800)
    assert sound.ess_bulk == pytest.approx(16_000, rel=0.2)
    assert timing(shift=0.1) is timing(divergences=1) is timing(stopped=True) is None
