"""The options that divide the cases into cohorts and subgroups."""

from clineval.core.option_group import Names, OptionGroup, PageStep, Topic, option


class GroupOptions(OptionGroup):
    """The columns of cohorts and subgroups."""

    topic = Topic.SETTINGS

    cohort: str | None = option(
        "Column of separate cohorts, which are never pooled.", names=Names.FACTOR, page=PageStep.COLUMNS
    )
    by: tuple[str, ...] = option(
        "Columns of subgroups; a number takes cut points, as in age:50,70.",
        (),
        names=Names.FACTOR,
        page=PageStep.COLUMNS,
    )
