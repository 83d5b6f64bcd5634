"""The options that say what is chosen on a tuning cohort."""

from pathlib import Path

from pydantic import field_validator

from clineval.core.option_group import OptionGroup, PageStep, Publish, Topic, option


class ChoiceOptions(OptionGroup):
    """What to choose and where, or the lock that holds earlier choices."""

    topic = Topic.CHOICES

    tune_on: str | None = option(
        "The cohort in which every choice is made.",
        shown_if=lambda study: len(study.cohorts) > 1,
        metavar="COHORT",
    )
    select_by: str | None = option(
        "Metric by which the best of the models is chosen.",
        publish=Publish.OUR_NAMES,
        shown_if=lambda study: len(study.models) > 1,
    )
    recalibrate: bool = option(
        "Fit an intercept for each class and one temperature.", False, shown_if=lambda study: study.has_scores
    )
    aim: dict[str, float] = option(
        "What a choice must achieve: accuracy=0.95, specificity:*=0.99 or set_coverage=0.9.",
        {},
        publish=Publish.METRIC_KEYS,
        shown_if=lambda study: study.has_scores,
    )
    locked: Path | None = option(
        "The locked.toml of an earlier report, whose choices are applied as they are.", page=PageStep.FILES
    )

    @field_validator("aim")
    @classmethod
    def _check_aim(cls, aims: dict[str, float]) -> dict[str, float]:
        if not all(0 < aim < 1 for aim in aims.values()):
            raise ValueError("be above 0 and under 1, as in accuracy=0.95")
        return aims
