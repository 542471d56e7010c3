"""How a gold standard is sampled."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bayesbench.core.errors import BayesBenchError, ModelError, unknown

FULL_ESS = 10_000


class ReferenceSettings(BaseModel):
    """The config's `reference:` section. A case's REFERENCE overrides it."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    sampler: Literal["nuts", "smc", "stan", "none"] = "nuts"
    chains: int = Field(default=8, ge=2)
    draws: int = Field(default=4000, ge=20, description="For each chain, at the first attempt.")
    tune: int = Field(default=500, ge=20)
    target_accept: float = Field(default=0.8, gt=0, lt=1)
    ess: float = Field(default=FULL_ESS, gt=0, description="The bulk and tail ESS to reach.")
    budget_seconds: float = Field(default=90, gt=0, description="CPU time, compilation apart.")
    seed: int = Field(default=1, ge=0)
    posteriordb: Literal["stan", "both", "checked"] = Field(
        default="stan",
        description="`both` samples as well, and compares. `checked` keeps Stan's draws only if "
        "they agree.",
    )
    reason: str = Field(default="", description="Why the sampler is `none`.")

    def overridden(self, changes: Mapping[str, Any]) -> "ReferenceSettings":
        """These settings with a case's REFERENCE laid over them."""
        if not isinstance(changes, Mapping):
            raise ModelError(f"REFERENCE should be a dict, and is {type(changes).__name__}.")
        try:
            for key in changes:
                if key not in ReferenceSettings.model_fields:
                    raise unknown("key of REFERENCE", str(key), ReferenceSettings.model_fields)
            return ReferenceSettings.model_validate({**self.model_dump(), **changes})
        except BayesBenchError as error:
            raise ModelError(str(error)) from None
        except ValidationError as error:
            first = error.errors()[0]
            raise ModelError(
                f"REFERENCE has {first['loc'][0]}={first['input']!r}. {first['msg']}."
            ) from None
