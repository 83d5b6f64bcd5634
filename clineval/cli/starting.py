"""clineval init."""

import sys
from collections.abc import Iterator
from pathlib import Path
from textwrap import fill, shorten
from typing import TYPE_CHECKING, Any

import click

from clineval.cli.flags import SectionedCommand, input_argument, option_flags
from clineval.errors import Answer, Problem
from clineval.flag_text import as_flags
from clineval.typed_options import given_options

if TYPE_CHECKING:
    from clineval.inputs.starter import Started

_ROWS_SHOWN, _RATERS_SHOWN = 5, 3


def _on_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _ask(problem: Problem) -> Answer:
    from clineval.inputs.questions import without_answers

    click.echo(fill(without_answers(problem), 100))
    for number, answer in enumerate(problem.answers, 1):
        click.echo(f"  {number}. {as_flags(answer.options)}   ({answer.meaning})")
    chosen = click.prompt("Which? (Ctrl+C if none)", type=click.IntRange(1, len(problem.answers)))
    click.echo()
    return problem.answers[chosen - 1]


def _first_cases(started: "Started") -> Iterator[str]:
    from clineval.inputs.cases import NO_CALL

    cases, names = started.study.cases, started.study.identities
    rows = slice(_ROWS_SHOWN)
    known = {"Case": names.cases or names.rows, "Patient": names.patients}
    columns = {
        title: [str(values[at]) for at in cases.origin[rows]] for title, values in known.items() if values
    }
    if cases.has_reference:
        columns["Truth"] = [cases.classes[code] if code >= 0 else "(none)" for code in cases.truth[rows]]
    for rater in [each for each in cases.raters if each.makes_calls][:_RATERS_SHOWN]:
        calls = [
            cases.classes[code] if code >= 0 else "(no call)" if code == NO_CALL else ""
            for code in rater.calls[rows]
        ]
        columns[names.readers.get(rater.name, rater.name) + (" (ensemble)" if rater.runs else "")] = calls
    cells = [
        [each if len(each) <= 24 else each[:21] + "..." for each in (title, *values)]
        for title, values in columns.items()
    ]
    widths = [max(map(len, column)) for column in cells]
    for line in zip(*cells, strict=True):
        yield "  " + "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip()


def _account(started: "Started") -> Iterator[str]:
    from clineval.inputs.starter import sizes_in_words

    if started.recognised:
        yield "Recognised:"
        yield from (
            f"  {shorten(as_flags({name: value}), 300)}" for name, value in started.recognised.items()
        )
    yield f"\n{sizes_in_words(started.study.cases)}. The first cases:"
    yield from _first_cases(started)
    yield ""
    yield from (
        fill(note.with_advice, 100, initial_indent="- ", subsequent_indent="  ")
        for note in started.study.all_notes
    )


@click.command(cls=SectionedCommand)
@input_argument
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
def init(source: tuple[Path, ...], output: Path, **params: Any) -> None:
    """Recognise a table's columns, and write a study file.

    INPUT is one or more tables, a folder, a glob, or a path with fields. Where the columns allow several
    readings, init asks on a terminal, and elsewhere stops with the flags to add. It never overwrites a file.

    \b
    Examples:
      clineval init cases.xlsx
      clineval init "runs/{model}/seed{run}.csv"
      clineval init slides.csv --join diagnoses.xlsx --join forms.xlsx -o revision.toml
    """
    from clineval.inputs.starter import write_study_file

    ask = _ask if _on_a_terminal() else None
    click.echo(
        "\n".join(_account(write_study_file(source, output, ask, **given_options(params)))).strip("\n")
    )
    click.echo(f"\nWrote {output}. Check it, then run: clineval report {output} -o appendix")
