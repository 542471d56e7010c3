"""A marketing mix of five channels over 150 simulated weeks, with adstock and saturation."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

SOURCE = "After Jin et al. (2017); simulated"
DIFFICULTY = "hard"
REAL_DATA = False
# A channel's size trades off against its saturation, along a curved ridge.
REFERENCE = {"target_accept": 0.95, "ess": 2500, "budget_seconds": 400}

WEEKS, LAGS = np.arange(150), np.arange(8)
ANGLES = 2 * np.pi * np.outer(WEEKS, [1, 2]) / 52.18
FOURIER = np.hstack([np.sin(ANGLES), np.cos(ANGLES)])
CONTROLS = np.column_stack([WEEKS / 150, np.isin(WEEKS % 52, [47, 50, 51])])
COORDS = {
    "week": WEEKS,
    "channel": ["tv", "radio", "search", "social", "display"],
    "control": ["trend", "holiday"],
    "mode": ["sin1", "sin2", "cos1", "cos2"],
}


def _adstock(x: Any, alpha: Any) -> Any:
    lagged = [pt.concatenate([pt.zeros((k, x.shape[1])), x[: x.shape[0] - k]]) for k in range(8)]
    w = alpha[None, :] ** pt.arange(8)[:, None]
    return (pt.stack(lagged) * (w / w.sum(axis=0))[:, None, :]).sum(axis=0)


def _simulate() -> tuple[Any, Any]:
    rng, n = np.random.default_rng(101), len(WEEKS)
    spend = rng.gamma(2.0, 1.0, (n, 5))
    spend[:, 0] *= np.repeat(rng.random(n // 3 + 1) < 0.45, 3)[:n]  # TV runs in flights
    spend[:, 1] *= rng.random(n) < 0.6
    spend[:, 2] = 2 + 0.8 * FOURIER[:, 0] + rng.gamma(2, 0.5, n)  # always on
    spend[:, 4] = 0.5 * spend[:, 3] + 0.5 * spend[:, 4]  # bought together
    spend /= spend.max(axis=0)
    w = np.array([0.6, 0.4, 0.1, 0.3, 0.2]) ** LAGS[:, None]
    stock = np.column_stack([np.convolve(spend[:, c], w[:, c])[:n] for c in range(5)]) / w.sum(0)
    effect = np.tanh(np.array([4.0, 3.0, 2.0, 3.0, 2.5]) * stock / 2) @ [2.5, 1.0, 2.0, 1.2, 0.4]
    y = rng.normal(3 + effect + CONTROLS @ [0.8, 1.0] + FOURIER @ [0.3, 0.1, 0.4, -0.1], 0.3)
    return spend, y / y.max()


def model() -> pm.Model:
    spend, y = _simulate()
    with pm.Model(coords=COORDS) as m:
        x = pm.Data("spend", spend, dims=("week", "channel"))
        c = pm.Data("controls", CONTROLS, dims=("week", "control"))
        f = pm.Data("fourier", FOURIER, dims=("week", "mode"))
        sales = pm.Data("sales", y, dims="week")
        intercept = pm.Normal("intercept", 0, 2)
        alpha = pm.Beta("alpha", 1, 3, dims="channel")
        lam = pm.Gamma("lam", 3, 1, dims="channel")
        beta = pm.HalfNormal("beta", 2, dims="channel")
        control = c @ pm.Normal("gamma_control", 0, 2, dims="control")
        season = f @ pm.Laplace("gamma_fourier", 0, 1, dims="mode")
        sigma = pm.HalfNormal("sigma", 2)
        decay = pt.exp(-lam * _adstock(x, alpha))
        saturated = (1 - decay) / (1 + decay)
        parts = pm.Deterministic("contribution", beta * saturated, dims=("week", "channel"))
        mu = pm.Deterministic("mu", intercept + parts.sum(axis=-1) + control + season, dims="week")
        pm.Normal("y", mu, sigma, observed=sales, dims="week")
    return m
