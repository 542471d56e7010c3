"""Reads a YAML config as people write it."""

import re
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from bayesbench.core.errors import BayesBenchError

MOST_BYTES, MOST_LEVELS, MOST_VALUES = 2**20, 32, 100_000
# What comes with text that was pasted, and is hard to see.
HINTS = {
    "\t": "The file has tabs; indent with spaces.",
    "\xa0": "The file has no-break spaces; replace them with plain ones.",
    "```": "The file has a Markdown fence; remove it.",
}


class _Loader(yaml.SafeLoader):
    def __init__(self, text: bytes) -> None:
        super().__init__(text)
        self._level = self._values = 0
        # Of each finished node: the levels and the values in it, with its aliases written out.
        self._extents: dict[yaml.Node, tuple[int, int]] = {}

    def fetch_flow_collection_start(self, token: Any) -> None:
        # The scanner reads ahead of the composer, at a cost that grows with each open bracket.
        self._require(self.flow_level + 1, 0)
        super().fetch_flow_collection_start(token)

    def compose_node(self, parent: Any, index: Any) -> Any:
        """A few aliases of aliases can stand for billions of values."""
        self._level += 1
        self._require(self._level, self._values)
        is_alias, before = self.check_event(yaml.AliasEvent), self._values
        node: Any = super().compose_node(parent, index)
        self._level -= 1
        if is_alias:
            # A node that is not finished yet holds itself, and has no end.
            self._values += self._extents.setdefault(node, (MOST_LEVELS + 1, 0))[1]
        else:
            inner = [] if node.id == "scalar" else node.value
            inner = chain.from_iterable(inner) if node.id == "mapping" else inner
            self._values += 1
            levels = 1 + max((self._extents[part][0] for part in inner), default=0)
            self._extents[node] = levels, self._values - before
        self._require(self._level + self._extents[node][0], self._values)
        return node

    def _require(self, levels: int, values: int) -> None:
        if levels > MOST_LEVELS:
            problem = f"it is nested too deeply; the limit is {MOST_LEVELS} levels"
        elif values > MOST_VALUES:
            problem = f"it has too many values, aliases included; the limit is {MOST_VALUES:,}"
        else:
            return
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # PyYAML would keep the last of two equal keys, and drop the first without a word.
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value).casefold()) in seen:
                problem = f"{key.value!r} is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)

    def construct_exponent(self, node: yaml.ScalarNode) -> int | float:
        number = Decimal(node.value)
        return int(number) if number == number.to_integral_value() else float(number)

    def construct_padded(self, node: yaml.ScalarNode) -> int:
        """YAML 1.1 reads 010 as eight."""
        return int(node.value) if node.value.isdigit() else self.construct_yaml_int(node)


# YAML 1.1 reads 1e4 as text.
_Loader.add_implicit_resolver(
    "!exponent", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d{1,3}$"), list("-+.0123456789")
)
_Loader.add_constructor("!exponent", _Loader.construct_exponent)
_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_padded)


def read_config_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            text = file.read(MOST_BYTES + 1)
        if len(text) > MOST_BYTES:
            raise BayesBenchError(f"{path} is too large for a config; the limit is 1 MB.")
        content = yaml.load(text, _Loader)
    except OSError as error:
        raise BayesBenchError(f"Cannot read the config {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hints = "".join(f" {hint}" for sign, hint in HINTS.items() if sign.encode() in text)
        raise BayesBenchError(f"{path}{line}: {error.problem}.{hints}") from None
    except ValueError as error:  # such as a date that does not exist
        raise BayesBenchError(f"{path} has a value that cannot be read: {error}.") from None
    except yaml.YAMLError:
        raise BayesBenchError(f"{path} is not plain text in UTF-8. Save it as UTF-8.") from None
    if not isinstance(content, dict | None):
        raise BayesBenchError(f"{path} should hold keys and values, such as `suite: quick`.")
    return content or {}
