"""The option that lists published figures to check."""

from clineval.core.option_group import OptionGroup, Publish, Topic, option


class ClaimOptions(OptionGroup):
    """The claims."""

    topic = Topic.SETTINGS

    claims: dict[str, str] = option(
        "Published figures to check: sensitivity:stroke=0.84.", {}, publish=Publish.METRIC_KEYS
    )
