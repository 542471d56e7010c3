"""The audit's outcome, its one sentence of advice, and where the trouble lies."""

import pandas as pd

from bayesbench.bench.audit.evidence import Evidence
from bayesbench.bench.audit.records import Outcome
from bayesbench.bench.audit.regions import Region
from bayesbench.bench.report import wording
from bayesbench.bench.scoring.promise import PROMISE

# With fewer ranks, sds that are 20% too small would mostly go unseen.
ENOUGH_RANKS = 200
# From this share of trusted fits on, the others are exceptions.
NEARLY_ALL = 0.95
# Below this share, a method that needs a sampler for the rest saves too little.
TOO_FEW = 0.5


def advise(evidence: Evidence) -> tuple[Outcome, str]:
    """Only a certified gold standard is evidence, and a test that could not run is no pass."""
    fits, golds, method = evidence.fits, evidence.golds, wording.code(evidence.method)
    share, golds = evidence.trusted_share, golds[golds["certified"]]
    sets = wording.plural(len(fits), f"{'simulated ' * evidence.simulated}data set")
    trusts = f"it trusts {percent(share)} of its answers on {sets}"
    refuse = f"Do not use {method} on this model"
    if not fits["answered"].any():
        return "fails", f"{refuse}: it gave no answer on any of {sets}."
    if fault := _fault(evidence.calibration_where_trusted, golds[golds["trusted"]]):
        return "fails", f"{refuse}: even where it trusts its answer, {fault}."
    fault = _fault(evidence.calibration, golds)
    if fault and share < TOO_FEW:
        return "fails", f"{refuse}: {fault}, and {trusts}."

    vouches = share >= TOO_FEW
    tested = evidence.calibration_where_trusted if vouches else evidence.calibration
    passed = _passed(tested, golds[golds["trusted"]] if vouches else golds)
    if not passed:
        more = "more data sets or gold standards" if evidence.simulated else "more gold standards"
        return "inconclusive", (
            f"Audit {method} again with {more}: {trusts}, but too few of those were tested."
        )
    if not vouches:
        return "unchecked", (
            f"Use {method} only on data like these, and with care: {passed}, but {trusts}, so it "
            "will not tell you when it fails."
        )
    if share >= NEARLY_ALL and not fault:
        rest = "" if share == 1 else ", and sample where it is not trusted"
        return "holds", f"Use {method} on this model{rest}: {trusts}, {passed}."
    where = next((r for r in evidence.doubted_regions if r.is_clear), None)
    mostly = f", which happens most with {_described(where)}" if where else ""
    return "holds_where_trusted", (
        f"Use {method} only where it is trusted, and sample where it is not{mostly}: {trusts}, "
        f"and there {passed}."
    )


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 0.995 <= share < 1 or 0 < share <= 0.005:
        return "over 99%" if share > 0.5 else "under 1%"
    return wording.MISSING if pd.isna(share) else f"{share:.0%}"


def where_wrong(evidence: Evidence) -> list[str]:
    """By the true values and the gold standards, and never by the method's own verdict."""
    golds, calibration = evidence.golds[evidence.golds["certified"]], evidence.calibration
    faults = (_fault(calibration, golds[:0]), _fault(calibration[:0], golds))
    found = [f"{fault[0].upper()}{fault[1:]}." for fault in faults if fault]
    name = "".join(map(wording.code, calibration["parameter"].head(1)))
    found += _gathering(f"Misses of the 90% interval of {name}", evidence.missed_regions)
    return found + [
        f"With {_described(region)}, the posterior of {name} lies {abs(region.inside):.2f} sd too "
        f"{'high' if region.inside > 0 else 'low'} on average, against "
        f"{abs(region.outside):.2f} too {'high' if region.outside > 0 else 'low'} elsewhere."
        for region in evidence.shifted_regions[:1]
        if region.is_clear and abs(region.inside) > PROMISE
    ]


def where_doubted(evidence: Evidence) -> list[str]:
    return _gathering("Doubts", evidence.doubted_regions)


def _gathering(kind: str, regions: list[Region]) -> list[str]:
    return [
        f"{kind} gather at {_described(region)}: {percent(region.inside)} of the data sets there, "
        f"against {percent(region.outside)} elsewhere."
        for region in regions[:1]
        if region.is_clear
    ]


def _described(region: Region) -> str:
    return f"{wording.code(region.parameter)} {region.side} {wording.number(region.cut, 3)}"


def _fault(calibration: pd.DataFrame, golds: pd.DataFrame) -> str:
    for row in golds[golds["breaks_promise"]].sort_values("error").tail(1).itertuples():
        return (
            f"it is {wording.number(row.error)} sd off the gold standard in "
            f"{wording.code(row.worst_parameter)} on data set {wording.code(row.dataset)}"
        )
    for row in calibration[calibration["miscalibrated"]].head(1).itertuples():
        name = wording.code(row.parameter)
        if abs(row.coverage90 - 0.9) > row.largest_gap / 2:
            return (
                f"its 90% intervals for {name} hold the truth {percent(row.coverage90)} of the time"
            )
        return (
            f"its probabilities for {name} are off by up to "
            f"{100 * row.largest_gap:.0f} percentage points"
        )
    return ""


def _passed(calibration: pd.DataFrame, golds: pd.DataFrame) -> str:
    parts = []
    if (calibration["datasets"] >= ENOUGH_RANKS).any():
        parts.append("its intervals are calibrated")
    if len(golds):
        standards = wording.plural(len(golds), "gold standard")
        parts.append(f"it is within {wording.number(golds['error'].max())} sd of {standards}")
    return " and ".join(parts)
