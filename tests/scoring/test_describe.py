import numpy as np
import pymc as pm
import pytest

from bayesbench.bench.case import Case
from bayesbench.bench.scoring.checksums import checksums, digest
from bayesbench.bench.scoring.describe import describe
from bayesbench.core.errors import ModelError
from tests.hard_models import discrete_latent, improper_separation
from tests.reference import conjugate


def regression(prior_sd=1.0, datum=0.3, power=2, reordered=False):
    with pm.Model() as built:
        for name in ["b", "a"] if reordered else ["a", "b"]:
            pm.Normal(name, 0, prior_sd)
        pm.Deterministic("derived", built["a"] ** power)
        pm.Normal("y", built["a"] + 2 * built["b"], observed=np.r_[np.linspace(-9, 9, 999), datum])
    return built


def digest_of(**changes):
    return digest(["a", "b"], checksums(regression(**changes)))


@pytest.mark.parametrize("change", [{"prior_sd": 1.01}, {"datum": 0.4}, {"power": 3}])
def test_the_digest_follows_the_posterior(change):
    assert digest_of(**change) != digest_of()


def test_the_digest_ignores_order_and_rounding():
    assert digest_of(reordered=True) == digest_of(datum=0.1 + 0.2) == digest_of()


@pytest.mark.parametrize("file", [discrete_latent, improper_separation])
def test_what_our_methods_refuse_is_refused(file):
    with pytest.raises(ModelError):
        describe(Case("hard", vars(file)))


def test_the_exact_answer_is_cut_to_what_is_scored():
    record = describe(conjugate.case(exact=conjugate.exact, VARIABLES="rate[south]"))
    assert record.scored == record.exact.labels == ["rate[south]"]
    assert (record.exact.mean, record.dimension) == ([5.5], 2)


@pytest.mark.parametrize(
    ("definitions", "message"),
    [
        ({"VARIABLES": ["rates"]}, "VARIABLES: Unknown variable 'rates'.*'rate'"),
        ({"exact": lambda: {"means": {}}}, "Unknown key 'means'.*'mean'"),
        ({"exact": lambda: {"mean": {"rate[North]": 1}}}, r"nearest valid one is 'rate\[north\]'"),
        ({"exact": lambda: {"sd": {"rate[north]": np.nan}}}, "not one finite number"),
        ({"exact": lambda: [1.0]}, "should return a dict"),
        ({"REFERENCE": {"drawz": 5}}, "'drawz'.*'draws'"),
        ({"REFERENCE": {"target_accept": 95}}, "target_accept=95"),
    ],
)
def test_a_fault_in_the_file_is_named(definitions, message):
    with pytest.raises(ModelError, match=message):
        describe(conjugate.case(**definitions))
