"""The option that gives the class mix where the model will be used."""

from typing import Any

from pydantic import field_validator

from clineval.core.option_group import OptionGroup, Publish, Topic, check_shares, option


class TargetMixOptions(OptionGroup):
    """The class shares to reweight to, or the cohort from which to take them."""

    topic = Topic.SETTINGS

    target_mix: str | dict[str, float] | None = option(
        "CLASS=SHARE where the model will be used, or the name of a cohort.",
        publish=Publish.CLASS_KEYS,
        metavar="CLASS=SHARE",
    )

    @field_validator("target_mix")
    @classmethod
    def _check_target_mix(cls, mix: Any) -> Any:
        return check_shares(mix)
