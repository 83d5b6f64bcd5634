"""The options of decision curves and costs."""

from pathlib import Path

from pydantic import field_validator

from clineval.core.option_group import OptionGroup, PageStep, Topic, option


class UtilityOptions(OptionGroup):
    """The costs of errors, and the thresholds to tabulate."""

    topic = Topic.SETTINGS

    costs: Path | None = option(
        "Matrix file of the cost of each call (columns) for each truth (rows).", page=PageStep.FILES
    )
    thresholds: tuple[float, ...] = option(
        "Decision thresholds to tabulate.", (0.05, 0.1, 0.2, 0.5), shown_if=lambda study: study.has_scores
    )

    @field_validator("thresholds")
    @classmethod
    def _check_thresholds(cls, thresholds: tuple[float, ...]) -> tuple[float, ...]:
        if not all(0 < threshold < 1 for threshold in thresholds):
            raise ValueError("be above 0 and under 1")
        return tuple(sorted(set(thresholds)))
