"""Cases with known answers. Each is built once, so that every test shares its compiled code."""

import runpy
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm

import bayesbench as bb
from bayesbench.bench.case import Case, load_case
from bayesbench.bench.catalogue import built_in_cases, suite
from bayesbench.methods import built_in_methods, find_method

HARD = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("hard_models/*.py"))}
CASES = [*suite("quick"), *HARD]
METHODS = [name for name, path in built_in_methods().items() if path.parent.name != "peers"]


@dataclass(frozen=True)
class Known:
    case: Case
    answer: dict

    @property
    def model(self):
        return self.case.model

    def fit(self, method, **options):
        hints = self.case.hints(find_method(method).options)
        return bb.approximate(self.model, method, **hints | options)

    def error(self, fit):
        """The worst error of a mean, in sds, or of an sd, as a share. Infinite if one is empty."""
        mean, sd = pd.Series(self.answer["mean"]), pd.Series(self.answer["sd"])
        found = fit.summary().loc[mean.index]
        errors = np.maximum(abs(found["mean"] - mean), abs(found["sd"] - sd)) / sd
        return errors.fillna(np.inf).max()

    def evidence_error(self, fit):
        return abs(fit.log_evidence - self.answer["log_evidence"])


@cache
def known(name):
    if name in HARD:
        definitions = runpy.run_path(str(HARD[name]))
        return Known(Case(name, definitions), definitions["EXPECT"])
    case = load_case(built_in_cases()[name])
    return Known(case, case.call("exact"))


@cache
def _normal_mixture():
    with pm.Model() as model:
        centres, sds = pm.Data("centres", np.zeros(2)), pm.Data("sds", np.ones(2))
        pm.NormalMixture("x", w=pm.Data("shares", np.full(2, 0.5)), mu=centres, sigma=sds)
    return model


def normal_mixture(centres, sds, shares=(0.5, 0.5)):
    """x, from two normals. Equal components make it one normal."""
    data = {"centres": centres, "sds": sds, "shares": shares}
    pm.set_data({name: np.array(values, float) for name, values in data.items()}, _normal_mixture())
    return _normal_mixture()


@cache
def _conjugate():
    with pm.Model() as model:
        shapes = pm.Data("shapes", np.ones(3))
        pm.Gamma("rate", alpha=shapes[0], beta=np.array(2.0))  # a bare 2.0 would be float32
        pm.Beta("share", alpha=shapes[1], beta=shapes[2])
    return model


def gamma_and_beta(shape, a, b):
    """rate ~ Gamma(shape, 2) and share ~ Beta(a, b), independent and with no data."""
    pm.set_data({"shapes": np.array([shape, a, b], float)}, _conjugate())
    return _conjugate()


@cache
def wide():
    with pm.Model() as model:
        pm.Normal("x", shape=2000)
    return model
