"""Each exact answer describes the PyMC model beside it, and so does each reference model."""

import numpy as np
import pytensor
import pytest
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import stats
from scipy.linalg import solve_discrete_lyapunov, toeplitz
from scipy.special import logsumexp, softmax

import bayesbench as bb
from bayesbench.bench import catalogue
from bayesbench.bench.case import load_case
from bayesbench.cases.common.exact import QUANTILES, Box
from bayesbench.cases.common.r_data import r_data
from bayesbench.core.layout import Layout
from bayesbench.model.compiled import target_of
from tests.cases.loading import available, exact, loaded

pytestmark = pytest.mark.slow


def defining(function):
    return [name for name in catalogue.suite("full") if function in loaded(name).definitions]


def assert_describes(answer, target, points, log_weights, tolerance):
    """Evidence and moments to the tolerance, and each quantile's probability to a third of it."""
    assert logsumexp(log_weights) == pytest.approx(answer["log_evidence"], abs=tolerance)
    weights = softmax(log_weights)
    values = dict(zip(target.labels, target.scalars(points).T, strict=True))
    for label, sd in answer.get("sd", {}).items():
        mean = weights @ values[label]
        assert mean == pytest.approx(answer["mean"][label], abs=tolerance * sd), label
        spread = np.sqrt(weights @ (values[label] - mean) ** 2)
        assert spread == pytest.approx(sd, rel=2 * tolerance), label
    for statistic, level in QUANTILES.items():
        for label, quantile in answer.get(statistic, {}).items():
            below = weights @ (values[label] < quantile)
            assert below == pytest.approx(level, abs=tolerance / 3), (statistic, label)


def normal_points(count, dim):
    return stats.qmc.MultivariateNormalQMC(np.zeros(dim), rng=0).random(count)


def weighed(target, points, log_proposal):
    return target, points, target.log_density(points) - log_proposal - np.log(len(points))


def from_normal(model, centre, scale, count=2**16):
    target = target_of(model)
    standard = normal_points(count, target.dim)
    log_proposal = (stats.norm.logpdf(standard) - np.log(scale)).sum(axis=1)
    return weighed(target, centre + scale * standard, log_proposal)


def by_modes(case):
    """Signs at random, and a Gaussian about each projection's mode."""
    rotation, intensity, noise = (case.value(n) for n in ("TRANSFORM", "INTENSITY", "NOISE"))
    random, shape = np.random.default_rng(0), (400_000, len(intensity))
    size = stats.norm(np.sqrt(intensity), noise / (2 * np.sqrt(intensity)))
    sizes = size.rvs(shape, random_state=random)
    points = (sizes * random.choice([-1, 1], shape)) @ rotation
    return weighed(target_of(case.model), points, (size.logpdf(sizes) - np.log(2)).sum(axis=1))


def by_levels(case):
    """The reference model's standard normals as they are, and wide ones for its two scales."""
    centre, scale = np.r_[3.6, 4.8, np.zeros(100)], np.r_[0.6, 0.15, np.ones(100)]
    return from_normal(case.call("reference_model"), centre, scale, 2**15)


# Where the `importance` method is not to be relied on, points are chosen with the answer in mind.
TAILORED = {
    "separated_modes": lambda case: from_normal(case.model, 0.0, np.array([4.0, 3.0]), 2**18),
    "bod": lambda case: from_normal(case.model, np.r_[0, -1, 1.2], np.r_[1.5, 3.5, 0.8], 2**20),
    "banana": lambda case: from_normal(case.model, np.r_[0, 3], np.r_[2.0, 7.0], 2**19),
    "funnel": lambda case: from_normal(case.call("reference_model"), 0.0, np.r_[3, np.ones(9)]),
    "chaotic_chain": lambda case: from_normal(case.call("reference_model"), 0.0, 1.0),
    "student_t": lambda case: from_normal(
        case.call("reference_model"), np.r_[-1, np.zeros(5)], np.r_[3, np.ones(5)]
    ),
    "baseball": lambda case: from_normal(
        case.call("reference_model"), np.r_[-1, 5, np.zeros(18)], np.r_[0.15, 2, np.full(18, 1.05)]
    ),
    "nile": by_levels,
    "phase_retrieval": by_modes,
}
# These have tests of their own, with the methods that they were written for.
REDUCIBLE = {"pumps", "eight_schools", "example17"}


@pytest.mark.parametrize("name", TAILORED)
def test_a_hard_exact_answer_describes_its_model(name):
    assert_describes(exact(name), *TAILORED[name](available(name)), tolerance=0.025)


