"""The `check` and `baseline` commands. pandas is loaded only when one runs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from bayesbench.bench.check.thresholds import Thresholds


def check(
    baseline: Annotated[Path, Argument(help="A recorded baseline, or an earlier run's folder.")],
    results: Annotated[Path, Argument(help="The folder of the run to judge.")],
    error_ratio: Annotated[
        float, Option(min=1, help="An error may grow by this factor, plus its slack.")
    ] = Thresholds.error_ratio,
    error_slack: Annotated[
        float, Option(min=0, help="For means, sds and quantiles, in sds.")
    ] = Thresholds.error_slack,
    evidence_slack: Annotated[
        float, Option(min=0, help="For the log evidence.")
    ] = Thresholds.evidence_slack,
    evaluations_ratio: Annotated[
        float, Option(min=1, help="Evaluations may grow by this factor, plus their slack.")
    ] = Thresholds.evaluations_ratio,
    evaluations_slack: Annotated[int, Option(min=0)] = Thresholds.evaluations_slack,
    time_ratio: Annotated[
        float | None, Option(min=1, help="Fail if a time, relative to NUTS, grows by more.")
    ] = None,
    stochastic: Annotated[
        list[str] | None,
        Option(metavar="METHOD", help="A method whose answer varies between runs; repeatable."),
    ] = None,
    allow_changed_model: Annotated[
        bool,
        Option(
            "--allow-changed-model/--fail-on-changed-model",
            help="Whether a case that cannot be compared, as its model changed, may pass.",
        ),
    ] = False,
    markdown: Annotated[Path | None, Option(metavar="FILE", help="Also write Markdown.")] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write JUnit XML.")] = None,
) -> None:
    """Compare a run with a baseline. Exits with 1 if anything got worse or nothing compares."""
    from bayesbench.bench.check.compare import run_check

    thresholds = Thresholds(
        error_ratio=error_ratio,
        error_slack=error_slack,
        evidence_slack=evidence_slack,
        evaluations_ratio=evaluations_ratio,
        evaluations_slack=evaluations_slack,
        time_ratio=time_ratio,
        stochastic=tuple(stochastic or ()),
        allow_changed_model=allow_changed_model,
    )
    raise Exit(run_check(baseline, results, thresholds, markdown, junit))


def baseline(
    results: Annotated[Path, Argument(help="The folder of a finished run.")],
    baseline: Annotated[Path, Argument(help="The folder to write, or a baseline to replace.")],
) -> None:
    """Record a run as a small baseline for `check`."""
    from bayesbench.bench.check.baseline import record_baseline

    record_baseline(results, baseline)
    print(f"Recorded {baseline}.")
