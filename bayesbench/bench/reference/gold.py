"""Builds a case's gold standard: samples, certifies, escalates on a miss, and stores."""

import dataclasses
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from bayesbench.bench.case import Case
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import DIAGNOSTICS, MCSE, Estimates, ReferenceRecord, save
from bayesbench.bench.reference import escalation
from bayesbench.bench.reference.bridge import Evidence, bridge_evidence
from bayesbench.bench.reference.certificate import Certificate, Gap, evidence_gap, largest_gap
from bayesbench.bench.reference.chains import ChainPlan, Chains, Sampler, values_at
from bayesbench.bench.reference.discrete import cut_short, rao_blackwellised
from bayesbench.bench.reference.low_rank import low_rank_timing
from bayesbench.bench.reference.published import published_draws
from bayesbench.bench.reference.scored import Scored, exact_answer
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.bench.reference.storage import write_draws
from bayesbench.bench.reference.summary import caveats, correlations, diagnose, estimate
from bayesbench.discrete.windows import MOST_WIDENINGS
from bayesbench.model.compiled import target_of, widened
from bayesbench.model.target import Target
from bayesbench.numerics import Array
from bayesbench.verdict.effort.discrete import truncation

MOST_ATTEMPTS = 8
# posteriordb publishes 10,000 draws, whose worst estimated ESS falls a little short of that.
PUBLISHED_ESS = 8000


@dataclass(frozen=True)
class Question:
    """What the gold standard must answer, and the part of the answer that is known."""

    case: Case
    target: Target
    scored: Scored
    exact: Estimates | None
    exact_log_evidence: float | None


@dataclass(frozen=True)
class Gold:
    """A gold standard, with its (chain, draw, label) values."""

    record: ReferenceRecord
    values: Array
    stats: dict[str, Array]


class _Runaway(Exception):
    """NUTS gave no draws within its budget."""


class _Widened(Exception):
    """Holds a target whose sums over discrete variables go further, to start again from."""


def build_reference(case: Case, settings: ReferenceSettings, folder: CaseFolder) -> ReferenceRecord:
    """Write reference.nc, unless the case has no sampler, and then reference.json."""
    settings = settings.overridden(case.value("REFERENCE") or {})
    target = target_of(case.model)
    scored = Scored.of(case, target.layout)
    question = Question(case, target, scored, *exact_answer(case, target.layout, scored))
    if settings.sampler == "none":
        reason = settings.reason or "No gold standard was asked for."
        record = ReferenceRecord(case=case.name, status="skipped", sampler="none", reason=reason)
        folder.reference_draws.unlink(missing_ok=True)
    else:
        try:
            with threadpool_limits(1):
                gold = (_published if settings.sampler == "stan" else _sampled)(question, settings)
        except _Runaway as runaway:
            reason = f"{runaway} Raise the budget, or give a reference_model()."
            record = ReferenceRecord(
                case=case.name, status="timeout", sampler="nuts", reason=reason
            )
            folder.reference_draws.unlink(missing_ok=True)
        else:
            labels, record = scored.labels, gold.record
            write_draws(folder.reference_draws, target.layout, labels, gold.values, gold.stats)
    if question.exact_log_evidence is not None:
        record.log_evidence, record.log_evidence_se = question.exact_log_evidence, 0.0
    save(record, folder.reference)
    return record


def _sampler(target: Target, settings: ReferenceSettings) -> Sampler:
    # Imported here: nutpie takes seconds to load, and published draws do not need it.
    if settings.sampler == "smc":
        from bayesbench.bench.reference.smc import Smc

        return Smc(target, settings.seed)
    from bayesbench.bench.reference.nuts import Nuts

    return Nuts(target, settings.seed)


def _sampled(question: Question, settings: ReferenceSettings) -> Gold:
    model = question.case.call("reference_model")
    target = question.target if model is None else target_of(model)
    for left in range(MOST_WIDENINGS, -1, -1):
        try:
            return _sampled_on(target, question, settings, may_widen=left > 0)
        except _Widened as widening:
            [target] = widening.args
    raise AssertionError("The last attempt cannot widen.")


