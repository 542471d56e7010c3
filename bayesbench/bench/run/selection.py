"""The cases and methods that a config and the command line name."""

from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from bayesbench.bench import catalogue
from bayesbench.bench.case import CaseSpec
from bayesbench.bench.config import Config, match, with_folder
from bayesbench.bench.run.ladders import natural
from bayesbench.core.errors import BayesBenchError
from bayesbench.methods import built_in_methods, is_file_name

# The estimates table has rows under these names.
RESERVED = ("reference", "exact")


def narrowed(config: Config, cases: Sequence[str], methods: Sequence[str], suite: bool) -> Config:
    """The config with the command line's choices in place of its own, but with its ladders.

    `suite` says that the command line named a suite, to which its cases are then added.
    """
    changes: dict[str, Any] = {}
    if cases or suite:
        own = {spec.name.casefold(): entry for entry, spec in _entries(config)} if cases else {}
        chosen = [own.get(case.casefold()) or with_folder(case, Path.cwd()) for case in cases]
        changes |= {"cases": chosen, "suite": config.suite if suite else None}
    if methods:
        known = {_stem(source).casefold(): source for source in config.methods}
        sources = [known.get(name.casefold()) or with_folder(name, Path.cwd()) for name in methods]
        ladders = {source.casefold(): ladder for source, ladder in config.methods.items()}
        changes["methods"] = {source: ladders.get(source.casefold()) for source in sources}
    return config.model_copy(update=changes)


def with_required(config: Config, required: Sequence[str]) -> tuple[Config, set[str]]:
    """The config with any of these methods that it lacks, and their names in lower case."""
    own = {_stem(source).casefold() for source in config.methods}
    absent = [name for name in required if is_file_name(name) or name.casefold() not in own]
    added = dict.fromkeys(with_folder(name, Path.cwd()) for name in absent)
    names = {_stem(name).casefold() for name in required}
    return config.model_copy(update={"methods": added | config.methods}), names


def chosen_cases(config: Config) -> list[CaseSpec]:
    """In the order of their names, so that the config's order does not matter."""
    built_in = catalogue.built_in_cases(config.posteriordb)
    names = catalogue.suite(config.suite, config.posteriordb) if config.suite else []
    specs = [built_in[name] for name in names]
    by_name: dict[str, CaseSpec] = {}
    for spec in [*specs, *(spec for _, spec in _entries(config))]:
        if (first := by_name.setdefault(spec.name.casefold(), spec)) != spec:
            raise BayesBenchError(
                f"Two cases would be named {spec.name!r}: {first.path} and {spec.path}. "
                "A case is named after its file, so rename one of them."
            )
    return sorted(by_name.values(), key=lambda spec: natural(spec.name))


def chosen_methods(config: Config) -> dict[str, Any]:
    """The ladder of each method, by what `find_method` takes."""
    by_name: dict[str, str] = {}
    for source, ladder in config.methods.items():
        name = _stem(source).casefold()
        if is_file_name(source) and name in (*built_in_methods(), *RESERVED):
            raise BayesBenchError(
                f"The name {name!r} is taken. A method is named after its file, so rename {source}."
            )
        first = by_name.setdefault(name, source)
        is_file = is_file_name(first) or is_file_name(source)
        if first != source and (is_file or config.methods[first] != ladder):
            raise BayesBenchError(f"Two methods would be named {name!r}: {first} and {source}.")
    return {source: config.methods[source] for _, source in sorted(by_name.items())}


def _stem(source: str) -> str:
    return Path(source).stem if is_file_name(source) else source


def _entries(config: Config) -> list[tuple[Any, CaseSpec]]:
    """Each case that the config lists, with an entry that names it alone."""
    pairs: list[tuple[Any, CaseSpec]] = []
    built_in = catalogue.built_in_cases(config.posteriordb)
    for entry in config.cases:
        if isinstance(entry, str):
            pairs.append((entry, _named(entry, built_in)))
        else:
            pairs += _members(entry)
    return pairs


def _named(name: str, built_in: Mapping[str, CaseSpec]) -> CaseSpec:
    if not is_file_name(name):
        name = match("case", name, [*built_in, *catalogue.families()])
        return built_in.get(name) or catalogue.family_case(name)
    if not Path(name).is_file():
        raise BayesBenchError(f"There is no model file {name}.")
    return CaseSpec(Path(name).stem, Path(name))


def _members(entry: Mapping[str, Any]) -> list[tuple[Any, CaseSpec]]:
    given = {key.casefold(): value for key, value in entry.items()}
    if "family" not in given:
        raise BayesBenchError(
            f"The case {dict(entry)} names no family. Write it like "
            "{family: NAME, rows: [100, 1000]}; `bayesbench list` shows the families."
        )
    family = match("family", given.pop("family"), catalogue.families())
    ladders = [sizes if isinstance(sizes, list) and sizes else [sizes] for sizes in given.values()]
    members = [dict(zip(given, map(_whole, sizes), strict=True)) for sizes in product(*ladders)]
    return [({"family": family, **k}, catalogue.family_case(family, **k)) for k in members]


def _whole(size: Any) -> Any:
    return int(size) if isinstance(size, float) and size.is_integer() else size
