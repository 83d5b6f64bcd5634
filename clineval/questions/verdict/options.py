"""The options of the verdict."""

import re
from pathlib import Path

from pydantic import field_validator

from clineval.core.option_group import OptionGroup, PageStep, Publish, Topic, option
from clineval.results.doubts import Doubt


class VerdictOptions(OptionGroup):
    """The pass marks, the doubts that are accepted, and an earlier review."""

    topic = Topic.REPORT

    pass_marks: dict[str, float] = option(
        'Judged on the interval: accuracy=0.9, sensitivity:Lung=0.8 or "accuracy vs readers=-0.05".',
        {},
        publish=Publish.METRIC_KEYS,
    )
    require_pass: bool = option("Exit with a failure unless the verdict is go.", False)
    accept: tuple[str, ...] = option(
        "Doubts that you have checked, by the names that the verdict gives. The report prints each.",
        (),
        publish=Publish.OUR_NAMES,
        shown_if=lambda study: study.has_any("pass_marks", "template"),
    )
    earlier: Path | None = option(
        "An earlier output folder. The internal review says what has changed.",
        page=PageStep.FILES,
        metavar="DIR",
    )

    @field_validator("accept")
    @classmethod
    def _check_accept(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        """Return the doubts' keys, whatever their case and separators. Refuse any that cannot be accepted."""
        from clineval.results.wording import DEFAULT_NOUNS  # here, since that module imports the options

        keys = tuple(dict.fromkeys(re.sub("[- ]", "_", name.strip().lower()) for name in names))
        for doubt in Doubt:
            if doubt.key in keys and not doubt.assurance:
                remedy = DEFAULT_NOUNS.fill(doubt.remedy)
                raise ValueError(f"not name {doubt.key}, which is a fact in the data. {remedy}")
        known = [doubt.key for doubt in Doubt if doubt.assurance]
        if not set(keys) <= set(known):
            raise ValueError(f"be among {', '.join(known)}")
        return keys
