"""A user's program for version 0.1.0. It uses all of the library that that version's docs describe.

It runs as it stands on that version, so it must not be edited to follow a change of ours.
"""

import tempfile
from pathlib import Path

import numpy as np
import pymc as pm
from scipy import optimize, special, stats

import bayesbench as bb

COUNTS, TIMES = np.array([14, 31, 22]), np.array([2.0, 3.0, 4.0])
STATISTICS = ["mean", "sd", "q05", "q50", "q95"]
LABELS = ["scale", "rate[north]", "rate[south]", "rate[west]", "total"]
SITES = {"site": ["north", "south", "west"]}


def hierarchy(by_hand=False):
    with pm.Model(coords=SITES) as model:
        scale = pm.Gamma("scale", 20.0, 40.0)
        if by_hand:
            pm.NegativeBinomial("count", n=4.0, p=scale / (scale + TIMES), observed=COUNTS)
            pm.Gamma("rate", 4.0 + COUNTS, scale + TIMES, dims="site")
        else:
            rate = pm.Gamma("rate", 4.0, scale, dims="site")
            pm.Poisson("count", rate * TIMES, observed=COUNTS)
            pm.Deterministic("total", rate.sum())
    return model


def exact():
    scales, step = np.linspace(0.01, 2, 2000, retstep=True)
    logs = stats.nbinom.logpmf(COUNTS[:, None], 4, scales / (scales + TIMES[:, None])).sum(axis=0)
    logs += stats.gamma.logpdf(scales, 20, scale=1 / 40)
    masses, given = special.softmax(logs), 18 / (scales + 2)
    mean = masses @ given
    return {
        "log_evidence": special.logsumexp(logs) + np.log(step),
        "mean": {"rate[north]": mean},
        "sd": {"rate[north]": np.sqrt(masses @ (given**2 * 19 / 18) - mean**2)},
    }


MODEL, EXACT = hierarchy(), exact()
MEAN, SD = EXACT["mean"]["rate[north]"], EXACT["sd"]["rate[north]"]
MOST = {"max_evaluations": 400_000}
# Each method, with its options and with its keys of `diagnostics`.
CALLS = [
    ("auto", {"tolerance": 0.02, "latent": ["rate"], **MOST}, ["chosen", "tried"]),
    ("laplace", {}, ["backend"]),
    ("gaussian_mixture", {"starts": 8}, ["weights", "overlap"]),
    ("tierney_kadane", {}, []),
    ("gauss_hermite", {"nodes": 5, **MOST}, []),
    ("orthogonal", {"nodes": 5, **MOST}, ["bases"]),
    ("grid", {"nodes": 11, "rule": "trapezoid", **MOST}, ["edge_share"]),
    ("grid", {"nodes": 13, "rule": "simpson", "box": {"scale": (0.1, 1.2)}}, ["edge_share"]),
    ("grid", {"nodes": 13, "rule": "legendre", "box": {"rate[north]": (2, 16)}}, ["edge_share"]),
    ("sparse_grid", {"nodes": 5, **MOST}, ["negative_mass", "negative_variances"]),
    (
        "monte_carlo",
        {"points": 4000, "proposal": "gaussian", "seed": 3, **MOST},
        ["mean_se", "sd_se", "log_evidence_se"],
    ),
    ("monte_carlo", {"points": 50_000, "proposal": "prior"}, ["mean_se"]),
    ("importance", {"points": 2048, **MOST}, []),
    ("bayesian_quadrature", {"points": 128, "seed": 3}, ["log_evidence_sd"]),
    (
        "conditional",
        {"conditional": hierarchy(True), "nodes": 21, **MOST},
        ["density_gap", "inner"],
    ),
    ("tweedie", {"tweedie": lambda: hierarchy(True), "nodes": 21, **MOST}, []),
    ("nested", {"latent": ["rate"], "tolerance": 0.01, **MOST}, []),
    ("nested", {"latent": ["rate"], "nodes": 5, "inner_nodes": 7}, []),
    ("nested", {"points": 256}, []),
]


def raises(error, function, *arguments, **options):
    try:
        function(*arguments, **options)
    except error:
        return True
    return False


def method(name, options, keys):
    fit = bb.approximate(MODEL, method=name, **options)
    assert isinstance(fit, bb.Approximation)
    assert fit.method == name
    assert not set(keys) - set(fit.diagnostics), set(keys) - set(fit.diagnostics)
    assert list(fit.summary().columns) == STATISTICS
    assert list(fit.summary().index) == LABELS
    assert abs(fit.summary().loc["rate[north]", "mean"] - MEAN) < 0.2 * SD
    assert fit.log_evidence is None or abs(fit.log_evidence - EXACT["log_evidence"]) < 0.2
    assert fit.trusted is (fit.reason == "")
    assert min(fit.evaluations, fit.seconds, fit.compile_seconds) >= 0


