"""The arguments that every fit takes, checked and kept apart from the method's own options."""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, NonNegativeInt, ValidationError

from bayesbench.core.errors import BayesBenchError
from bayesbench.methods import Method


class Unset(Enum):
    """Not None, which may be a value that a method's own option takes."""

    UNSET = "default"

    def __repr__(self) -> str:
        return self.value


UNSET = Unset.UNSET


def _listed(names: Any) -> Any:
    return [names] if isinstance(names, str) else names


def _starts(initvals: Any) -> Any:
    return [initvals] if initvals is None or isinstance(initvals, Mapping) else initvals


class Request(BaseModel):
    seed: NonNegativeInt = 0
    variables: Annotated[
        Annotated[list[str], Field(min_length=1)] | None, BeforeValidator(_listed)
    ] = None
    initvals: Annotated[list[Mapping[Any, Any] | None], BeforeValidator(_starts)] = []
    max_seconds: Annotated[float, Field(gt=0)] | None = None
    progress: bool | Callable[[str], Any] | None = None


def read_request(method: Method, arguments: Mapping[str, Any]) -> tuple[Request, dict[str, Any]]:
    """The request, and the method's checked options with any argument that it declares."""
    options = {name: value for name, value in arguments.items() if value is not UNSET}
    ours = [name for name in options if name in Request.model_fields and name not in method.options]
    given = {name: options.pop(name) for name in ours}
    checked = method.validate(options)
    # A method's own seed also seeds its search and its checks.
    if isinstance(seed := checked.get("seed"), int) and seed >= 0:
        given["seed"] = seed
    try:
        return Request(**given), checked
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        raise BayesBenchError(
            f"`approximate` got {name}={given[name]!r}. {problem['msg']}."
        ) from None
