"""The option of the prior correction. `recalibrate` is among the choices."""

from typing import Any, Literal

from pydantic import field_validator

from clineval.core.option_group import OptionGroup, Publish, Topic, check_shares, option


class RecalibrationOptions(OptionGroup):
    """The class mix in training."""

    topic = Topic.SETTINGS

    training_mix: Literal["balanced"] | dict[str, float] | None = option(
        "CLASS=SHARE where the model was trained, or balanced. Adds the prior correction.",
        publish=Publish.CLASS_KEYS,
        shown_if=lambda study: study.has_scores,
        metavar="CLASS=SHARE",
    )

    @field_validator("training_mix")
    @classmethod
    def _check_training_mix(cls, mix: Any) -> Any:
        return check_shares(mix)
