"""Our models of posteriordb's posteriors, against Stan's draws of them."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

from bayesbench.bench import catalogue
from bayesbench.bench.reference.published import published_draws
from bayesbench.cases.common.clone import read_data
from bayesbench.cases.common.ode import runge_kutta, subdivided
from bayesbench.core.errors import CaseUnavailable
from bayesbench.model.compiled import target_of
from tests.cases.loading import available, loaded

CLONE = Path(os.environ.get("POSTERIORDB") or Path(__file__).parents[3] / "shared" / "posteriordb")
FILES = {
    name: spec.path.stem
    for name, spec in catalogue.built_in_cases().items()
    if catalogue.needs_posteriordb(spec) and not spec.title
}
REGRESSIONS = [name for name, file in FILES.items() if file == "regression"]


@pytest.fixture
def clone(monkeypatch):
    if not (CLONE / "posterior_database").is_dir():
        pytest.skip("Set POSTERIORDB to a clone of posteriordb to run this test.")
    monkeypatch.setenv("POSTERIORDB", str(CLONE))


@pytest.mark.parametrize("name", REGRESSIONS)
def test_a_regression_has_stans_predictors(clone, name):
    """Under a flat prior, the posterior mean of beta is the least squares estimate."""
    response, design = loaded(name).call("response_and_design")
    draws = loaded(name).call("reference_draws")["beta"].reshape(-1, design.shape[1])
    errors = (draws.mean(axis=0) - np.linalg.lstsq(design, response)[0]) / draws.std(axis=0)
    assert np.abs(errors).max() < 4.5 / np.sqrt(len(draws))


@pytest.mark.parametrize(
    "name",
    ["kidiq-kidscore_momhs", "mesquite-logmesquite", *sorted(FILES.keys() - set(REGRESSIONS))],
)
def test_stans_draws_satisfy_steins_identities_for_our_density(clone, name):
    """Along each whitened axis u, the slope g of the log density has E g = 0 and E u g = -1."""
    case = available(name)
    target = target_of(case.model)
    assert target.compiled.engine.name == "jax"
    _, points = published_draws(case, target, target.labels)
    points = points.reshape(-1, target.dim)[:: 10 if "diamonds" in name else 2]
    root = np.linalg.cholesky(np.cov(points.T))
    whitened = np.linalg.solve(root, (points - points.mean(axis=0)).T)
    for axis, direction in zip(whitened, 1e-4 * root.T, strict=True):
        rise = target.log_density(points + direction) - target.log_density(points - direction)
        for zero_mean in (rise / 2e-4, 1 + axis * rise / 2e-4):
            assert abs(zero_mean.mean()) < 4.5 * zero_mean.std() / np.sqrt(len(points))


@pytensor.config.change_flags(cxx="", linker="vm")
def test_runge_kutta_converges_at_fourth_order():
    def error(steps):
        mesh = subdivided(np.array([0.0, 0.5, 2.0]), steps)
        start = pt.constant(1.0, dtype="float64")
        states = runge_kutta(lambda time, state: pt.cos(time) * state, start, mesh)
        return states[-1].eval(mode="FAST_COMPILE") - np.exp(np.sin(2))

    assert error(16) / error(32) == pytest.approx(16, rel=0.1)


def write(root, folder, name, content):
    path = root / "posterior_database" / folder / f"{name}.json.zip"
    path.parent.mkdir(parents=True)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(f"{name}.json", json.dumps(content))
    return path


@pytest.mark.parametrize("name", {file: name for name, file in FILES.items()}.values())
def test_without_the_clone_a_case_says_how_to_get_it(name, monkeypatch):
    monkeypatch.delenv("POSTERIORDB", raising=False)
    with pytest.raises(CaseUnavailable, match=r"POSTERIORDB is not set.*git clone"):
        loaded(name).call("model")


def test_a_wrong_folder_or_a_damaged_file_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("POSTERIORDB", str(tmp_path))
    with pytest.raises(CaseUnavailable, match=r"garch\.json\.zip, which does not exist"):
        read_data("garch-garch11")
    write(tmp_path, "data/data", "garch", {}).write_text("half a download")
    with pytest.raises(CaseUnavailable, match=r"garch\.json\.zip is damaged"):
        read_data("garch-garch11")
