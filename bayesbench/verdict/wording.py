"""What each check's doubt says, and advice that this user has not yet followed."""

from dataclasses import dataclass

from bayesbench.core.findings import Check, Question

_MOMENT = "Its sd may not exist: give it a lighter-tailed prior, or leave it out with `variables=`."
_LEAVE_OUT = "If you do not need it, leave it out with `variables=`."
_MOVES = "{label} moves by {size} sd {how}."
_UNCERTAIN = "{label} is uncertain by {size} sd, {how}."
_IDENTIFY = "Order or constrain the variables that can swap roles, or use `pm.sample_smc`."

# The message, and what can be done about it whichever method was used.
WORDING = {
    Check.ORDER: (_MOVES, ""),
    Check.REWEIGHTING: (f"{_MOVES} The posterior is not close enough to Gaussian.", ""),
    Check.SCATTER: (_UNCERTAIN, ""),
    Check.FEW_POINTS: ("The weights leave only {how} effective points.", ""),
    Check.PARETO: ("A few points carry the weight (Pareto k is {size}).", ""),
    Check.DRAWS: (_UNCERTAIN, _LEAVE_OUT),
    Check.QUANTILES: ("The 5% or 95% quantile of {label} is uncertain by {size} sd.", _LEAVE_OUT),
    Check.MIXING: (
        "The chains disagree about {label} (R-hat is {how}).",
        "Look for a funnel or a ridge in it, and give the model another parametrisation there.",
    ),
    Check.EDGE: ("The mass at the edge of {how} is not negligible.", "Widen any `box` you gave."),
    Check.SPACING: ("The nodes are {size} sds apart at a mode.", ""),
    Check.EVIDENCE: ("The evidence is uncertain by {percent}.", ""),
    Check.MISFIT: ("The process misses {percent} of the integrand at points left out.", ""),
    Check.TAILS: ("{label} has a tail beyond the reach of the points.", _MOMENT),
    Check.FAR_POINTS: (
        "The sd of {label} rests on a few far points (Pareto k is {size}).",
        _MOMENT,
    ),
    Check.CROSS_CHECK: (
        "{label} moves by {size} sd when a wider set of points is weighed. A light mode, a "
        "plateau or a long tail holds some of its variance.",
        "",
    ),
    Check.WALL: (
        "The posterior has mass where its density cannot be computed, along {label}.",
        "Give that variable a prior that keeps it from extreme values.",
    ),
    Check.DIVERGENCES: (
        "{how} of the transitions diverged, even with short steps.",
        "The posterior has a funnel or a cliff. Give a hierarchy its other form, centred or not, "
        "or keep its scale from zero.",
    ),
    Check.SEARCH: ("There are several modes, and the search may have missed more.", _IDENTIFY),
    Check.OTHER_MODE: ("There is another mode, with about {how} of the mass.", _IDENTIFY),
    Check.OVERLAP: (
        "The modes overlap (by {percent} of the mass), so their masses cannot be added.",
        "",
    ),
    Check.INNER_MODE: (
        "The latent variables have more than one mode.",
        "Fix their signs or their order in the model, or use NUTS from dispersed starts.",
    ),
    Check.INNER_ERROR: (f"{_MOVES} The latent variables are far from Gaussian.", ""),
    Check.INNER_TAILS: ("{label} has a tail beyond the reach of the inner points.", _MOMENT),
    Check.SUPPLIED: (
        "The supplied results are not this model's: the log densities differ by {size}.",
        "Check the derivation.",
    ),
    Check.NO_ESTIMATE: ("The method gives no finite mean and sd of {label}.", _LEAVE_OUT),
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


@dataclass(frozen=True)
class Untried:
    """What is left to a user: the option that would raise the effort, if any, and `auto`."""

    effort: str = ""
    auto: bool = True
    # More time is then the one way to more effort.
    out_of_time: bool = False

    def advice(self, check: Check) -> str:
        remedy = WORDING[check][1]
        if self.out_of_time and check.question is Question.EFFORT:
            return ""
        if check in (Check.TOLERANCE, Check.TIME, Check.UNCHECKED):
            return remedy
        more = f"raise `{self.effort}`" if self.effort and check.question is Question.EFFORT else ""
        other = "try `auto`" if self.auto else "" if remedy else "use NUTS"
        steps = ", or ".join(filter(None, [more, other]))
        return " ".join(filter(None, [steps and f"{steps[0].upper()}{steps[1:]}.", remedy]))