def assert_importance_agrees(model, answer):
    fit = bb.approximate(model, "importance", points=2**15)
    assert fit.log_evidence == pytest.approx(answer["log_evidence"], abs=0.005)
    for statistic, column in fit.summary().items():
        tolerance = 0.05 if statistic in QUANTILES else 0.02
        for label, value in answer.get(statistic, {}).items():
            assert column[label] == pytest.approx(value, abs=tolerance * answer["sd"][label])


@pytest.mark.parametrize("name", sorted(set(defining("exact")) - set(TAILORED) - REDUCIBLE))
def test_an_exact_answer_describes_its_model(name):
    assert_importance_agrees(available(name).model, exact(name))


def test_the_exact_answer_of_a_family_follows_its_knob():
    case = load_case(catalogue.family_case("rotated_gamma", dimension=3))
    assert_importance_agrees(case.model, case.call("exact"))


def test_the_student_model_is_the_distribution_whose_margins_are_its_answer():
    case = available("student_t")
    student = stats.multivariate_t(case.value("CENTRE"), case.value("SCALE"), df=2)
    points = student.rvs(5, random_state=0)
    assert target_of(case.model).log_density(points) == pytest.approx(student.logpdf(points))


def interpreted(model, outputs):
    """A function of the free variables by name, which costs no compilation."""
    graphs = model.replace_rvs_by_values(outputs)
    mode = pytensor.compile.Mode(linker="py", optimizer=None)
    return pytensor.function(model.value_vars, graphs, mode=mode, on_unused_input="ignore")


# student_t's reference model has one more dimension, and is checked against the answer instead.
@pytest.mark.parametrize("name", sorted(set(defining("reference_model")) - {"student_t"}))
@pytensor.config.change_flags(cxx="", linker="vm")
def test_a_reference_model_is_a_change_of_variables(name):
    case = available(name)
    model = remove_value_transforms(case.model)
    reference = remove_value_transforms(case.call("reference_model"))
    names = [variable.name for variable in model.free_RVs]
    free = interpreted(reference, [reference[name] for name in names])
    layout = Layout({v.name: tuple(v.shape.eval()) for v in reference.free_RVs})

    def split(point):
        return {name: point[layout.columns(name)] for name in layout.shapes}

    def mapped(point):
        return np.concatenate([np.ravel(part) for part in free(**split(point))])

    # Inside every support here, but for baseball's size.
    point = np.random.default_rng(0).uniform(0.3, 0.9, layout.size)
    if name == "baseball":
        point[layout.columns("size")] = 40.0
    jacobian = np.array([mapped(point + s) - mapped(point - s) for s in 1e-6 * np.eye(len(point))])
    values = split(point)
    [ours] = interpreted(model, [model.logp()])(**dict(zip(names, free(**values), strict=True)))
    [theirs] = interpreted(reference, [reference.logp()])(**values)
    assert np.isfinite(ours)
    assert theirs == pytest.approx(ours + np.linalg.slogdet(jacobian / 2e-6).logabsdet, abs=1e-4)


def test_a_box_gives_the_statistics_of_a_known_density():
    gamma, normal = stats.gamma(3.0), stats.norm(1.0, 2.0)
    box = Box(lambda x, y: gamma.logpdf(x) + normal.logpdf(y) + 7, [(0, 45), (-19, 21)])
    assert box.log_integral == pytest.approx(7, abs=1e-10)
    levels = {name: gamma.ppf(level) for name, level in QUANTILES.items()}
    assert box.marginal(0) == pytest.approx({"mean": 3, "sd": 3**0.5, **levels}, abs=1e-5)
    assert box.marginal(1, lambda y: 3 * y)["q95"] == pytest.approx(3 * normal.ppf(0.95), abs=1e-4)


def test_lake_huron_has_the_likelihood_of_a_stationary_series():
    model = remove_value_transforms(available("lake_huron").model)
    mean, partial, sigma = 579.0, np.array([0.8, -0.3]), 0.7
    likelihood = interpreted(model, [model.observedlogp, model["phi"]])
    ours, phi = likelihood(mean=mean, partial=partial, sigma=sigma)
    lags = list(solve_discrete_lyapunov([phi, [1, 0]], np.diag([sigma**2, 0]))[0])
    level = r_data("datasets", "LakeHuron")["value"]
    while len(lags) < len(level):
        lags.append(phi @ lags[:-3:-1])
    assert ours == pytest.approx(stats.multivariate_normal.logpdf(level - mean, cov=toeplitz(lags)))
