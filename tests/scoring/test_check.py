import json
import shutil
from functools import partialmethod
from xml.etree import ElementTree

import pandas as pd
import pymc as pm
import pytest
from typer.testing import CliRunner

from bayesbench.bench.check.baseline import ADDED, Baseline, read_baseline, record_baseline
from bayesbench.bench.check.compare import compare_runs, run_check
from bayesbench.bench.check.findings import Finding, Outcome
from bayesbench.bench.check.thresholds import Thresholds
from bayesbench.bench.cli import app
from bayesbench.bench.scoring.requirement import judge
from bayesbench.bench.scoring.tables import read_tables
from bayesbench.core.errors import BayesBenchError
from bayesbench.model import frozen
from bayesbench.model.target import Target
from bayesbench.numerics import hermite
from tests.reference import conjugate
from tests.scoring.runs import run


def cases(seed=0):
    return [
        conjugate.published_case(seed, "known", exact=conjugate.exact),
        conjugate.published_case(seed, "sampled"),
    ]


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return run(tmp_path_factory.mktemp("first"), cases())


@pytest.fixture(scope="module")
def baseline(first, tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    record_baseline(first, folder)
    return folder


def found(baseline, tables, **thresholds):
    outcome = compare_runs(read_baseline(baseline), tables, Thresholds(**thresholds))
    return {(finding.kind, finding.what) for finding in outcome.findings}


@pytest.mark.slow
def test_fresh_gold_standards_raise_no_alarm(first, baseline, tmp_path):
    for seed in range(1, 3):
        rerun = run(tmp_path / str(seed), cases(seed))
        assert found(baseline, read_tables(rerun)) == set()
    assert run_check(first, rerun) == 0


def mis_scale_the_nodes(patch):
    grid = hermite.grid
    patch.setattr(hermite, "grid", lambda *size: (1.02 * grid(*size)[0], grid(*size)[1]))


def drop_the_jacobian(patch):
    build = frozen._copied

    def without_jacobian(model):
        with pytest.MonkeyPatch.context() as inner:
            inner.setattr(pm.Model, "logp", partialmethod(pm.Model.logp, jacobian=False))
            return build(model)

    patch.setattr(frozen, "_copied", without_jacobian)


def evaluate_twice(patch):
    once = Target.log_density
    patch.setattr(Target, "log_density", lambda *both: (once(*both), once(*both))[0])


def raise_an_exception(patch):
    patch.setattr(Target, "running_method", lambda _: 1 / 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plant", "named"),
    [
        (mis_scale_the_nodes, "gauss_hermite (default) on known: log_evidence_error"),
        (drop_the_jacobian, "gauss_hermite (default) on sampled: mean_error"),
        (evaluate_twice, "laplace (default) on known: evaluations"),
        (raise_an_exception, "laplace (default) on known: status: ok -> failed (ZeroDivisionError"),
    ],
)
def test_a_planted_fault_fails_and_is_named(baseline, tmp_path, monkeypatch, plant, named):
    plant(monkeypatch)
    results = run(tmp_path / "run", cases(seed=1))
    outputs = ["--junit", str(tmp_path / "check.xml"), "--markdown", str(tmp_path / "check.md")]
    result = CliRunner().invoke(app, ["check", str(baseline), str(results), *outputs])

    assert result.exit_code == 1
    assert named in result.output.partition("\n\n")[0]
    failures = ElementTree.parse(tmp_path / "check.xml").findall("*/testcase/failure")
    assert any(named in failure.get("message") for failure in failures)
    assert "### Worse" in (tmp_path / "check.md").read_text()


def test_an_improvement_is_reported_and_passes(first, tmp_path, monkeypatch, capsys):
    mis_scale_the_nodes(monkeypatch)
    assert run_check(run(tmp_path, cases()[:1]), first) == 0
    assert "Better:\n  gauss_hermite (default) on known" in capsys.readouterr().out


def test_a_changed_model_fails_unless_it_is_allowed(baseline, tmp_path):
    other = conjugate.case(
        "known", model=lambda: conjugate.model([3, 30]), REFERENCE={"sampler": "none"}
    )
    results = run(tmp_path, [other, cases()[1]])
    for flags, status in ([], 1), (["--fail-on-changed-model"], 1), (["--allow-changed-model"], 0):
        done = CliRunner().invoke(app, ["check", str(baseline), str(results), *flags])
        assert done.exit_code == status
        assert "known: the model changed" in done.output


def test_a_threshold_that_nothing_can_exceed_is_refused(first, baseline):
    with pytest.raises(BayesBenchError, match="nan"):
        found(baseline, read_tables(first), error_ratio=float("nan"))


def test_errors_that_cannot_be_checked_are_named(first):
    tables = read_tables(first)
    old = Baseline.of(tables)
    old.cases.loc[old.cases["case"] == "sampled", "truth"] = ""
    assert "sampled: errors: no gold standard" in compare_runs(old, tables, Thresholds()).text()


def test_withholding_more_fails(first, baseline):
    tables = read_tables(first)
    tables.scores["withheld"] = 1
    assert found(baseline, tables) == {("worse", "withheld")}


@pytest.mark.parametrize("manifest", [None, '{"name": "my app"}', '{"format_version": 1, "a": 2}'])
def test_a_folder_with_our_file_names_is_not_taken_for_a_baseline(first, tmp_path, manifest):
    files = {"scores.csv": "pupil,mark", "truths.csv": "claim,true"}
    files |= {"manifest.json": manifest} if manifest else {}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(BayesBenchError, match="neither empty nor a baseline"):
        record_baseline(first, tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.mark.slow
def test_a_check_that_compared_nothing_fails(first, baseline, tmp_path):
    changed, declined = read_tables(first), read_tables(first)
    changed.cases["model_digest"] = "00000000-00000000"
    outcome = compare_runs(read_baseline(baseline), changed, Thresholds(allow_changed_model=True))
    assert outcome.failed
    assert "every model changed" in outcome.text()
    assert ElementTree.fromstring(outcome.junit()).findall("*/testcase/failure")

    declined.scores["status"] = "skipped"
    assert (
        "no row has an answer" in compare_runs(Baseline.of(declined), declined, Thresholds()).text()
    )


@pytest.mark.slow
def test_lost_correlations_fail_and_an_older_baseline_says_that_it_has_none(
    first, baseline, tmp_path
):
    tables = read_tables(first)
    for error in (0.3, float("nan")):
        tables.scores["correlation_error"] = error
        assert found(baseline, tables) == {("worse", "correlation_error")}

    older = shutil.copytree(baseline, tmp_path / "older")
    for name in ("scores.csv", "cases.csv"):
        table = pd.read_csv(older / name).drop(columns=list(ADDED), errors="ignore")
        table.to_csv(older / name, index=False)
    assert found(older, tables) == {("advisory", "correlations")}


def replicated(first, shifts):
    """The run with a seed for each shift, which moves that replicate's means by so many sds."""
    tables = read_tables(first)
    own = (tables.estimates["method"] == "gauss_hermite") & (tables.estimates["case"] == "known")
    row = tables.scores.query("method == 'gauss_hermite' and case == 'known'")
    scores, estimates = [tables.scores.drop(row.index)], [tables.estimates[~own]]
    for seed, shift in enumerate(shifts):
        moved = tables.estimates[own].assign(seed=seed)
        estimates.append(moved.assign(mean=moved["mean"] + shift * moved["sd"]))
        scores.append(row.assign(seed=seed, mean_error=shift, wrongly_trusted=False, trusted=True))
    return tables._replace(scores=pd.concat(scores), estimates=pd.concat(estimates))


@pytest.mark.slow
def test_replicates_are_judged_together(first):
    shifts = [0.01, 0.05, 0.02, 0.04, 0.01, 0.03, 0.02, 0.04]
    old = Baseline.of(replicated(first, shifts))

    def worse(shifts, **thresholds):
        outcome = compare_runs(old, replicated(first, shifts), Thresholds(**thresholds))
        return {finding.what for finding in outcome.findings if finding.kind == "worse"}

    assert worse([shift + 0.01 for shift in reversed(shifts)]) == set()
    assert worse([0.08] * 8) == worse([0.08] * 8, stochastic=("gauss_hermite",)) == {"mean_error"}
    assert worse([*shifts[:7], 0.15]) == {"trust"}
    assert worse(shifts[:2]) == {"seeds"}


@pytest.mark.parametrize("name", ["scores.csv", "cases.csv", "truths.csv"])
def test_a_baseline_that_was_cut_short_is_named(first, baseline, tmp_path, name):
    cut = shutil.copytree(baseline, tmp_path / "cut")
    (cut / name).write_text("".join((baseline / name).read_text().splitlines(True)[:-1]))
    with pytest.raises(BayesBenchError, match=name):
        run_check(cut, first, junit=tmp_path / "check.xml")
    assert ElementTree.parse(tmp_path / "check.xml").findall("*/testcase/failure")


def test_a_damaged_table_is_named(first, baseline, tmp_path):
    path = shutil.copytree(first, tmp_path / "run") / "tables/scores.parquet"
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(BayesBenchError, match=r"scores\.parquet is damaged"):
        run_check(baseline, tmp_path / "run")


@pytest.mark.parametrize(
    ("column", "value", "reason"),
    [
        ("error", 0.2, "with seed 1 its error is 0.2"),
        ("trusted", False, "not trusted"),
        ("status", "skipped", "no answer"),
        ("truth", "uncertified", "certified gold standard"),
    ],
)
def test_a_required_method_must_pass_on_every_seed(first, column, value, reason):
    scores = replicated(first, [0, 0]).scores.query("case == 'known'").reset_index(drop=True)
    assert [passed for passed, _ in judge(scores, "gauss_hermite")] == [True]
    scores.loc[len(scores) - 1, column] = value
    [(passed, sentence)] = judge(scores, "gauss_hermite")
    assert not passed
    assert reason in sentence


def test_a_gold_standard_too_noisy_to_tell_does_not_pass_a_required_method(first):
    scores = read_tables(first).scores.head(1).assign(error=0.12, error_noise=0.14, trusted=True)
    [(passed, sentence)] = judge(scores, scores.at[0, "method"])
    assert not passed
    assert "raise its `ess`" in sentence


def test_another_cpu_raises_no_alarm(first, baseline):
    tables = read_tables(first)
    tables.scores["evaluations"] += 9
    tables.estimates["mean"] *= 1 + 1e-7
    tables.cases["model_digest"] = tables.cases["model_digest"].str[:9] + "00000000"
    tables.cases["model_probe"] = [
        json.dumps([number * (1 + 1e-12) for number in json.loads(probe)])
        for probe in tables.cases["model_probe"]
    ]
    assert found(baseline, tables) == set()


@pytest.mark.slow
def test_trust_that_is_lost_or_wrong_fails(first, baseline):
    tables = read_tables(first)
    assert tables.scores["trusted"].any() and not tables.scores["trusted"].all()
    for trusted in (True, False):
        tables.scores["trusted"] = trusted
        assert found(baseline, tables) == {("worse", "trust")}


def test_a_missing_row_fails(first, baseline):
    tables = read_tables(first)
    assert found(baseline, tables._replace(scores=tables.scores[1:])) == {("worse", "row")}


@pytest.mark.slow
def test_a_stochastic_method_has_room_and_a_limit(first, baseline):
    tables = read_tables(first)
    own = tables.estimates["method"] == "gauss_hermite"
    tables.estimates.loc[own, "mean"] += 0.08
    assert ("worse", "mean_error") in found(baseline, tables)
    assert found(baseline, tables, stochastic=("gauss_hermite",)) == set()
    assert found(baseline, tables, error_slack=0.1) == set()
    tables.estimates.loc[own, "mean"] += 0.5
    assert ("worse", "mean_error") in found(baseline, tables, stochastic=("gauss_hermite",))


@pytest.mark.slow
def test_time_is_relative_to_nuts_and_advisory_unless_asked(first, baseline):
    def kinds(seconds, yardstick, **thresholds):
        old, new = read_baseline(baseline), read_tables(first)
        old.scores["seconds"], old.cases["yardstick_seconds"] = 1.0, 10.0
        new.scores["seconds"], new.references["yardstick_seconds"] = seconds, yardstick
        return {
            finding.kind for finding in compare_runs(old, new, Thresholds(**thresholds)).findings
        }

    assert kinds(5.0, 10.0) == {"advisory"}
    assert kinds(5.0, 10.0, time_ratio=2) == {"worse"}
    assert kinds(5.0, 50.0, time_ratio=2) == set()
    with pytest.raises(BayesBenchError, match="no case was sampled"):
        found(baseline, read_tables(first), time_ratio=2)


def test_wrong_folders_are_refused(first, baseline, tmp_path):
    with pytest.raises(BayesBenchError, match="wrong way round"):
        run_check(first, baseline)
    with pytest.raises(BayesBenchError, match=r"no manifest\.json"):
        run_check(tmp_path / "nowhere", first)
    with pytest.raises(BayesBenchError, match="neither empty nor a baseline"):
        record_baseline(first, first)
    newer = shutil.copytree(baseline, tmp_path / "newer")
    (newer / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(BayesBenchError, match="format version 99"):
        run_check(newer, first)


def test_users_text_stays_text_in_markdown_and_xml():
    key = ("<img src=x>|`a`\n# b\x1b", "[m](url)", "default")
    outcome = Outcome([key], [Finding("worse", key, "status", "ok", "failed (<&>)")])
    # The word joiner keeps GitHub from reading an issue's number or a mention.
    shown = outcome.markdown().replace("\N{WORD JOINER}", "<joiner>")
    assert r"| \<img src=x\>\|\`a\` \#<joiner> b | \[m\](url) |" in shown
    assert ElementTree.fromstring(outcome.junit()).find("testsuite").get("failures") == "1"
