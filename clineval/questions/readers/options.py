"""The options of a reader study. Those that name the readers and their calls are in `RaterOptions`."""

from pydantic import field_validator

from clineval.core.option_group import Names, OptionGroup, Topic, check_labels, option


class ReaderOptions(OptionGroup):
    """How the reads were made and recorded, and the margin of non-inferiority."""

    topic = Topic.READER_STUDIES

    condition: str | None = option(
        "Where each read has a row: the column that says whether it was aided.",
        names=Names.COLUMN,
        shown_if=lambda study: study.has_any("rater", "read_by", "reads"),
        title="Whether a read was aided",
    )
    aided_by: str | None = option(
        "Of several models, the one whose calls the aided readers saw.",
        shown_if=lambda study: study.aided_readers and len(study.models) > 1,
        metavar="MODEL",
    )
    reader_groups: str | dict[str, tuple[str, ...]] | None = option(
        "GROUP=READER, as in junior=Lee; or the column of each read's group.",
        names=Names.READ_COLUMN,
        shown_if=lambda study: study.readers,
        metavar="GROUP=READER|COLUMN",
        title="The reader's group",
    )
    reader_confidence: str | dict[str, str] | None = option(
        "Column of each read's confidence; a pattern, {reader}_confidence; or READER=COLUMN.",
        names=Names.READ_COLUMN,
        shown_if=lambda study: study.readers,
        title="A reader's confidence",
    )
    confidence_levels: tuple[str, ...] = option(
        "The readers' levels of confidence, the least sure first.",
        (),
        shown_if=lambda study: study.has_any("reader_confidence"),
        metavar="LABEL",
    )
    reading_time: str | dict[str, str] | None = option(
        "Column of each read's duration; a pattern, {reader}_seconds; or READER=COLUMN.",
        names=Names.READ_COLUMN,
        shown_if=lambda study: study.readers,
        title="Reading time",
    )
    reader_scores: str | dict[str, str] | None = option(
        "The readers' ratings or probabilities, written as probabilities is: CLASS={reader}_rating.",
        names=Names.READ_COLUMN,
        shown_if=lambda study: study.readers,
        metavar="COLUMNS",
        title="A reader's score",
    )
    margin: float | None = option(
        "Margin of non-inferiority in primary_metric, such as 0.05.",
        shown_if=lambda study: study.readers and study.models,
        gt=0,
        lt=1,
    )

    @field_validator("confidence_levels")
    @classmethod
    def _check_confidence_levels(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        return check_labels(labels)
