"""The config: its keys, and how the defaults, a suite and a user's files combine."""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from bayesbench.bench.catalogue import SUITES
from bayesbench.bench.config_file import read_config_file
from bayesbench.bench.reference.settings import ReferenceSettings
from bayesbench.core.errors import BayesBenchError, unknown
from bayesbench.core.user_files import PACKAGE
from bayesbench.methods import is_file_name

MOST_SEEDS = 1000
# The wheel carries the Snakefile, workflow/ and config/ inside the package.
WORKFLOW_ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent

# A rule that needs more evaluations is skipped, with the reason.
LARGEST_RULE = 500_000


class Limits(BaseModel):
    """Past one of these, work is stopped and marked with the reason. Times are wall-clock."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, validate_default=True)

    method_seconds: PositiveFloat = Field(
        default=600, description="One setting, compilation included."
    )
    case_seconds: PositiveFloat = Field(default=900, description="Loading and checking one case.")
    reference_seconds: PositiveFloat = Field(default=7200, description="One gold standard.")
    memory_mb: PositiveInt = Field(default=4000, description="Resident memory of one job.")


class Config(BaseModel):
    """What a run benchmarks."""

    model_config = ConfigDict(extra="forbid")

    suite: str | None = Field(None, description="A built-in set of cases, such as quick.")
    cases: list[str | dict[str, JsonValue]] = Field(
        [], description="Built-in names, model files, and families with their sizes."
    )
    methods: dict[str, JsonValue] = Field(
        {}, description="Each method's name or file, with its ladder of settings."
    )
    max_evaluations: PositiveInt | None = Field(
        None, description="Given to each method that has this option, unless a setting has its own."
    )
    seeds: int | None = Field(
        None,
        ge=1,
        le=MOST_SEEDS,
        description="Each method that takes a seed runs this many times, with seeds from 0.",
    )
    reference: ReferenceSettings = ReferenceSettings()
    limits: Limits = Limits()
    posteriordb: str | None = Field(None, description="The root of a clone of posteriordb.")
    out: str | None = Field(None, description="The results folder.")

    def limit_for(self, options: Collection[str]) -> int | None:
        """By default a method with a tolerance has the same budget as in the library."""
        given = "max_evaluations" in self.model_fields_set
        return self.max_evaluations if given or "tolerance" in options else LARGEST_RULE


_SECTIONS: dict[str, type[BaseModel]] = {"reference": ReferenceSettings, "limits": Limits}


def load_config(files: Sequence[Path] = (), overrides: Mapping[str, Any] | None = None) -> Config:
    """The defaults, then the suite's file, then `files`, then `overrides`.

    A later key replaces an earlier one, so that no default method leaks into a shorter list.
    Only `reference` and `limits` are merged, key by key.
    """
    layers = [_layer_of(file) for file in files]
    layers.append(_layer(overrides or {}, Path.cwd(), "the command line"))
    chosen = _merged(layers)
    defaults = _layer_of(WORKFLOW_ROOT / "config" / "config.yaml")
    if chosen.get("cases") and not chosen.get("suite"):
        return Config(**_merged([defaults, chosen, {"suite": None}]))
    suite = match("suite", chosen.get("suite") or defaults["suite"], SUITES)
    of_suite = _layer_of(WORKFLOW_ROOT / "config" / f"{suite}.yaml")
    return Config(**_merged([defaults, of_suite, chosen, {"suite": suite}]))


def default_out(files: Sequence[Path], given: Mapping[str, Any]) -> Path:
    name = "custom" if given.get("cases") else str(given.get("suite") or SUITES[0]).casefold()
    return Path(str(given.get("out") or f"results/{files[-1].stem if files else name}"))


def possible_outs(files: Sequence[Path], given: Mapping[str, Any]) -> list[Path]:
    """Where a run meant to write, even if its config cannot be read or has misspelt `out`."""
    entries = [(file, *entry) for file in files for entry in _entries(file)]
    stated = [
        Path(_absolute(str(value), file.absolute().parent))
        for file, key, value in entries
        if value and get_close_matches(str(key).casefold(), ["out"])
    ]
    return stated if stated and not given.get("out") else [default_out(files, given)]


def _entries(file: Path) -> Iterable[tuple[Any, Any]]:
    with suppress(BayesBenchError):
        return read_config_file(file).items()
    text = file.read_text("utf-8", "replace") if file.is_file() else ""
    return re.findall(r"""(\w+)["']?[ \t]*:[ \t]*["']?([^\n]+?)["']?\s*(?:$|[,}]| #)""", text, re.M)


