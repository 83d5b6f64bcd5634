"""clineval demo, summary and report."""

from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING, Any

import click

from clineval.bundled import DEMO_STUDY
from clineval.cli.flags import SectionedCommand, input_argument, option_flags
from clineval.typed_options import given_options

if TYPE_CHECKING:
    from clineval.api.publish import Written
    from clineval.results.finished import FinishedResults

FAILED = 1


def _exit_on_verdicts(results: "FinishedResults") -> None:
    from clineval.questions.claims.results import Claim
    from clineval.questions.verdict.results import meets_marks

    unmet = results.options.require_pass and not meets_marks(results)
    if unmet or not all(claim.holds for claim in results.all_of(Claim)):
        raise SystemExit(FAILED)


def _write_report(source: Path | tuple[Path, ...], folder: Path, given: dict[str, Any]) -> None:
    from clineval.api.pipeline import run
    from clineval.report.console import brief_blocks
    from clineval.report.console.disclosure import disclosure_blocks
    from clineval.writers.text import to_text

    told: list[Written] = []
    results, study = run(source, given, folder=folder, on_published=told.append)
    blocks = [
        *brief_blocks(results, study.identities.readers),
        *told[0].to_do,
        *disclosure_blocks(told[0].disclosure),
    ]
    click.echo(to_text(blocks))
    if told[0].warning:
        click.echo("\n" + fill(f"Warning: {told[0].warning}", 100))
    written = folder / ("appendix.pdf" if "pdf" in results.options.formats else "results.csv")
    click.echo(f"\nWrote {written} and the files beside it.")
    _exit_on_verdicts(results)


@click.command(cls=SectionedCommand)
@input_argument
@option_flags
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

    results, study = run(source, given_options(params))
    click.echo(Result(results, study))
    _exit_on_verdicts(results)


@click.command(cls=SectionedCommand)
@input_argument
@click.option(
    "-o", "--output", metavar="DIR", required=True, type=click.Path(path_type=Path), help="Folder to write."
)
@option_flags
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
    _write_report(source, output, given_options(params))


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
@option_flags
def demo(output: Path, **params: Any) -> None:
    """Run the bundled simulated study, start to finish.

    \b
    Examples:
      clineval demo
      clineval demo -o lancet-demo --style lancet --template reader-study
    """
    click.echo(f"A simulated study of tumour origin in liver biopsies: {DEMO_STUDY}\n")
    _write_report(DEMO_STUDY, output, given_options(params))


_DEMO_OPTIONS = {"output", "template", "style", "formats", "paper", "replicates", "seed"}
demo.params = [flag for flag in demo.params if flag.name in _DEMO_OPTIONS]
