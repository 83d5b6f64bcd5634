"""The init command: ask what the input leaves open, write a study file, and show how the table was read."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from textwrap import fill, shorten
from typing import TYPE_CHECKING, Any

import click

from clineval.cli.flags import LINE_WIDTH, SectionedCommand, add_all_flags, input_argument
from clineval.core.errors import Answer, Problem
from clineval.core.flags import format_flags, parse_flags
from clineval.core.labels import format_count, truncate

if TYPE_CHECKING:
    from clineval.inputs.privacy import Undeclared
    from clineval.inputs.starter import StarterOutcome
    from clineval.inputs.study import Study

_CASES_SHOWN = 5
_RATERS_SHOWN = 3
_MAX_CELL_CHARACTERS = 24
_MAX_FLAG_CHARACTERS = 300


@click.command("init", cls=SectionedCommand)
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
@add_all_flags
def init_command(source: tuple[Path, ...], output: Path, **params: Any) -> None:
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

    is_interactive = _is_interactive()
    ask = _ask_for_answer if is_interactive else None
    declare = _ask_what_to_publish if is_interactive else None
    started = write_study_file(source, output, ask, declare, **parse_flags(params))
    click.echo(_describe_reading(started))
    if started.undeclared:
        click.echo(f"\n{_format_undeclared(started.undeclared)}")
        click.echo(f"To declare them, edit the line for publish in {output}, and remove the # before it.")
    click.echo(f"\nWrote {output}. Check it, then run: clineval report {output} -o appendix")


def _is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _ask_for_answer(problem: Problem) -> Answer:
    from clineval.inputs.asking import strip_answers

    click.echo(fill(strip_answers(problem), LINE_WIDTH))
    for number, answer in enumerate(problem.answers, 1):
        click.echo(f"  {number}. {format_flags(answer.options)}   ({answer.meaning})")
    choice = click.prompt("Which? (Ctrl+C if none)", type=click.IntRange(1, len(problem.answers)))
    click.echo()
    return problem.answers[choice - 1]


def _ask_what_to_publish(undeclared: Sequence["Undeclared"]) -> list["Undeclared"]:
    """Ask once which of these labels and raters may be published, and return those."""
    by_number = {str(number): item for number, item in enumerate(undeclared, 1)}

    def parse_answer(answer: str) -> list["Undeclared"]:
        match re.findall(r"[^\s,]+", answer.lower()):
            case ["all"]:
                return list(undeclared)
            case ["none"]:
                return []
            case ["all", "but", *excluded] if excluded and all(number in by_number for number in excluded):
                return [item for number, item in by_number.items() if number not in excluded]
        raise click.UsageError(f'Type all, none, or numbers up to {len(by_number)} as in "all but 1 3".')

    click.echo(_format_undeclared(undeclared))
    declared: list[Undeclared] = click.prompt(
        "Which may be published? (all, none, or all but 1 3)", value_proc=parse_answer
    )
    click.echo()
    return declared


def _format_undeclared(undeclared: Sequence["Undeclared"]) -> str:
    lines = ["A report withholds these unless you declare them, since each could be a remark or a person:"]
    for number, item in enumerate(undeclared, 1):
        lines.append(f"{number:>4}. {item.text}   ({item.kind}, {format_count(item.patients, 'patient')})")
    return "\n".join(lines)


def _describe_reading(started: "StarterOutcome") -> str:
    """Return the options that were recognised, the first cases as they were read, and the notes."""
    from clineval.inputs.starter import describe_sizes

    lines = ["Recognised:"] if started.recognised else []
    for name, value in started.recognised.items():
        lines.append(f"  {shorten(format_flags({name: value}), _MAX_FLAG_CHARACTERS)}")
    lines.append(f"\n{describe_sizes(started.study.cases)}. The first cases:")
    lines += _align_columns(_collect_first_cases(started.study))
    lines.append("")
    for note in started.study.all_notes:
        lines.append(fill(note.with_advice, LINE_WIDTH, initial_indent="- ", subsequent_indent="  "))
    return "\n".join(lines).strip("\n")


def _collect_first_cases(study: "Study") -> dict[str, list[str]]:
    """Return the identifiers, the truth and the first raters' calls of the first cases, by column title."""
    from clineval.core.cases import NO_CALL

    cases = study.cases
    identities = study.identities

    def name_call(code: int) -> str:
        if code >= 0:
            return cases.classes[code]
        return "(no call)" if code == NO_CALL else ""

    columns = {}
    identifiers = {"Case": identities.cases or identities.rows, "Patient": identities.patients}
    for title, values in identifiers.items():
        if values:
            columns[title] = [str(values[row]) for row in cases.origin[:_CASES_SHOWN]]
    if cases.has_reference:
        truth = cases.truth[:_CASES_SHOWN]
        columns["Truth"] = [cases.classes[code] if code >= 0 else "(none)" for code in truth]
    raters = [rater for rater in cases.raters if rater.makes_calls]
    for rater in raters[:_RATERS_SHOWN]:
        title = identities.readers.get(rater.name, rater.name)
        if rater.runs:
            title += " (ensemble)"
        columns[title] = [name_call(code) for code in rater.calls[:_CASES_SHOWN]]
    return columns


def _align_columns(columns: dict[str, list[str]]) -> list[str]:
    padded_columns = []
    for title, values in columns.items():
        cells = [truncate(text, _MAX_CELL_CHARACTERS) for text in (title, *values)]
        width = max(map(len, cells))
        padded_columns.append([cell.ljust(width) for cell in cells])
    return ["  " + "  ".join(row).rstrip() for row in zip(*padded_columns, strict=True)]