def match(kind: str, name: object, known: Iterable[str]) -> str:
    """The one of `known` that `name` stands for, in any letter case."""
    by_folded = {choice.casefold(): choice for choice in known}
    if (folded := str(name).strip().casefold()) not in by_folded:
        raise unknown(kind, str(name), by_folded.values())
    return by_folded[folded]


def with_folder(name: str, folder: Path) -> str:
    """A file's absolute path. Any other name stays as it is."""
    return _absolute(name, folder) if is_file_name(name) else name


def _absolute(path: str, folder: Path) -> str:
    try:
        return str(
            (folder / (Path(path).expanduser() if path.startswith("~/") else path)).resolve()
        )
    except ValueError as error:  # a null, or a letter that the locale's encoding lacks
        raise BayesBenchError(f"{path!a} cannot be a path here: {error}.") from None


def _merged(layers: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            merged[key] = {**merged.get(key, {}), **value} if key in _SECTIONS else value
    return merged


def _layer_of(file: Path) -> dict[str, Any]:
    return _layer(read_config_file(file), file.absolute().parent, str(file))


def _layer(content: Mapping[str, Any], folder: Path, origin: str) -> dict[str, Any]:
    """Validated keys, with their paths made absolute."""
    try:
        layer = _tidied(content)
        Config(**layer)
    except BayesBenchError as error:
        raise BayesBenchError(f"In {origin}: {error}") from None
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(str(part) for part in problem["loc"][:2])
        raise BayesBenchError(
            f"In {origin}: {key} is {problem['input']!r}. {problem['msg']}."
        ) from None
    for key in {"out", "posteriordb"} & set(layer):
        layer[key] = _absolute(layer[key], folder)
    if "cases" in layer:
        layer["cases"] = [
            with_folder(c, folder) if isinstance(c, str) else c for c in layer["cases"]
        ]
    if "methods" in layer:
        layer["methods"] = {
            with_folder(m, folder): ladder for m, ladder in layer["methods"].items()
        }
    return layer


def _tidied(content: Mapping[str, Any]) -> dict[str, Any]:
    layer = {match("config key", key, Config.model_fields): v for key, v in content.items()}
    for key in ("cases", "methods"):
        if isinstance(layer.get(key), str):
            layer[key] = [layer[key]]
    if isinstance(layer.get("methods"), list):
        layer["methods"] = _methods_by_name(layer["methods"])
    if "methods" in layer and not layer["methods"]:
        raise BayesBenchError("`methods` is empty. Name a method, or leave the key out.")
    if "cases" in layer and not layer["cases"] and not layer.get("suite"):
        raise BayesBenchError("`cases` is empty. Name a case or a suite.")
    for name, section in _SECTIONS.items():
        if isinstance(layer.get(name), dict):
            layer[name] = {
                match(f"key of `{name}`", key, section.model_fields): (
                    value.casefold() if isinstance(value, str) else value
                )
                for key, value in layer[name].items()
            }
    return {key: value for key, value in layer.items() if value is not None}


def _methods_by_name(entries: list[Any]) -> dict[str, Any]:
    methods: dict[str, Any] = {}
    for entry in entries:
        for name, ladder in entry.items() if isinstance(entry, dict) else [(str(entry), None)]:
            if methods.setdefault(name, ladder) != ladder:
                raise BayesBenchError(f"The method {name!r} is given twice.")
    return methods


if __name__ == "__main__":
    schema = json.dumps(Config.model_json_schema(), indent=2)
    (WORKFLOW_ROOT / "workflow/schemas/config.schema.json").write_text(schema + "\n")
