"""Dimension reduction from conditional results that the case supplies.

With p(inner, outer | x) = p(inner | outer, x) p(outer | x), E[h] = E[E[h | outer, x] | x] and
Z = integral of p(x | outer) p(outer). The inner variables are in closed form, and the few outer
ones, which may be auxiliary, are integrated by a trapezoid rule that stretches into the tails.

`conditional` is a pm.Model of those factors (docs/conditional.md); without it the method declines.
`nodes` is the count on each outer axis: by default 49, 33, 21 and 15 for one to four axes, then 11.
The cost is nodes^(outer dimensions) times the number of scalars. The answer is trusted if the
factors multiply to the model's own density, and rougher rules give the same moments.
"""

from typing import Annotated, Any

from pydantic import Field, PositiveInt

from bayesbench.core.answer import Answer
from bayesbench.core.errors import BayesBenchError, NotApplicable
from bayesbench.core.findings import Form
from bayesbench.core.limits import MAX_EVALUATIONS
from bayesbench.model.target import Target
from bayesbench.supplied.checks import checked
from bayesbench.supplied.posterior import MixedPosterior
from bayesbench.supplied.stretched_trapezoid import outer_rule


def approximate(
    target: Target,
    *,
    conditional: Any = None,
    nodes: Annotated[int, Field(ge=5)] | None = None,
    max_evaluations: PositiveInt = MAX_EVALUATIONS,
) -> Answer:
    if conditional is None:
        raise NotApplicable(
            "No conditional results are supplied: define conditional() in the model file, or "
            "pass conditional=. `nested` needs none."
        )
    from bayesbench.model.views import on_own_scale
    from bayesbench.supplied.factorisation import Factorisation

    parts = Factorisation(target, conditional, "conditional")
    if parts.missing:
        raise BayesBenchError(
            f"The conditional results leave out {', '.join(map(repr, parts.missing))}. "
            "Give every free variable of the model a distribution, under the same name."
        )
    rule = outer_rule(parts.outer, nodes, parts.row_size(), max_evaluations)
    posterior = MixedPosterior(parts, rule, on_own_scale(target))
    answer = Answer(posterior, log_evidence=rule.log_evidence, forms=[Form.SUPPLIED])
    return checked(answer.noting(outer_dim=parts.outer.dim, inner=list(parts.inner)), posterior)
