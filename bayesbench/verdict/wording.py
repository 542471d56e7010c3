"""For each check, what its doubt says and what to try next."""

from bayesbench.core.findings import Check

_NUTS = "If that fails too, use NUTS."
_MORE_POINTS = "Raise `points`, or try `auto`; for a hierarchical model, `nested`."
# The draws have limits of their own, which a larger budget does not lift.
_MORE_DRAWS = f"raise `max_evaluations` if the fit used most of them. {_NUTS}"
_MOMENT = (
    "Its sd may not exist: give it a lighter-tailed prior, or leave it out with `variables=`. "
    "Otherwise try `auto`, or NUTS."
)

WORDING = {
    Check.SEARCH: (
        "There are several modes, and the search may have missed more.",
        "Order or constrain the variables that can swap roles, or use `pm.sample_smc`.",
    ),
    Check.OTHER_MODE: (
        "There is another mode, with about {how} of the mass.",
        "Try `auto` or `importance`, which use every mode.",
    ),
    Check.TAILS: ("{label} has a tail beyond the reach of the points.", _MOMENT),
    Check.WALL: (
        "The posterior has mass where its density cannot be computed, along {label}.",
        "Give that variable a prior that keeps it from extreme values, or use NUTS.",
    ),
    Check.CROSS_CHECK: (
        "{label} moves by {size} sd when a wider set of points is weighed.",
        "A light mode, a plateau or a long tail holds some of its variance. Try `auto`, with a "
        f"larger `max_evaluations`. {_NUTS}",
    ),
    Check.ORDER: ("{label} moves by {size} sd {how}.", "Raise the effort, or try `auto`."),
    Check.REWEIGHTING: (
        "{label} moves by {size} sd {how}.",
        "The posterior is not close enough to Gaussian. Try `auto`.",
    ),
    Check.OVERLAP: (
        "The modes overlap (by {percent} of the mass), so their masses cannot be added.",
        "Try `importance`.",
    ),
    Check.EDGE: (
        "The mass at the edge of {how} is not negligible.",
        "Raise `nodes`, widen any `box` that you gave, or try `auto`.",
    ),
    Check.SPACING: ("The nodes are {size} sds apart at a mode.", "Raise `nodes`, or try `auto`."),
    Check.PARETO: ("A few points carry the weight (Pareto k is {size}).", _MORE_POINTS),
    Check.FEW_POINTS: ("The weights leave only {how} effective points.", f"{_MORE_POINTS} {_NUTS}"),
    Check.SCATTER: ("{label} is uncertain by {size} sd, {how}.", f"{_MORE_POINTS} {_NUTS}"),
    Check.FAR_POINTS: (
        "The sd of {label} rests on a few far points (Pareto k is {size}).",
        _MOMENT,
    ),
    Check.EVIDENCE: ("The evidence is uncertain by {percent}.", "Raise `points`, or try `auto`."),
    Check.MISFIT: (
        "The process misses {percent} of the integrand at points left out.",
        "Raise `points`, or try `auto`.",
    ),
    Check.SUPPLIED: (
        "The supplied results are not this model's: the log densities differ by {size}.",
        "Check the derivation, or try `nested`, which needs none.",
    ),
    Check.INNER_ERROR: (
        "{label} moves by {size} sd {how}.",
        "The latent variables are far from Gaussian given the others. Raise `inner_nodes` or "
        f"`max_evaluations`, or name others with `latent=`. {_NUTS}",
    ),
    Check.INNER_MODE: (
        "The latent variables have more than one mode.",
        "Fix their signs or their order in the model, or use NUTS from dispersed starts.",
    ),
    Check.INNER_TAILS: ("{label} has a tail beyond the reach of the inner points.", _MOMENT),
    Check.DRAWS: (
        "{label} is uncertain by {size} sd, {how}.",
        f"Leave it out with `variables=`, or {_MORE_DRAWS}",
    ),
    Check.QUANTILES: (
        "The 5% or 95% quantile of {label} is uncertain by {size} sd.",
        f"Leave a variable with a long tail out with `variables=`, or {_MORE_DRAWS}",
    ),
    Check.NO_ESTIMATE: (
        "The method gives no finite mean and sd of {label}.",
        "Try `auto`, or leave it out with `variables=`.",
    ),
    Check.TOLERANCE: (
        "The budget ran out with an estimated error of {size} sd, above {how}.",
        "Raise `max_evaluations` or `tolerance`.",
    ),
    Check.TIME: (
        "The {how} seconds ran out, and this is the best answer so far.",
        "Raise `max_seconds`. A second call on the same model has nothing to compile.",
    ),
    Check.UNCHECKED: ("These checks did not run: {how}.", "Compare it with NUTS, by `bb.compare`."),
}
