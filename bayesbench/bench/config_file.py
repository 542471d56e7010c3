"""Reads a YAML config as people write it."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Any

import yaml

from bayesbench.core.errors import BayesBenchError


class _Loader(yaml.SafeLoader):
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
        content = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise BayesBenchError(f"Cannot read the config {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BayesBenchError(f"{path}{line}: {error.problem}.") from None
    except yaml.YAMLError:
        raise BayesBenchError(f"{path} is not plain text in UTF-8. Save it as UTF-8.") from None
    if not isinstance(content, dict | None):
        raise BayesBenchError(f"{path} should hold keys and values, such as `suite: quick`.")
    return content or {}
