"""clineval init and diff."""

from pathlib import Path
from typing import Any

import click

from clineval.cli.flags import SectionedCommand, given_options, option_flags


@click.command(cls=SectionedCommand)
@click.argument("table", type=click.Path(path_type=Path))
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    default="study.toml",
    show_default=True,
    type=click.Path(path_type=Path),
    help="File to write.",
)
@option_flags
def init(table: Path, output: Path, **params: Any) -> None:
    """Write a commented study file from a table's columns.

    It never overwrites a file. Flags that you give are written into it.

    \b
    Examples:
      clineval init cases.xlsx
      clineval init slides.csv --join diagnoses.xlsx --case slide -o revision.toml
    """
    from clineval.inputs.starter import write_study_file

    problems = write_study_file(table, output, **given_options(params))
    click.echo(f"Wrote {output}.")
    if problems:
        click.echo("\n  - ".join(["It needs your help before it runs:", *problems]))
    click.echo(f"Read it through, then run: clineval report {output} -o appendix")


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
