"""clineval rebalancing."""

from pathlib import Path
from typing import Any

import click

from clineval.cli.flags import SectionedCommand, option_flags
from clineval.options import Options
from clineval.typed_options import given_options

_SUITED_OPTIONS = {
    *(
        "truth",
        "case",
        "patient",
        "ignore",
        "sheet",
        "encoding",
        "separator",
        "classes",
        "unknown",
        "by",
        "target_mix",
    ),
    *("training_mix", "recalibrate", "costs", "thresholds", "design", "interval", "level", "replicates"),
    *("seed", "metrics", "template", "style", "formats", "title", "paper", "min_patients", "publish"),
}


@click.command(cls=SectionedCommand)
@click.argument("table", metavar="FEATURES", type=click.Path(path_type=Path))
@click.option("-o", "--output", metavar="DIR", help="Write the report here, rather than print the text.")
@click.option(
    "--estimator",
    type=click.Choice(["logistic", "forest"]),
    default="logistic",
    show_default=True,
    help="Ridge logistic regression on standardised features, or a random forest.",
)
@click.option("--feature", multiple=True, metavar="COLUMN", help="Use these columns alone.  [repeatable]")
@click.option("--folds", default=5, show_default=True, metavar="N", help="Folds of the cross-validation.")
@click.option("--beta", default=0.999, show_default=True, metavar="NUMBER", help="The b of effective_number.")
@option_flags
def rebalancing(
    table: Path, output: str | None, estimator: str, folds: int, beta: float, **params: Any
) -> None:
    """What each imbalance correction does to a model.

    FEATURES is a table with one row for each case. Every column is a feature, except the diagnosis and
    the identifiers and those in --ignore. The output lists the columns that it used.

    \b
    Examples:
      clineval rebalancing stains.csv --truth diagnosis
      clineval rebalancing stains.xlsx --truth diagnosis --patient mrn \\
          --ignore site --estimator forest -o rebalancing
    """
    from clineval.api.result import Result
    from clineval.rebalancing.compare import compare
    from clineval.rebalancing.features import read_features, ready_made

    options = given_options(params)
    features, notes = read_features(table, options, params["feature"])
    result = Result(*compare(ready_made(estimator), features, table, options, folds, beta, notes))
    if output is None:
        click.echo(result)
    else:
        result.report(output)
        click.echo("\n".join([*(note.with_advice for note in notes), f"The report is in {output}"]))


rebalancing.params = [
    flag for flag in rebalancing.params if flag.name not in Options.model_fields.keys() - _SUITED_OPTIONS
]
