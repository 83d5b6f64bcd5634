"""The options of a study in which doctors chose the cases that got a diagnosis."""

from clineval.core.option_group import Names, OptionGroup, PageStep, Publish, Topic, option


class ReferralOptions(OptionGroup):
    """Who referred each case, and for what."""

    topic = Topic.SETTINGS

    referred_by: str | None = option(
        "Column of who decided whether a case got its reference diagnosis.",
        names=Names.COLUMN,
        page=PageStep.COLUMNS,
    )
    referred_for: tuple[str, ...] = option(
        "The classes that a referral is meant to find, taken as one.",
        (),
        publish=Publish.CLASS_NAMES,
        shown_if=lambda study: study.has_any("referred_by"),
        metavar="LABEL",
    )
