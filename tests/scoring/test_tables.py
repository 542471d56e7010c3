import csv

import numpy as np
import pandas as pd
import pytest

import bayesbench as bb
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.records import CaseRecord, save
from bayesbench.bench.reference import nuts
from bayesbench.bench.scoring.spreadsheet import read_csv, write_csv
from bayesbench.bench.scoring.tables import read_tables, write_tables
from bayesbench.bench.scoring.usage import call_of
from bayesbench.methods import find_method
from tests.reference import conjugate
from tests.scoring.runs import run


def declines(target):
    raise bb.NotApplicable("Not today.")


def breaks(target):
    raise ZeroDivisionError("=1/0")


def overconfident(target):
    diagnostics = {"array": np.arange(2), "k": np.float32("inf"), "other": object()}
    return bb.Answer(bb.Gaussian([0, 0], np.eye(2)), doubts=[], diagnostics=diagnostics)


def half_silent(target):
    draws = conjugate.independent_draws()["rate"][0] * [1, np.nan]
    return bb.Answer(bb.Draws({"rate": draws}), doubts=[])


def withholding(target):
    draws = bb.Draws({"rate": conjugate.independent_draws()["rate"].reshape(-1, 2)})
    return bb.Answer(draws, doubts=[], withheld=("rate[south]",))


def test_each_outcome_has_its_row(tmp_path):
    methods = ["laplace", declines, breaks, overconfident, half_silent, withholding]
    tables = read_tables(run(tmp_path, [conjugate.published_case(exact=conjugate.exact)], methods))
    scores = tables.scores.set_index("method")

    assert scores["status"].tolist() == ["ok", "skipped", "failed", "ok", "ok", "ok"]
    assert scores["reason"].tolist()[1:3] == ["Not today.", "ZeroDivisionError: =1/0"]
    assert scores["wrongly_trusted"].tolist() == [False, False, False, True, False, False]
    withheld = scores.loc["withholding"]
    assert withheld[["trusted", "withheld", "missing"]].tolist() == [True, 1, 0]
    assert withheld["error"] < 0.05
    [marked] = tables.estimates[tables.estimates["withheld"]].itertuples()
    assert (marked.parameter, np.isnan(marked.mean)) == ("rate[south]", True)
    assert scores.loc["half_silent", ["error", "trusted"]].tolist() == [np.inf, False]
    assert pd.isna(scores.at["overconfident", "evaluations"])
    # Laplace's log rate is N(log(a / 2), 1 / a), whose mean is high by the factor exp(1 / 2a).
    laplace = scores.loc["laplace"]
    assert laplace["mean_error"] == pytest.approx(np.expm1(0.1) * np.sqrt(5), abs=0.003)
    assert laplace["log_evidence_error"] == pytest.approx(1 / 60 + 1 / 132, rel=0.01)  # Stirling
    assert (laplace["truth"], laplace["worst_parameter"]) == ("exact", "rate[north]")
    assert {"exact", "reference", "laplace"} <= set(tables.estimates["method"])

    for name, table in tables._asdict().items():
        assert pd.read_csv(tmp_path / "tables" / f"{name}.csv").shape == table.shape
    stored = np.load(CaseFolder(tmp_path, "counts").approximation_draws("laplace", "default"))
    assert (list(stored["labels"]), stored["draws"].shape) == (conjugate.LABELS, (2000, 2))


def test_the_tables_say_what_auto_chose_and_what_to_type(tmp_path):
    tables = read_tables(run(tmp_path, [conjugate.published_case()], ["auto", "nested"]))
    assert tables.scores["chosen"].tolist() == ["gauss_hermite", ""]
    options = {"conditional": conjugate.model(), "nodes": 9, "max_evaluations": 500_000}
    assert call_of(find_method("conditional"), options) == (
        'bb.approximate(model, "conditional", conditional=conditional(), nodes=9)'
    )
    assert "max_evaluations=900" in call_of(find_method("auto"), {"max_evaluations": 900})


def test_a_broken_case_hides_its_older_records(tmp_path):
    run(tmp_path, [conjugate.published_case()], ["laplace"])
    broken = CaseRecord(case="counts", status="failed", reason="A typo.")
    save(broken, CaseFolder(tmp_path, "counts").description)
    tables = write_tables(tmp_path, [("counts", "laplace", "default", None)])
    assert tables.scores[["status", "reason"]].to_numpy().tolist() == [["failed", "A typo."]]
    assert tables.estimates.empty
    assert not tables.references["certified"].any()


def test_a_family_is_laid_out_along_the_knob_that_varies(tmp_path):
    for rows in (10, 100):
        record = CaseRecord(case=f"f{rows}", family="f", parameters={"groups": 3, "rows": rows})
        save(record, CaseFolder(tmp_path, record.case).description)
    cases = write_tables(
        tmp_path, [("f10", "m", "default", None), ("f100", "m", "default", None)]
    ).cases
    assert cases[["knob", "size"]].to_numpy().tolist() == [["rows", 10], ["rows", 100]]


def test_text_stays_text_in_a_spreadsheet_and_comes_back_unchanged(tmp_path):
    risky = ["=1+1", "+x", "-x", "@SUM(A1)", "\t=x", " =x", "'quoted"]
    plain = ["NA", "", "007", 'a,"b"\nc', "a\r=b", "é"]
    table = pd.DataFrame({"text": risky + plain, "number": -1.5})
    path = tmp_path / "table.csv"
    write_csv(table, path)
    with path.open(newline="", encoding="utf-8") as file:
        cells = list(csv.reader(file))[1:]
    assert cells == [[text, "-1.5"] for text in ["'" + text for text in risky] + plain]
    pd.testing.assert_frame_equal(read_csv(path, {"text": "str", "number": "float"}), table)


@pytest.mark.slow
def test_compare_takes_names_functions_and_options():
    methods = ["laplace", ("gauss_hermite", {"nodes": 15}), overconfident]
    methods += [lambda target: overconfident(target), lambda target: withholding(target)]
    scores = bb.compare(conjugate.model(), methods=methods).set_index("method")
    assert scores["setting"].tolist() == ["default", "nodes=15", *["default"] * 3]
    assert (scores["truth"] == "mcmc").all()
    good = scores.loc["gauss_hermite"]
    assert good["mean_error"] < 2.5 * good["noise"] < 0.05
    assert good["log_evidence_error"] < 0.01
    assert good["speedup"] > 0
    assert scores["wrongly_trusted"].tolist() == [False, False, True, True, False]
    # Two functions of one name are each scored on their own draws.
    assert scores.at["<lambda>", "joint_error"] == scores.at["overconfident", "joint_error"]
    assert scores.at["<lambda> (2)", "joint_error"] < 0.1


def test_compare_refuses_bad_input_before_sampling(monkeypatch):
    monkeypatch.delattr(nuts, "Nuts")
    with pytest.raises(bb.BayesBenchError, match="nearest valid one is 'laplace'"):
        bb.compare(conjugate.model(), methods="laplase")
    with pytest.raises(bb.ModelError, match=r"pm\.Model"):
        bb.compare(conjugate.model)