def questions_to_a_fit():
    fit = bb.approximate(MODEL)
    mean, sd, q05, q50, _ = fit.summary().loc["rate[north]"]
    assert fit.trusted
    assert np.allclose(fit.estimate("rate")[0], mean)
    assert np.allclose(fit.estimate("rate", loss="quadratic").expected_cost[0], sd**2)
    assert np.isclose(fit.estimate("rate[north]", "absolute"), q50)
    assert np.isclose(fit.estimate("rate[north]", "quantile", probability=0.05), q05)
    assert q05 < fit.estimate("rate[north]", "zero_one") < q50
    assert q05 < fit.estimate("rate[north]", "linex", asymmetry=0.5) < mean
    own = fit.estimate("rate[north]", lambda value, estimate: (value - estimate) ** 2)
    assert abs(own - mean) < 0.05 * sd
    assert np.isclose(fit.expect(lambda v: v["rate"][0] ** 2), mean**2 + sd**2, rtol=0.01)
    assert fit.correlation(["rate", "scale"]).shape == (4, 4)
    tree = fit.to_datatree(draws=50, chains=2, seed=1)
    assert tree.posterior["rate"].shape == (2, 50, 3)
    assert list(tree.posterior["site"].values) == SITES["site"]


def approximate(target, *, points: int = 4000, form: str = "points"):
    if form == "none":
        raise bb.NotApplicable("This form is none.")
    search = optimize.minimize(lambda x: -target.log_density(x[None])[0], target.starts[0])
    _, _, [hessian] = target.derivatives(search.x[None])
    proposal = stats.multivariate_normal(search.x, 2 * np.linalg.inv(-hessian), seed=1)
    drawn = proposal.rvs(points).reshape(points, target.dim)
    log_weights = target.log_density(drawn) - proposal.logpdf(drawn)
    assert target.model is MODEL
    assert target.labels == LABELS
    if form == "gaussian":
        return bb.Gaussian(search.x, np.linalg.inv(-hessian))
    if form == "draws":
        picks = np.random.default_rng(0).choice(points, points, p=special.softmax(log_weights))
        scalars = target.scalars(drawn[picks])
        return bb.Draws({"scale": scalars[:, 0], "rate": scalars[:, 1:4]})
    return bb.Answer(
        bb.WeightedPoints(drawn, log_weights),
        log_evidence=special.logsumexp(log_weights) - np.log(points),
        doubts=[],
        diagnostics={"mine": 1},
    )


def a_method_of_ones_own():
    for form in ("gaussian", "draws", "points"):
        fit = bb.approximate(MODEL, approximate, form=form)
        assert abs(fit.summary().loc["rate[north]", "mean"] - MEAN) < 0.2 * SD
        assert np.isfinite(fit.summary().loc["total", "sd"])
        assert fit.trusted == (form == "points")
    assert fit.diagnostics["mine"] == 1
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "unit.py")
        file.write_text(
            "import numpy as np, bayesbench as bb\n"
            "def approximate(target, *, seed: int = 7):\n"
            "    form = bb.Gaussian(np.zeros(target.dim), np.eye(target.dim))\n"
            "    return bb.Answer(form, doubts=[f'Seed {seed}.'])\n"
        )
        fit = bb.approximate(MODEL, str(file))
        assert fit.method == "unit"
        assert "Seed 7." in fit.reason


def errors():
    assert issubclass(bb.ModelError, bb.BayesBenchError)
    assert issubclass(bb.NotApplicable, bb.BayesBenchError)
    assert raises(bb.ModelError, bb.approximate, pm.Model())
    assert raises(bb.NotApplicable, bb.approximate, MODEL, approximate, form="none")
    assert raises(bb.NotApplicable, bb.approximate, MODEL, "grid", max_evaluations=10)
    assert raises(bb.BayesBenchError, bb.approximate, MODEL, "laplace", nodes=3)


def comparison():
    scores = bb.compare(
        MODEL,
        ["laplace", ("importance", {"points": 2048})],
        exact=EXACT,
        variables=["rate[north]", "total"],
        no_moments=["total"],
        reference={"sampler": "none", "reason": "The answer is known."},
    )
    assert list(scores["method"]) == ["laplace", "importance"]
    assert list(scores["status"]) == ["ok", "ok"]
    assert scores["error"].iloc[1] < 0.05


PARTS = [questions_to_a_fit, a_method_of_ones_own, errors, comparison]

if __name__ == "__main__":
    for call in CALLS:
        method(*call)
    for part in PARTS:
        part()
