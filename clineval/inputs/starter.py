"""Write a commented study file, filled in from the columns of a table."""

import os
import textwrap
import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from clineval.bundled import TEMPLATES
from clineval.errors import InputError
from clineval.inputs.guess import Guess
from clineval.inputs.loading import gathered, load
from clineval.inputs.log import Log
from clineval.inputs.study_file import FORMAT, is_study_file
from clineval.labels import quoted
from clineval.options import NOT_TOGETHER, Options, kinds_of, sections

_CHECKLIST = """
# The authors' answers to the reporting checklist, by row. The appendix lists the rows that still need one.
# An answer is "your text", or { manuscript = "Methods, p. 4" }, or { not_applicable = "the reason" }.
# Keep this section last: every line under it is read as part of it.
[checklist]
"""


def write_study_file(table: str | Path, destination: str | Path, **given: Any) -> tuple[str, ...]:
    """Write the file, never over another. Returns the problems, if any, that keep it from running."""
    table, destination = Path(table), Path(destination)
    if is_study_file(table) or not is_study_file(destination):
        raise InputError(
            f"A study file is made from a table, and its name ends in .toml, got {table} and {destination}.",
            option="table" if is_study_file(table) else "output",
        )
    rows, options = gathered(table, given, Log())
    guess = Guess(rows, options)
    chosen = _as_written(options, destination.parent)
    guessed = {option: value for option, value in guess.options().items() if not _settled(option, chosen)}
    lines = [
        _comment(
            "The analysis of one study. Run it with: clineval report " + destination.name + " -o appendix"
        ),
        _comment(
            "Paths are relative to this file. A line that starts with # is not read: remove the # to use it."
        ),
        _comment(f"The table's columns are {quoted(rows.names, 60)}."),
        f"format = {FORMAT}",
        f"table = {_toml(_relative(table, destination.parent))}",
    ]
    examples = _examples(guess.classes)
    hints = dict.fromkeys(guessed, " Guessed from the table: check it.")
    values = guessed | chosen
    taken = [values.get(option) for option in ("case", "truth", "predicted", "count", "rater")]
    if "patient" not in values and (column := guess.like_a_patient(taken)):
        examples["patient"] = column
        hints["patient"] = (
            f' "{column}" looks like an identifier and repeats: if it is the person, remove the #.'
        )
    for heading, names in sections().items():
        lines += ["", f"# ---- {heading} ----"]
        for name in filter("checklist".__ne__, names):
            lines += [
                "",
                _comment(f"{Options.model_fields[name].description}{hints.get(name, '')}"),
                _line(name, values, examples),
            ]
    _create(destination, "\n".join(lines) + "\n" + _checklist(chosen.get("checklist", {})))
    try:
        load(destination)
    except InputError as error:
        return tuple(map(str, error.problems))
    return ()


def _checklist(answers: dict[str, Any]) -> str:
    """The answers given, then the rows of TRIPOD+AI that the appendix cannot answer by itself."""
    lines = [f"{_toml(item)} = {_toml(answer)}" for item, answer in answers.items()]
    rows = tomllib.loads((TEMPLATES / "checklists" / "tripod-ai.toml").read_text(encoding="utf-8"))["rows"]
    for row in rows:
        if row["item"] not in answers and not row.get("answered_in"):
            lines += ["", _comment(f"{row['topic']}: {row['asks']}"), f'# {_toml(row["item"])} = ""']
    return _CHECKLIST + "\n".join(lines) + "\n"


def _create(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(
            f"{path} exists already, and was left as it is. Choose another name.", option="output"
        ) from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.", option="output") from None


def _settled(option: str, chosen: dict[str, Any]) -> bool:
    """Whether the user gave the option, or one that rules it out."""
    rivals = [name for name, others in NOT_TOGETHER.items() if option in others]
    return any(name in chosen for name in (option, *rivals, *NOT_TOGETHER.get(option, ())))


def _relative(path: str | Path, folder: Path) -> str:
    path, folder = Path(path).resolve(), folder.resolve()
    return (Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path).as_posix()


def _as_written(options: Options, folder: Path) -> dict[str, Any]:
    chosen = options.model_dump(mode="json", exclude_defaults=True)
    if options.join:
        chosen["join"] = [_relative(path, folder) for path in options.join]
    for option in ("costs", "template", "style"):
        if option in chosen and (option == "costs" or is_study_file(chosen[option])):
            chosen[option] = _relative(chosen[option], folder)
    return chosen


def _comment(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(printable, 110, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)


def _toml(value: Any) -> str:
    """On one line, so that no [section] captures the options below it."""
    if isinstance(value, dict):
        pairs = ", ".join(f"{tomlkit.key(key).as_string()} = {_toml(item)}" for key, item in value.items())
        return f"{{ {pairs} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return str(tomlkit.item(value).as_string())


def _line(name: str, values: dict[str, Any], examples: dict[str, Any]) -> str:
    if name in values:
        return f"{name} = {_toml(values[name])}"
    field = Options.model_fields[name]
    kinds = kinds_of(field.annotation)
    placeholder = True if bool in kinds else ["column"] if tuple in kinds else "column"
    return f"# {name} = {_toml(examples.get(name, field.default or placeholder))}"


def _examples(classes: list[str]) -> dict[str, Any]:
    """For the options whose default does not show how they are written."""
    first, second, *_ = [*classes, "Lung", "Breast"]
    return {
        "probabilities": "p_{}",
        "matrix": "truth-in-rows",
        "join": ["diagnoses.xlsx"],
        "sheet": "Sheet1",
        "encoding": "cp1252",
        "where": ["site=Ankara", "stage!=IV"],
        "classes": classes or [first, second],
        "rename": {second: "Other"},
        "unknown": ["Unknown primary"],
        "families": {"Family": [first, second]},
        "models": {"Old": {"predicted": "old_call"}, "New": {"probabilities": "new_{}"}},
        "readers": ["reader_1", "reader_2"],
        "aided": {"reader_1": "reader_1_aided"},
        "ranked": ";",
        "margin": 0.05,
        "abstain": ["Indeterminate"],
        "min_confidence": 0.5,
        "target_mix": {first: 0.8, second: 0.2},
        "training_mix": "balanced",
        "costs": "costs.csv",
        "select_by": "balanced_accuracy",
        "claims": {f"sensitivity:{first}": "0.84"},
        "metrics": ["accuracy", "sensitivity"],
        "title": "Supplementary appendix",
        "primary_metric": "balanced_accuracy",
        "pass_marks": {"balanced_accuracy": 0.7},
    }