def _sampled_on(
    target: Target, question: Question, settings: ReferenceSettings, may_widen: bool
) -> Gold:
    def narrow_sums(chains: Chains) -> list[str]:
        narrow = cut_short(target, chains.points)
        if narrow and may_widen and (wider := widened(target, narrow)):
            raise _Widened(wider)
        return narrow

    labels = question.scored.labels
    values_at(target, target.starts[None, :1], labels)  # a missing label, before any sampling
    sampler = _sampler(target, settings)
    particles = sampler.name == "smc"
    limits = escalation.Allowance.of(settings.chains, target.dim, len(labels))
    deadline = time.process_time() + settings.budget_seconds

    tune = 0 if particles else settings.tune
    plan = ChainPlan(
        settings.chains,
        settings.draws,
        tune,
        settings.target_accept,
        100 * settings.seed,
        seconds=escalation.most_seconds(settings.budget_seconds),
    )
    stop = (
        f"NUTS was stopped after {plan.seconds:g} s in one attempt, past its budget of "
        f"{settings.budget_seconds:g} s (reference.budget_seconds)"
    )
    pilot = sampler.run(escalation.pilot_of(plan))
    if pilot.stopped:
        raise _Runaway(f"{stop}, before one short chain had finished.")
    narrow_sums(pilot)
    plan = escalation.first_plan(plan, pilot.seconds or 0.0, deadline - time.process_time(), limits)
    second_opinion, earlier = False, None
    for attempt in range(1, MOST_ATTEMPTS + 1):
        started = time.process_time()
        chains = sampler.run(plan)
        if chains.trapped and attempt == 1:
            # A trapped chain can cost a hundred times the others, and would leave no budget.
            deadline += time.process_time() - started
            chains = Chains(np.empty(0))
            continue
        stopped = chains.stopped
        if len(chains.points) < 2 and earlier:
            # The last attempt's draws were dropped to save memory, and its cost is known.
            chains = sampler.run(plan := earlier)
        if len(chains.points) < 2:
            raise _Runaway(f"{stop}, before two chains had finished.")
        narrow = narrow_sums(chains)
        values = values_at(target, chains.points, labels, plan.seed)
        diagnostics = diagnose(values, question.scored, particles)
        certificate = Certificate.of(diagnostics, settings.ess, chains.divergences, chains.bfmi)
        is_last = stopped or attempt == MOST_ATTEMPTS
        remaining = 0.0 if is_last else deadline - time.process_time()
        following = escalation.next_plan(
            plan, certificate, chains.seconds or 0.0, remaining, limits, first=attempt == 1
        )
        if not (certificate.misses and following):
            summary = estimate(values, question.scored, particles).join(diagnostics)
            summary = rao_blackwellised(summary, target, chains.points)
            record = _record(question, target, chains, values, summary, certificate)
            if record.certified or second_opinion or not following:
                break
            # Only the exact answer disagrees. With more draws, chance goes away and a bias grows.
            second_opinion = True
        earlier, plan = plan, following
        # Two attempts of a large model do not fit in memory.
        chains, values = Chains(np.empty(0)), np.empty(0)

    if stopped:
        # The chains that did not finish may be those that found what the others missed.
        record.certified, record.reason = False, f"{stop}. {record.reason}".strip()
    if narrow:
        record.certified = False
        record.reason = f"{truncation(narrow[0]).defect} {record.reason}".strip()
    record.sampler, record.compile_seconds = sampler.name, sampler.compile_seconds
    record.attempts, record.thin = attempt, plan.thin
    if not particles:
        record.tune, record.target_accept = plan.tune, plan.target_accept
        record.low_rank = low_rank_timing(sampler, plan, target, record)
    return Gold(record, values, chains.stats)


