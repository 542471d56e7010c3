import shutil
from pathlib import Path

import numpy as np
import pymc as pm
import pytest

import bayesbench as bb
from bayesbench.bench.case import Case
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.scoring.recording import record_approximation
from bayesbench.bench.scoring.tables import read_tables, write_tables
from bayesbench.methods import built_in_methods, find_method

RELEASED = Path(__file__).parents[1] / "compat/released/out"


def test_the_peers_are_the_methods_of_other_packages():
    for name, path in built_in_methods().items():
        assert (find_method(name).family == "peer") == (path.parent.name == "peers")


def test_a_method_of_your_own_is_deterministic_unless_its_file_says_otherwise(tmp_path):
    def family(declaration):
        (path := tmp_path / "mine.py").write_text(f"{declaration}\ndef approximate(target): ...")
        return find_method(path).family

    assert (family(""), family("FAMILY = 'chains'")) == ("deterministic", "chains")
    with pytest.warns(bb.BayesBenchWarning, match="FAMILY is not one of"):
        assert family("FAMILY = 'poisson'") == "deterministic"


@pytest.mark.slow
def test_nested_counts_as_chains_where_they_correct_it(tmp_path):
    def family(likelihood):
        with pm.Model() as model:
            walk = pm.Normal("step", 0, 0.3, shape=8).cumsum()
            likelihood("y", walk, observed=[0, 1, 1, 0, 1, 1, 1, 0])
        case, nested = Case("walk", {"model": lambda: model}), find_method("nested")
        folder = CaseFolder(tmp_path, case.name)
        record = record_approximation(case, nested, "default", {"latent": ["step"]}, folder)
        assert record.status == "ok"
        return record.family

    assert family(pm.Normal) == "deterministic"
    assert (
        family(lambda name, x, observed: pm.Poisson(name, np.exp(x), observed=observed)) == "chains"
    )


def test_released_tables_and_records_give_the_new_columns_alike(tmp_path):
    old = read_tables(RELEASED)
    rows = [("rates", row.method, row.setting, None) for row in old.scores.itertuples()]
    rows.append(("rates", "pymc_nuts", "default", None))
    new = write_tables(shutil.copytree(RELEASED, tmp_path / "out"), rows)
    assert new.scores["family"].tolist() == [*old.scores["family"], "peer"]
    assert old.scores[["family", "withheld"]].to_numpy().tolist() == [["deterministic", 0]] * 3
    assert not old.estimates["withheld"].any()
    for [row] in (old.references.itertuples(), new.references.itertuples()):
        assert (row.yardstick_adaptation, row.yardstick_diag_seconds) == (
            "diag",
            row.yardstick_seconds,
        )
        rate = row.yardstick_evaluations / row.yardstick_seconds
        assert rate == pytest.approx(row.evaluations / row.seconds)
