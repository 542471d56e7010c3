"""A method's ladder of settings, from the config's way of writing it."""

import re
from itertools import product
from typing import Any

from bayesbench.bench.config import match
from bayesbench.core.errors import BayesBenchError
from bayesbench.methods import Method

DEFAULT = "default"
MOST_SETTINGS = 1000


def natural(name: str) -> list[str | int]:
    """A sort key that puts nodes=9 before nodes=17."""
    return [int(p) if i % 2 else p for i, p in enumerate(re.split(r"([0-9]+)", name))]


def settings_of(method: Method, ladder: Any, limit: int | None) -> dict[str, dict[str, Any]]:
    """The options of each setting, by its name, in an order that the config's does not affect."""
    shared = {"max_evaluations": limit} if limit and "max_evaluations" in method.options else {}
    settings = {}
    for rung in ladder if isinstance(ladder, list) and ladder else [ladder or None]:
        for options in _combinations(method, rung):
            name = ",".join(f"{key}={_text(value)}" for key, value in sorted(options.items()))
            settings[name or DEFAULT] = {**shared, **options}
    return {name: settings[name] for name in sorted(settings, key=natural)}


def seeds_of(method: Method, count: int | None) -> tuple[int, ...]:
    """The seeds of a method's replicates. A method that draws no random numbers has none."""
    if not count or not method.seeded:
        return ()
    for seed in range(count) if "seed" in method.options else ():
        method.validate({"seed": seed})
    return tuple(range(count))


def _combinations(method: Method, rung: Any) -> list[dict[str, Any]]:
    if rung is None or str(rung).casefold() == DEFAULT:
        return [{}]
    if not isinstance(rung, dict):
        example = next(iter(method.options), "option")
        raise BayesBenchError(
            f"The ladder of `{method.name}` has {rung!r}, with no option's name. "
            f"Write it like {{{example}: [5, 9]}}."
        )
    choices, count = {}, 1
    for key, given in rung.items():
        option = match(f"option of `{method.name}`", key, method.options)
        values = given if isinstance(given, list) else [given]
        if not values:
            raise BayesBenchError(f"`{method.name}` has an empty list for {option}.")
        choices[option] = [_validated(method, option, value) for value in values]
        count *= len(values)
    if count > MOST_SETTINGS:
        raise BayesBenchError(
            f"`{method.name}` has {count:,} settings, and the limit is {MOST_SETTINGS:,}."
        )
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


def _validated(method: Method, option: str, value: Any) -> Any:
    """In one spelling, so that 5 and 5.0 name one setting."""
    try:
        checked = method.validate({option: value})[option]
    except BayesBenchError:
        if not isinstance(value, str) or value == value.casefold():
            raise
        return _validated(method, option, value.casefold())
    return checked if type(checked) in (bool, int, float, str) else value


def _text(value: Any) -> str:
    return f"[{' '.join(map(_text, value))}]" if isinstance(value, list) else str(value)