def _published(question: Question, settings: ReferenceSettings) -> Gold:
    checked, labels = settings.posteriordb == "checked", question.scored.labels
    values, points = published_draws(question.case, question.target, labels, partial=checked)
    summary = estimate(values, question.scored).join(diagnose(values, question.scored))
    certificate = Certificate.of(summary, min(settings.ess, PUBLISHED_ESS))
    chains = Chains(np.empty(0) if points is None else points)
    record = _record(question, question.target, chains, values, summary, certificate)
    record.sampler = "stan"
    published = Gold(record, values, {})
    if settings.posteriordb == "stan":
        return published

    sampled = _sampled(question, settings.model_copy(update={"sampler": "nuts"}))
    own = sampled.record
    gap = largest_gap(own.summary(), summary) if own.mixed else None
    if gap:
        record.stan_z, record.agrees_with_stan = gap.z, gap.z <= gap.limit
    is_whole = summary["q50"].count() >= own.summary()["q50"].count()
    if checked and not (record.agrees_with_stan and record.certified and is_whole):
        own.stan_z, own.agrees_with_stan = record.stan_z, record.agrees_with_stan
        own.note = f"{_why_not_stan(record, gap)} {own.note}".strip()
        return sampled
    record.own = own
    if gap:
        record.note = gap.complaint("Stan's in our own gold standard")
    if record.log_evidence is None:
        record.log_evidence, record.log_evidence_se = own.log_evidence, own.log_evidence_se
    if not own.certified:
        record.note = f"{record.note} Our own run is not certified. {own.reason}".strip()
    return published


def _why_not_stan(stan: ReferenceRecord, gap: Gap | None) -> str:
    if gap is None:
        return "Our chains did not mix, so this model could not be checked against Stan's draws."
    if stan.agrees_with_stan:
        fault = (
            f"are not certified. {stan.reason}" if stan.reason else "lack some of its variables."
        )
        return f"This model agrees with Stan's draws, but they {fault}"
    complaint = gap.complaint("Stan's")
    return f"This model disagrees with Stan's draws, so it is scored against our own. {complaint}"


def _record(
    question: Question,
    target: Target,
    chains: Chains,
    values: Array,
    summary: pd.DataFrame,
    certificate: Certificate,
) -> ReferenceRecord:
    evidence = bridge_evidence(target.log_density, chains.points) if chains.points.size else None
    gap, gap_in_evidence = _gaps(question, summary, evidence)
    complaints = [found.complaint("the exact answer") for found in (gap, gap_in_evidence) if found]
    reason = " ".join(filter(None, [*certificate.misses.values(), *complaints]))
    log_evidence, standard_error = evidence or (None, None)
    notes = [chains.note, *caveats(summary)]
    if evidence is None and chains.points.size:
        notes.append("The posterior is too far from a Gaussian for bridge sampling.")
    return ReferenceRecord(
        case=question.case.name,
        certified=not reason,
        reason=reason,
        note=" ".join(filter(None, notes)),
        chains=values.shape[0],
        draws=values.shape[1],
        **dataclasses.asdict(certificate),
        exact_z=gap.z if gap else None,
        evidence_z=gap_in_evidence.z if gap_in_evidence else None,
        log_evidence=log_evidence,
        log_evidence_se=standard_error,
        bridge_log_evidence=log_evidence,
        bridge_log_evidence_se=standard_error,
        evaluations=chains.evaluations,
        seconds=chains.seconds,
        estimates=Estimates.of(summary, correlations(values, summary, question.scored.correlated)),
        precision={name: summary[name].tolist() for name in (*MCSE, *DIAGNOSTICS)},
    )


def _gaps(
    question: Question, summary: pd.DataFrame, evidence: Evidence | None
) -> tuple[Gap | None, Gap | None]:
    """How far the estimates, and the evidence, lie from the exact answer."""
    in_estimates = largest_gap(summary, question.exact.table()) if question.exact else None
    if evidence is None or question.exact_log_evidence is None:
        return in_estimates, None
    return in_estimates, evidence_gap(*evidence, question.exact_log_evidence)
