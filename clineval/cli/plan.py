"""clineval plan."""

from collections.abc import Sequence
from typing import Any

import click

from clineval.cli.flags import SectionedCommand, option_flags
from clineval.errors import InputError
from clineval.options import Options
from clineval.typed_options import given_options

_PILOT_OPTIONS = {
    *("truth", "predicted", "probabilities", "scale", "case", "patient", "count", "matrix", "join", "sheet"),
    *("encoding", "where", "classes", "rename", "unknown", "rater", "models", "unit", "abstain"),
    *("min_confidence", "cohort", "level"),
    *("readers", "aided", "reads", "read_by", "condition", "reader_scores", "ranked", "margin"),
    *("primary_metric", "lead", "codes", "extract", "join_on", "run", "ordered"),
}


def _by_name(flag: str, key: str, texts: Sequence[str]) -> dict[str, str]:
    values = {}
    for text in texts:
        name, _, number = (part.strip() for part in text.rpartition("="))
        if not name:
            alone = "" if flag == "mix" else ", or be given once with one value for all"
            raise InputError(f'--{flag} must be {key}=NUMBER each time{alone}; got "{text}".', option=flag)
        if name in values:
            raise InputError(f'--{flag} names "{name}" twice. Keep one.', option=flag)
        values[name] = number
    return values


def _one_or_by_name(flag: str, key: str, texts: Sequence[str]) -> str | dict[str, str] | None:
    if len(texts) == 1 and "=" not in texts[0]:
        return texts[0]
    return _by_name(flag, key, texts) or None


@click.command(cls=SectionedCommand)
@click.argument("pilot", metavar="[INPUT]", required=False)
@click.option("--mix", multiple=True, metavar="CLASS=SHARE", help="A class's share, percentage or count.")
@click.option(
    "--sensitivity", multiple=True, metavar="[CLASS=]VALUE", help="The sensitivity that you expect."
)
@click.option("--auroc", multiple=True, metavar="[CLASS=]VALUE", help="The AUROC that you expect.")
@click.option(
    "--width",
    multiple=True,
    metavar="[METRIC=]VALUE",
    help="Wanted upper limit minus lower. Without this or --patients: balanced_accuracy=0.1, "
    "sensitivity=0.2, auroc=0.1 and oe_ratio=0.4.",
)
@click.option("--patients", type=int, metavar="N", help="Give the widths, or the power, that so many buy.")
@click.option("--power", metavar="VALUE", help="Plan a reader study with this power.  [default: 0.8]")
@click.option(
    "--difference",
    metavar="VALUE",
    help="The true difference from the readers that you expect.  [default: 0]",
)
@option_flags
def plan(pilot: str | None, **params: Any) -> None:
    """Patients and readers needed for a study.

    State the class mix and the performance that you expect, or take them from a pilot: INPUT is a table
    or a study file. What you state overrides the pilot. With --power, --margin or --difference, a pilot with
    readers gives the readers and patients that a reader study needs.

    \b
    Examples:
      clineval plan --mix stroke=0.05 --sensitivity 0.8 --auroc 0.85
      clineval plan --mix Colon=60 --mix Lung=30 --mix Ovary=10 \\
          --sensitivity 0.8 --width sensitivity=0.2 --patients 300
      clineval plan pilot.csv --truth diagnosis --predicted ai_call --width 0.15
      clineval plan study.toml --power 0.8 --margin 0.05 --primary-metric accuracy
    """
    from clineval import planning

    click.echo(
        planning.plan(
            pilot,
            mix=_by_name("mix", "CLASS", params["mix"]),
            sensitivity=_one_or_by_name("sensitivity", "CLASS", params["sensitivity"]),
            auroc=_one_or_by_name("auroc", "CLASS", params["auroc"]),
            width=_one_or_by_name("width", "METRIC", params["width"]),
            patients=params["patients"],
            power=params["power"],
            difference=params["difference"],
            **given_options(params),
        )
    )


plan.params = [flag for flag in plan.params if flag.name not in Options.model_fields.keys() - _PILOT_OPTIONS]
