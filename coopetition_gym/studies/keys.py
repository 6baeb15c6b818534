"""The keys of a study file."""

from typing import Annotated, Any, Literal

import pydantic

from coopetition_gym.files.storage import FORMAT_VERSION
from coopgym_core import Count, Keywords, keyword

RewardType = Literal["private", "integrated", "cooperative"]


def _listed(value: Any) -> Any:
    return value if value is None or isinstance(value, list) else [value]


Listed = pydantic.BeforeValidator(_listed)
Several = Annotated[list[Any], Listed, pydantic.Field(min_length=1)]
Names = Annotated[list[str], Listed]
RewardTypes = Annotated[list[RewardType], Listed, pydantic.Field(min_length=1)]


class Learner(Keywords):
    name: str | None = keyword("Its label in the report. By default, the trainer and the algorithm.")
    trainer: str = "cleanrl"
    algo: str | None = None
    options: dict[str, Any] = {}
    partners: Any = keyword("The partners that it trains beside.")
    steps: pydantic.NonNegativeInt | None = None
    agent_steps: pydantic.NonNegativeInt | None = keyword("Steps times agents, so that large games cost the same.")
    environments: Names | None = keyword("Only these of the study's environments.")
    reward_types: RewardTypes | None = keyword("Only these of its reward types.")


class Study(Keywords):
    format_version: Annotated[int, pydantic.Field(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    name: str | None = None
    environments: Annotated[Names, pydantic.Field(min_length=1)]
    parameters: dict[str, Several] = keyword("The values to try for each keyword, in every combination.", {})
    reward_types: RewardTypes | None = None
    seeds: Annotated[list[Annotated[int, pydantic.Field(ge=0, lt=2**32)]], Listed, pydantic.Field(min_length=1)] = [0]
    trainers: Annotated[list[Any], Listed] = []
    policies: Names = []
    held_out: Names = keyword("Partners that every policy is also scored beside.", [])
    cpus_per_run: Count = 1
