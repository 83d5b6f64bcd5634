"""The options that describe who was studied."""

from pydantic import NonNegativeInt

from clineval.core.option_group import Names, OptionGroup, PageStep, Publish, Topic, option


class ParticipantOptions(OptionGroup):
    """What the flow diagram and the table of characteristics add to the file."""

    topic = Topic.SETTINGS

    excluded: dict[str, NonNegativeInt] = option(
        "REASON=COUNT: cases that were left out before the file was made, for the flow diagram.",
        {},
        publish=Publish.PROSE,
        is_layout=True,
        title="Reasons for exclusion",
    )
    characteristics: tuple[str, ...] = option(
        "Further columns for the table of characteristics.",
        (),
        names=Names.MEASUREMENT,
        page=PageStep.COLUMNS,
    )
