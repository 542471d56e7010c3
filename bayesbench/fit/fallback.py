"""PyMC's own sampling, with the diagnosis of its draws that nutpie does not make."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pymc as pm

from bayesbench.core.errors import warn
from bayesbench.fit.export import dataset_of
from bayesbench.fit.sample_arguments import SamplerArguments
from bayesbench.model.from_bambi import is_bambi, source_of
from bayesbench.model.pointwise import log_likelihood_of

if TYPE_CHECKING:
    import xarray as xr

# The limits at which PyMC's own NUTS warns. The ESS is for each chain.
LARGEST_RHAT, LEAST_ESS, MOST_AT_FULL_DEPTH = 1.01, 100, 0.05


def by_nuts(
    model: Any, arguments: SamplerArguments, names: Sequence[str], **shared: Any
) -> "xr.DataTree":
    """The posterior has `names` at least. `shared` are the arguments that every route takes."""
    options = arguments.options | shared | {"compute_convergence_checks": False}
    source = source_of(model)
    if is_bambi(model):
        # Bambi would take any name that ends in `_offset` for an offset, a predictor's too.
        tree = model.fit(omit_offsets=False, **options)
    else:
        names = list(dict.fromkeys([*(variable.name for variable in model.free_RVs), *names]))
        if len(names) < len(source.names):
            options["var_names"] = names
        tree = pm.sample(model=model, **options)
    if arguments.log_likelihood:  # Bambi's own fails on a censored or weighted response
        model, posterior = source.model, tree["posterior"]
        terms = log_likelihood_of(model)(source.free_draws(posterior))
        shape = (posterior.sizes["chain"], posterior.sizes["draw"])
        tree["log_likelihood"] = dataset_of(model.named_vars_to_dims, model.coords, terms, shape)
    return tree


def diagnose(tree: "xr.DataTree", free: Sequence[str], reason: str, warns: bool) -> None:
    """Gives the posterior the attributes of a fit's draws, which here promise nothing."""
    import arviz_stats

    posterior = tree["posterior"].to_dataset()
    draws = posterior[[name for name in free if name in posterior]]
    # An entry that never moves, such as the diagonal of a correlation matrix, has no figures.
    with np.errstate(all="ignore"):
        ess, _ = _extreme(arviz_stats.ess(draws), np.nanargmin)
        faults = list(_faults(tree.children.get("sample_stats", {}), draws, ess)) if warns else []
    tree["posterior"].attrs.update(
        method="nuts",
        trusted=0,
        reason=reason,
        trusted_variables=[],
        withheld=[],
        log_evidence=math.nan,
        evidence_trusted=0,
        effective_draws=ess,
    )
    if faults:
        warn(f"The draws of NUTS may be wrong. {' '.join(faults)}")


def _faults(stats: Any, draws: "xr.Dataset", ess: float) -> Iterator[str]:
    import arviz_stats
    import xarray as xr

    if "diverging" in stats and (count := int(stats["diverging"].sum())):
        yield f"There were divergences ({count:,}): raise `target_accept`, or reparameterise."
    for name in ("reached_max_treedepth", "maxdepth_reached"):
        if name in stats and (stats[name].mean("draw") > MOST_AT_FULL_DEPTH).any():
            yield "A chain often reached its largest tree depth: raise `max_treedepth`."
    chains = draws.sizes["chain"]
    # R-hat compares the halves of each chain, so one chain can be held against itself.
    compared = draws if chains > 1 else xr.concat([draws, draws], "chain")
    rhat, name = _extreme(arviz_stats.rhat(compared), np.nanargmax)
    if math.isnan(rhat):
        yield "R-hat cannot be computed, since the chains are too short or did not move."
    elif rhat > LARGEST_RHAT:
        yield f"R-hat is {rhat:.3g} for {name!r}: the chains have not converged."
    if ess < LEAST_ESS * chains:
        yield f"The effective sample size is only {ess:,.0f}: raise `draws`, or reparameterise."


def _extreme(figures: "xr.Dataset", pick: Any) -> tuple[float, str]:
    """The figure that `pick` finds among those of all entries, and the name of its variable."""
    values = np.concatenate([np.ravel(figure) for figure in figures.values()])
    names = np.repeat(list(map(str, figures)), [figure.size for figure in figures.values()])
    if np.isnan(values).all():
        return math.nan, ""
    return float(values[best := pick(values)]), str(names[best])
