"""The Nile: a latent random walk under 100 noisy yearly flows.

flow ~ N(level, sd noise). level moves by N(0, sd step) each year, from a flat start. step and noise
are inverse gamma with shape 2 and scales 50 and 100. Given them the levels are Gaussian, but they
form one chain, not separate groups, and the joint mode has a step that is far too small.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy import stats

from bayesbench.cases.common.exact import Box, Exact, exact_answer, moments
from bayesbench.cases.common.r_data import r_data
from bayesbench.numerics import Array

SOURCE = "Durbin and Koopman (2001); data of Cobb (1978), in R's datasets"
DIFFICULTY = "hard"
REAL_DATA = True


YEARS = range(1871, 1971)
PRIOR_SCALES = {"step": 50.0, "noise": 100.0}


def _flow() -> Array:
    return r_data("datasets", "Nile")["value"].to_numpy(float)


def _scales() -> list[Any]:
    return [pm.InverseGamma(name, 2.0, scale) for name, scale in PRIOR_SCALES.items()]


def model() -> pm.Model:
    with pm.Model(coords={"year": YEARS}) as river:
        step, noise = _scales()
        level = pm.Flat("level", dims="year")
        pm.Potential("walk", pm.logp(pm.Normal.dist(0.0, step), level[1:] - level[:-1]))
        pm.Normal("flow", level, noise, observed=_flow())
    return river


def _spectrum() -> tuple[Array, Array, Array]:
    """The basis in which the levels are independent, the walk's precision in it, and the data."""
    differences = np.diff(np.eye(len(YEARS)), axis=0)
    roughness, basis = np.linalg.eigh(differences.T @ differences)
    return basis, roughness, _flow() @ basis


def reference_model() -> pm.Model:
    """The levels are standardised by their exact posterior, given step and noise."""
    basis, roughness, flow = _spectrum()
    with pm.Model(coords={"year": YEARS}) as river:
        step, noise = _scales()
        variance = 1 / (roughness / step**2 + noise**-2)
        rotated = variance * flow / noise**2 + pt.sqrt(variance) * pm.Normal("z", shape=len(YEARS))
        pm.Deterministic("level", pt.dot(basis, rotated), dims="year")
        pm.Normal("contrasts", 0.0, pt.sqrt(noise**2 + step**2 / roughness[1:]), observed=flow[1:])
        pm.Potential("volume", pt.constant(-np.log(roughness[1:]).sum() / 2))
    return river


def exact() -> Exact:
    basis, roughness, flow = _spectrum()

    def log_density(*logs: Array) -> Array:
        priors = sum(
            stats.invgamma.logpdf(np.exp(log), 2, scale=scale) + log
            for log, scale in zip(logs, PRIOR_SCALES.values(), strict=True)
        )
        step, noise = (np.exp(log)[..., None] for log in logs)
        contrasts = stats.norm.logpdf(flow[1:], 0, np.sqrt(noise**2 + step**2 / roughness[1:]))
        return priors + contrasts.sum(-1) - np.log(roughness[1:]).sum() / 2

    box = Box(log_density, [(0.5, 5.8), (2.0, 5.6)], nodes=150)
    step, noise = (np.exp(log)[..., None] for log in box.points)
    variance = 1 / (roughness / step**2 + noise**-2)
    means, variances = (variance * flow / noise**2) @ basis.T, variance @ basis.T**2
    marginals = {"step": box.marginal(0, np.exp), "noise": box.marginal(1, np.exp)}
    for i, year in enumerate(YEARS):
        marginals[f"level[{year}]"] = moments(box.weights, means[..., i], variances[..., i])
    return exact_answer(box.log_integral, marginals)
