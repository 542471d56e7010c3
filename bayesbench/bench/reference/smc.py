"""PyMC's sequential Monte Carlo, for separated modes. Independent runs stand as chains."""

import time
import warnings

import numpy as np
from pymc.initial_point import make_initial_point_expression
from pymc.pytensorf import compile as compile_function
from pymc.smc.kernels import IMH

from bayesbench.bench.reference.chains import ChainPlan, Chains
from bayesbench.core.errors import ModelError
from bayesbench.graphs.function import MODE
from bayesbench.model.target import Target


class _Kernel(IMH):
    def set_rng(self, rng: np.random.Generator) -> None:
        """PyMC's own copies the density, which compiles it again. Ours holds no generator."""
        self.rng = rng


class Smc:
    """The loop of `pm.sample_smc`, which would compile for each call and each run."""

    name = "smc"

    def __init__(self, target: Target, seed: int) -> None:
        if discrete := target.compiled.graph.discrete:
            raise ModelError(
                f"SMC cannot take the discrete {discrete.name!r}. Use NUTS, or give a "
                "reference_model() that has it summed out, and leave it out of VARIABLES."
            )
        model = target.compiled.graph.model
        self.target = target
        started = time.process_time()
        # PyMC would put every particle at a variable's initval, which is not its prior.
        prior = make_initial_point_expression(
            free_rvs=model.free_RVs,
            rvs_to_transforms=model.rvs_to_transforms,
            initval_strategies=dict.fromkeys(model.free_RVs, "prior"),
            return_transformed=True,
        )
        with target.compiling("smc"), warnings.catch_warnings(action="ignore"):
            self.draw_prior = compile_function([], prior, random_seed=seed, mode=MODE)
        self._particles(1)
        self.kernel = _Kernel(model=model, random_seed=seed, correlation_threshold=0.001)
        self.kernel.prior_logp_func(target.starts[0].copy())
        self.kernel.likelihood_logp_func(target.starts[0].copy())
        self.compile_seconds = time.process_time() - started

    def _particles(self, count: int) -> dict[str, np.ndarray]:
        advice = "SMC starts from the prior, so it needs one that PyMC can draw from"
        try:
            with np.errstate(all="ignore"):
                columns = zip(*(self.draw_prior() for _ in range(count)), strict=True)
        except NotImplementedError:
            raise ModelError(f"{advice}, and this model has a flat or custom prior.") from None
        names = self.target.compiled.graph.value_names
        particles = dict(zip(names, map(np.array, columns), strict=True))
        for name, values in particles.items():
            if not np.isfinite(values).all():
                raise ModelError(
                    f"{advice}, and draws of {name!r} fall outside its transform's range. "
                    "Give an equivalent reference_model() without that constraint."
                )
        return {names[name]: values for name, values in particles.items()}

    def run(self, plan: ChainPlan) -> Chains:
        started = time.process_time()
        kernel, runs = self.kernel, []
        kernel.draws = plan.draws // plan.thin * plan.thin
        for rng in np.random.default_rng(plan.seed).spawn(plan.chains):
            kernel.initialize(self._particles(kernel.draws), rng)
            while kernel.beta < 1:
                kernel.update_beta_and_weights()
                kernel.step()
            runs.append(kernel.tempered_posterior[:: plan.thin].copy())
        return Chains(np.stack(runs), time.process_time() - started)
