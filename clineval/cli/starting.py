"""clineval init."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import fill, shorten
from typing import TYPE_CHECKING, Any

import click

from clineval.cli.flags import SectionedCommand, input_argument, option_flags
from clineval.errors import Answer, Problem
from clineval.flag_text import as_flags
from clineval.labels import counted
from clineval.typed_options import given_options

if TYPE_CHECKING:
    from clineval.inputs.declarations import Undeclared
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


def _list(undeclared: Sequence["Undeclared"]) -> str:
    lines = ["A report withholds these unless you declare them, since each could be a remark or a person:"]
    for number, each in enumerate(undeclared, 1):
        lines.append(f"{number:>4}. {each.text}   ({each.kind}, {counted(each.patients, 'patient')})")
    return "\n".join(lines)


def _declare(undeclared: Sequence["Undeclared"]) -> list["Undeclared"]:
    """Ask once which of them may be published."""
    numbered = {str(number): each for number, each in enumerate(undeclared, 1)}

    def read_answer(answer: str) -> list["Undeclared"]:
        words = re.findall(r"[^\s,]+", answer.lower())
        if words in (["all"], ["none"]):
            return list(undeclared) if words == ["all"] else []
        if words[:2] == ["all", "but"] and words[2:] and numbered.keys() >= set(words[2:]):
            return [each for number, each in numbered.items() if number not in words]
        raise click.UsageError(f'Type all, none, or numbers up to {len(numbered)} as in "all but 1 3".')

    click.echo(_list(undeclared))
    chosen: list[Undeclared] = click.prompt(
        "Which may be published? (all, none, or all but 1 3)", value_proc=read_answer
    )
    click.echo()
    return chosen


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
    It also lists the rare labels and the raters that a report would not name, for you to declare.

    \b
    Examples:
      clineval init cases.xlsx
      clineval init "runs/{model}/seed{run}.csv"
      clineval init slides.csv --join diagnoses.xlsx --join forms.xlsx -o revision.toml
    """
    from clineval.inputs.starter import write_study_file

    ask, declare = (_ask, _declare) if _on_a_terminal() else (None, None)
    started = write_study_file(source, output, ask, declare, **given_options(params))
    click.echo("\n".join(_account(started)).strip("\n"))
    if started.undeclared:
        click.echo(f"\n{_list(started.undeclared)}")
        click.echo(f"To declare them, edit the line for publish in {output}, and remove the # before it.")
    click.echo(f"\nWrote {output}. Check it, then run: clineval report {output} -o appendix")
