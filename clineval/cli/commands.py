"""The subcommands of clineval, except init. Each one's docstring is its --help.

A command imports NumPy, pandas and the rest only when it runs, so that --help is quick.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from clineval.cli.flags import SectionedCommand, add_all_flags, add_flags, input_argument
from clineval.core.data_files import DEMO_STUDY
from clineval.core.errors import InputError
from clineval.core.flags import parse_flags

if TYPE_CHECKING:
    from clineval.api.publish import Written
    from clineval.results.finished import FinishedResults

FAILED = 1  # the exit status for a failed claim, or for a required pass that was not reached

# The options that these commands take. The others take every option, or none.
_DEMO_OPTIONS = {"template", "style", "formats", "paper", "replicates", "seed"}
_PLAN_OPTIONS = {
    "truth",
    "predicted",
    "probabilities",
    "scale",
    "case",
    "patient",
    "count",
    "matrix",
    "join",
    "sheet",
    "encoding",
    "where",
    "classes",
    "rename",
    "unknown",
    "rater",
    "models",
    "unit",
    "abstain",
    "min_confidence",
    "cohort",
    "level",
    "readers",
    "aided",
    "reads",
    "read_by",
    "condition",
    "reader_scores",
    "ranked",
    "margin",
    "primary_metric",
    "lead",
    "codes",
    "extract",
    "join_on",
    "run",
    "ordered",
}
_REBALANCING_OPTIONS = {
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
    "training_mix",
    "recalibrate",
    "costs",
    "thresholds",
    "design",
    "interval",
    "level",
    "replicates",
    "seed",
    "metrics",
    "template",
    "style",
    "formats",
    "title",
    "paper",
    "min_patients",
    "publish",
}


@click.command()
@click.argument("source", metavar="[INPUT]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--port", metavar="N", type=click.IntRange(0, 65535), default=0, help="Without it, any free port."
)
@click.option("--no-browser", is_flag=True, help="Print the address, and open no browser.")
def app(source: tuple[Path, ...], port: int, no_browser: bool) -> None:
    """Open a page in the browser, from your files to the appendix.

    The page is served to this computer alone, and nothing leaves it. INPUT is a study.toml or tables, as for
    report. Without it, drop your files on the page.

    \b
    Examples:
      clineval app
      clineval app study.toml
    """
    from clineval.app.server import serve

    def announce(address: str) -> None:
        click.echo(f"clineval is at {address}")
        click.echo("Keep this window open. To stop, choose Quit on the page, or press Ctrl+C here.")

    serve(source, port, not no_browser, announce)
    click.echo("Stopped. The copies of your files were removed.")


@click.command(cls=SectionedCommand)
@input_argument
@add_all_flags
def summary(source: tuple[Path, ...], **params: Any) -> None:
    """Print R-style statistics.

    INPUT is a study.toml, which flags override; or tables (CSV, Excel, Parquet, JSON, SPSS and others), as
    files, a folder, a glob, or a path with fields such as "runs/{model}/seed{run}.csv".

    \b
    Examples:
      clineval summary cases.csv --truth diagnosis --predicted ai_call
      clineval summary scores.tsv --truth cancer_type --probabilities Breast:Kidney --where split=test
      clineval summary table2.csv --matrix truth-in-rows --claims sensitivity:stroke=0.84
    """
    from clineval.api.pipeline import run
    from clineval.api.result import Result

    results, study = run(source, parse_flags(params), progress=True)
    click.echo(Result(results, study))
    _exit_if_failed(results)


@click.command(cls=SectionedCommand)
@input_argument
@click.option(
    "-o", "--output", metavar="DIR", required=True, type=click.Path(path_type=Path), help="Folder to write."
)
@add_all_flags
def report(source: tuple[Path, ...], output: Path, **params: Any) -> None:
    """Write the appendix, the checklist, material for the main text, and results.csv.

    INPUT is a study.toml, which flags override; or tables (CSV, Excel, Parquet, JSON, SPSS and others), as
    files, a folder, a glob, or a path with fields such as "runs/{model}/seed{run}.csv".

    \b
    Examples:
      clineval report study.toml -o appendix
      clineval report cases.csv --truth diagnosis --probabilities "p_{}" --patient mrn -o appendix
      clineval report reads.xlsx --readers dr_a --readers dr_b --template reader-study -o appendix
    """
    _write_report(source, output, parse_flags(params))


@click.command(cls=SectionedCommand)
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    default="clineval-demo",
    show_default=True,
    type=click.Path(path_type=Path),
    help="Folder to write.",
)
@add_flags(_DEMO_OPTIONS)
def demo(output: Path, **params: Any) -> None:
    """Run the bundled simulated study, start to finish.

    \b
    Examples:
      clineval demo
      clineval demo -o lancet-demo --style lancet --template reader-study
    """
    _write_report(
        DEMO_STUDY, output, parse_flags(params), f"A simulated study of tumour origin: {DEMO_STUDY}"
    )


def _write_report(
    source: Path | tuple[Path, ...], folder: Path, options: dict[str, Any], title: str = ""
) -> None:
    """Run a study, write its output folder, and print one screen on the results and the files."""
    from clineval.api.pipeline import run
    from clineval.report.blocks import Block
    from clineval.report.console.author import summarise_disclosure
    from clineval.report.console.brief import MAX_LINES, build_brief_summary
    from clineval.report.console.guide import summarise_guide
    from clineval.writers.text import to_text

    def format_screen(blocks: Sequence[Block]) -> str:
        return "\n".join(filter(None, [title, to_text(blocks)]))

    publications: list[Written] = []
    results, _ = run(source, options, folder=folder, progress=True, on_published=publications.append)
    written = publications[0]
    urgent = [*filter(None, [written.warning]), *summarise_disclosure(written.disclosure)]
    files = [f"Wrote {folder}", *summarise_guide(written.names)]
    blocks = build_brief_summary(
        results, urgent, written.to_do, files, lambda blocks: format_screen(blocks).count("\n") < MAX_LINES
    )
    click.echo(format_screen(blocks))
    _exit_if_failed(results)


def _exit_if_failed(results: "FinishedResults") -> None:
    from clineval.questions.claims.results import Claim
    from clineval.questions.verdict.results import meets_marks

    misses_required_pass = results.options.require_pass and not meets_marks(results)
    if misses_required_pass or not all(claim.holds for claim in results.get_outputs(Claim)):
        raise SystemExit(FAILED)


@click.command()
@click.argument("old", metavar="OLD_DIR", type=click.Path(path_type=Path))
@click.argument("new", metavar="NEW_DIR", type=click.Path(path_type=Path))
@click.option("--all", "show_all", is_flag=True, help="List every change, not only the largest.")
def diff(old: Path, new: Path, show_all: bool) -> None:
    """List what changed between two output folders.

    \b
    Example:
      clineval diff submission revision
    """
    from clineval.writers.diff import compare_folders
    from clineval.writers.text import to_text

    click.echo(to_text(compare_folders(old, new, show_all=show_all)))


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
@add_flags(_PLAN_OPTIONS)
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
            mix=_parse_named_values("mix", "CLASS", params["mix"]),
            sensitivity=_parse_one_or_named_values("sensitivity", "CLASS", params["sensitivity"]),
            auroc=_parse_one_or_named_values("auroc", "CLASS", params["auroc"]),
            width=_parse_one_or_named_values("width", "METRIC", params["width"]),
            patients=params["patients"],
            power=params["power"],
            difference=params["difference"],
            **parse_flags(params),
        )
    )


def _parse_named_values(flag: str, metavar: str, texts: Sequence[str]) -> dict[str, str]:
    """Return the values of a repeated NAME=NUMBER flag by name. `metavar` stands for NAME in an error."""
    values = {}
    for text in texts:
        name, _, number = (part.strip() for part in text.rpartition("="))
        if not name:
            alternative = "" if flag == "mix" else ", or be given once with one value for all"
            raise InputError(
                f'--{flag} must be {metavar}=NUMBER each time{alternative}; got "{text}".', option=flag
            )
        if name in values:
            raise InputError(f'--{flag} names "{name}" twice. Keep one.', option=flag)
        values[name] = number
    return values


def _parse_one_or_named_values(flag: str, metavar: str, texts: Sequence[str]) -> str | dict[str, str] | None:
    """Return a flag's one value for all, or its values by name, or None if it was not given."""
    if len(texts) == 1 and "=" not in texts[0]:
        return texts[0]
    return _parse_named_values(flag, metavar, texts) or None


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
@add_flags(_REBALANCING_OPTIONS)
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
    from clineval.rebalancing.compare import compare_methods
    from clineval.rebalancing.features import build_estimator, read_features

    options = parse_flags(params)
    features, notes = read_features(table, options, params["feature"])
    result = Result(
        *compare_methods(
            build_estimator(estimator), features, table, options, folds, beta, notes, progress=True
        )
    )
    if output is None:
        click.echo(result)
    else:
        result.report(output, progress=True)
        click.echo("\n".join([*(note.with_advice for note in notes), f"The report is in {output}"]))
