"""posteriordb's own PyMC files as cases, from a tiny clone that the tests make."""

import json
import zipfile

import numpy as np
import pytest
from typer.testing import CliRunner

from bayesbench.bench import catalogue
from bayesbench.bench.case import load_case
from bayesbench.bench.cli import app
from bayesbench.bench.config import load_config
from bayesbench.bench.files import CaseFolder
from bayesbench.bench.reference import nuts
from bayesbench.bench.reference.gold import build_reference
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.bench.reference.storage import read_draws
from bayesbench.bench.run.planning import make_plan
from bayesbench.bench.scoring.describe import describe
from bayesbench.cases.common.clone import stan_draws
from bayesbench.core.errors import CaseUnavailable

# As in the real files, `pm` is used before it is imported. Given y, mu is N(y / 2, 1 / 2).
CODE = """
def make_model(data: dict) -> pm.Model:
    assert type(data["N"]) is int
    with pm.Model() as model:
        mu = pm.Normal("mu", shape=data["N"])
        pm.Deterministic("twice", 2 * mu)
        pm.Deterministic("working", mu + 1)
        pm.Normal("y", mu, observed={y})
    return model
"""
MODELS = {
    "right": CODE.format(y='data["y"] * 1.0'),
    "wrong": CODE.format(y='data["y"] + 1.0'),
    "unsampled": CODE.format(y='data["y"]'),
    "renamed": CODE.format(y='data["y"]').replace(
        "return model", "    pm.Normal('b')\n    return model"
    ),
    "broken": CODE.format(y='data["secret"]'),
    "older": "def model(data): ...",
    "garch11": CODE.format(y="0"),
}


def write(root, name, content):
    (path := root / "posterior_database" / name).parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(path.stem, text)
    else:
        path.write_text(text)


@pytest.fixture
def clone(tmp_path, monkeypatch):
    root, rng = tmp_path / "clone", np.random.default_rng(0)
    write(root, "data/data/tiny.json.zip", {"N": 1, "y": [2]})
    chains = [{"mu": rng.normal(1, 0.5**0.5, 1000).tolist()} for _ in range(10)]
    write(root, "reference_posteriors/draws/draws/tiny-right.json.zip", chains)
    more = [chain | {"beta": chain["mu"]} for chain in chains]
    write(root, "reference_posteriors/draws/draws/tiny-renamed.json.zip", more)
    for model, code in MODELS.items():
        data = "garch" if model == "garch11" else "tiny"
        entry = {"model_name": model, "data_name": data, "dimensions": {"mu": 1, "twice": 1}}
        entry["reference_posterior_name"] = "tiny-right" if model == "wrong" else None
        write(root, f"posteriors/{data}-{model}.json", entry)
        write(root, f"models/pymc/{model}.py", code)
    write(root, "models/info/right.info.json", {"title": "A normal mean"})
    write(root, "posteriors/tiny-damaged.json", "{")
    monkeypatch.setenv("POSTERIORDB", str(root))
    return root


def case(name):
    return load_case(catalogue.built_in_cases()[name])


def test_each_file_with_make_model_is_a_case_and_ours_keep_their_names(clone, monkeypatch):
    with_clone = catalogue.built_in_cases()
    assert "A normal mean." in CliRunner().invoke(app, ["list"], env={"COLUMNS": "200"}).output
    monkeypatch.delenv("POSTERIORDB")
    without = catalogue.built_in_cases()
    assert with_clone.keys() - without == {f"tiny-{name}" for name in list(MODELS)[:5]}
    assert all(with_clone[name] == spec for name, spec in without.items())

    def planned():
        config = load_config(overrides={"cases": ["tiny-right"], "posteriordb": str(clone)})
        [planned] = make_plan(config, clone.parent / "out").cases.values()
        return planned

    before = planned()
    assert planned() == before
    write(clone, "models/pymc/right.py", MODELS["wrong"])
    assert planned() != before


@pytest.mark.parametrize(
    ("name", "mean", "sampler"),
    [("right", 1, "stan"), ("wrong", 1.5, "nuts"), ("renamed", 1, "nuts")],
)
def test_stans_draws_are_the_truth_only_if_ours_agree(clone, monkeypatch, name, mean, sampler):
    monkeypatch.setattr(nuts, "compile_with_numba", nuts.compile_with_our_gradient)
    folder = CaseFolder(clone.parent / "out", name)
    settings = ReferenceSettings(chains=4, draws=500, tune=200, ess=400)
    record = build_reference(case(f"tiny-{name}"), settings, folder)
    assert (record.sampler, record.agrees_with_stan) == (sampler, name != "wrong")
    assert ("disagrees with Stan" in record.note) == (name == "wrong")
    others = ["b", "twice[0]"] if name == "renamed" else []
    assert (record.certified, record.estimates.labels) == (True, ["mu[0]", *others])
    assert read_draws(folder.reference_draws, ["mu[0]"]).mean() == pytest.approx(mean, abs=0.1)
    assert (record.own or record).low_rank.ess_bulk > 400


def test_without_stans_draws_our_own_gold_standard_scores_what_stan_reports(clone):
    unsampled = case("tiny-unsampled")
    assert unsampled.value("REFERENCE") == {}
    assert describe(unsampled).scored == ["mu[0]", "twice[0]"]
    assert not list(clone.rglob("__pycache__"))


def test_a_translation_that_does_not_build_is_skipped_as_that(clone, caplog):
    with pytest.raises(CaseUnavailable, match=r"broken\.py does not build.*KeyError") as raised:
        case("tiny-broken").call("model")
    assert "secret" in caplog.text and "secret" not in str(raised.value)


def test_stans_entries_are_ordered_by_number(clone):
    chain = {f"b[{index}]": [index] * 3 for index in (1, 10, 11, *range(2, 10))} | {"s": [4, 5, 6]}
    chain |= {f"m[{i},{j}]": [10 * i + j] * 3 for j in (1, 2, 3) for i in (1, 2)}
    write(clone, "reference_posteriors/draws/draws/data-model.json.zip", [chain, chain])
    draws = stan_draws("data-model")
    assert draws["b"].tolist() == [[list(range(1, 12))] * 3] * 2
    assert draws["s"].tolist() == [[4, 5, 6]] * 2
    assert draws["m"][1, 2].tolist() == [[11, 12, 13], [21, 22, 23]]
