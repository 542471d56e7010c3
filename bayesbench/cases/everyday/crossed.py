"""Log-normal reading times with crossed intercepts for 70 readers and 50 sentences."""

import numpy as np
import pymc as pm

SOURCE = "Constructed"
DIFFICULTY = "moderate"
REAL_DATA = False
# The intercept trades off against both sets of effects, and mixes slowly.
REFERENCE = {"ess": 5000, "budget_seconds": 180}


def model() -> pm.Model:
    rng = np.random.default_rng(401)
    readers, sentences, each = 70, 50, 12
    who = np.repeat(np.arange(readers), each)
    what = np.concatenate([rng.choice(sentences, each, replace=False) for _ in range(readers)])
    contrast = rng.choice([-0.5, 0.5], len(who))
    signal = rng.normal(0, 0.22, readers)[who] + rng.normal(0, 0.12, sentences)[what]
    milliseconds = rng.lognormal(6.1 + 0.07 * contrast + signal, 0.35)

    with pm.Model(coords={"reader": np.arange(readers), "sentence": np.arange(sentences)}) as m:
        reader = pm.Data("reader_index", who)
        sentence = pm.Data("sentence_index", what)
        hard = pm.Data("hard", contrast)
        intercept = pm.Normal("intercept", 6, 1)
        slowdown = pm.Normal("slowdown", 0, 0.3)
        sd_reader = pm.HalfNormal("sd_reader", 0.5)
        sd_sentence = pm.HalfNormal("sd_sentence", 0.5)
        z_reader = pm.Normal("z_reader", dims="reader")
        z_sentence = pm.Normal("z_sentence", dims="sentence")
        u = pm.Deterministic("u", sd_reader * z_reader, dims="reader")
        w = pm.Deterministic("w", sd_sentence * z_sentence, dims="sentence")
        sigma = pm.HalfNormal("sigma", 1)
        mu = intercept + slowdown * hard + u[reader] + w[sentence]
        pm.LogNormal("time", mu, sigma, observed=milliseconds)
    return m
