"""Write a first study file, with the options that were recognised in a table: the work of `init`."""

import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from clineval.core.cases import Cases
from clineval.core.errors import Answer, InputError, Problem
from clineval.core.labels import format_count
from clineval.core.options import Options
from clineval.core.validation import dump_options, validate_options
from clineval.inputs.asking import apply_answer
from clineval.inputs.loading import read_study, read_with_follow_ups
from clineval.inputs.log import Log
from clineval.inputs.privacy import Undeclared, list_undeclared
from clineval.inputs.study import Study
from clineval.inputs.study_file import FORMAT, format_toml, is_study_file, make_relative, map_paths

AskUser = Callable[[Problem], Answer]
Declare = Callable[[Sequence[Undeclared]], Sequence[Undeclared]]  # returns those that may be published
_CHECKLIST = """
# Your answers to the reporting checklist; the report lists the rows that need one. Keep this section last.
[checklist]
"""
_TO_DECLARE = (
    "A report withholds these rare labels and raters' names. Delete any remark or person's name from the "
    "list, and remove the # to publish the rest."
)
_FOR_READERS = {"margin": 0.05, "primary_metric": "accuracy", "template": "reader-study"}
_EXAMPLE_ANSWERS = (
    '# "5a" = "Consecutive biopsies at two hospitals."',
    '# "17" = { manuscript = "Methods, p. 4" }',
)
_SUGGESTED_OPTIONS = ("readers", "aided", "cohort")
_COMMENT_WIDTH = 110


class StarterOutcome(NamedTuple):
    """What `write_study_file` read, and what it should tell the user."""

    study: Study
    recognised: Mapping[str, Any]  # the options that the user did not state
    undeclared: Sequence[Undeclared]  # that nobody was asked about


def write_study_file(
    tables: str | Path | Sequence[Path],
    destination: str | Path,
    ask: AskUser | None = None,
    declare: Declare | None = None,
    **given: Any,
) -> StarterOutcome:
    """Read the tables, and write a study file with the options that were given or recognised.

    Only a file that runs is written, and never over another. Without `ask`, an input that needs an answer is
    an error. Without `declare`, undeclared labels and raters are written as a comment.
    """
    paths = [Path(tables)] if isinstance(tables, str | Path) else list(tables)
    destination = Path(destination)
    if any(map(is_study_file, paths)) or not is_study_file(destination):
        raise InputError(
            f"A study file is made from a table, and its name ends in .toml, "
            f"got {paths[0]} and {destination}.",
            option="table" if is_study_file(destination) else "output",
        )
    if destination.exists():
        raise _make_exists_error(destination)

    study, given, log = _read_until_answered(paths, given, ask)
    if suggestions := suggest_options(log):
        study, given, log = _read_until_answered(paths, given | suggestions, ask)
        log.chosen |= suggestions
    undeclared = list_undeclared(study, log.given)
    if undeclared and declare:
        declared = [item.text for item in declare(undeclared)]
        given = given | {"publish": [*log.given.publish, *declared]}
        undeclared = []

    values = collect_options_to_write(given, log)
    values["table"] = list(map(str, paths)) if len(paths) > 1 else str(paths[0])
    values = map_paths(values, lambda path: make_relative(path, destination.parent))
    lines = [
        *format_option_lines(destination.name, values, log.chosen),
        *_format_undeclared_lines(values, undeclared),
        *_format_example_lines(values, log, study),
        *format_checklist_lines(values),
    ]
    _create_file(destination, "\n".join(lines) + "\n")
    recognised = {name: to_jsonable_python(value, exclude_none=True) for name, value in log.chosen.items()}
    return StarterOutcome(study, recognised, undeclared)


def _read_until_answered(
    paths: list[Path], given: dict[str, Any], ask: AskUser | None
) -> tuple[Study, dict[str, Any], Log]:
    """Read the study again after each answer. Return it, the options with those answers, and its log."""
    table = paths if len(paths) > 1 else paths[0]
    read = read_with_follow_ups if ask is None else read_study
    while True:
        log = Log(can_ask=ask is not None)
        try:
            study, _ = read(table, given, log)
        except InputError as error:
            if ask is None or not error.problems[0].answers:
                raise
            given = apply_answer(given, ask(error.problems[0]))
        else:
            return study, given, log


def suggest_options(log: Log) -> dict[str, Any]:
    """Return the likely options that belong in a study file. A run without one only points them out."""
    suggestions = {name: value for name, value in log.likely.items() if name in _SUGGESTED_OPTIONS}
    if suggestions and "predicted" in log.chosen:
        suggestions["predicted"] = log.chosen["predicted"]
    return suggestions


def collect_options_to_write(given: Mapping[str, Any], log: Log) -> dict[str, Any]:
    """Return what was stated and what was recognised, as plain data.

    To write `models` would declare their names for print, so each run recognises them again.
    """
    recognised = {name: value for name, value in log.chosen.items() if name != "models"}
    return dump_options(validate_options({**given, **recognised}))


def describe_sizes(cases: Cases) -> str:
    """Return the numbers of cases, patients, classes, raters and runs, as one phrase."""
    n_models = len(cases.select_raters("model"))
    n_readers = len(cases.select_raters("reader"))
    n_runs = max(len(rater.runs) for rater in cases.raters)
    sizes = [
        f"{format_count(len(cases), 'case')} from {format_count(cases.n_patients, 'patient')}",
        format_count(len(cases.classes), "class", "classes"),
    ]
    if n_models:
        sizes.append(format_count(n_models, "model"))
    if n_readers:
        sizes.append(format_count(n_readers, "reader"))
    if n_runs:
        sizes.append(f"up to {n_runs} runs of a model" if n_models > 1 else f"{n_runs} runs")
    return ", ".join(sizes)


def format_option_lines(name: str, values: Mapping[str, Any], recognised: Collection[str]) -> Iterator[str]:
    """Yield the lines of the study file `name` as far as its checklist, with each option under its help."""
    yield _format_comment(f"The analysis of one study. Run it with: clineval report {name} -o appendix")
    yield _format_comment("Paths are relative to this file. For all the options, see: clineval report --help")
    yield f"format = {FORMAT}"
    yield f"table = {format_toml(values['table'])}"
    for option, field in Options.model_fields.items():
        if option in values and option != "checklist":
            remark = " Recognised in the table." if option in recognised else ""
            yield ""
            yield _format_comment(f"{field.description}{remark}")
            yield f"{option} = {format_toml(values[option])}"


def format_checklist_lines(values: Mapping[str, Any]) -> list[str]:
    """Return the lines of the [checklist] section: the user's answers, or else examples."""
    answers = values.get("checklist", {})
    lines = [f"{format_toml(item)} = {format_toml(answer)}" for item, answer in answers.items()]
    return [_CHECKLIST.rstrip(), *(lines or _EXAMPLE_ANSWERS)]


def _format_undeclared_lines(values: Mapping[str, Any], undeclared: Sequence[Undeclared]) -> list[str]:
    if not undeclared:
        return []
    texts = [*values.get("publish", ()), *(item.text for item in undeclared)]
    remark = " It replaces the line for publish above." if "publish" in values else ""
    return ["", _format_comment(_TO_DECLARE + remark), f"# publish = {format_toml(texts)}"]


def _format_example_lines(values: Mapping[str, Any], log: Log, study: Study) -> Iterator[str]:
    yield ""
    yield _format_comment("---- Likely to matter next. Remove the # before an option to use it. ----")
    for option, example in _choose_examples(log, study).items():
        if option not in values:
            yield ""
            yield _format_comment(str(Options.model_fields[option].description))
            yield f"# {option} = {format_toml(example)}"


def _choose_examples(log: Log, study: Study) -> dict[str, Any]:
    """Return the options that are likely to matter next, each with an example of its value."""
    cases = study.cases
    examples = dict(log.likely)
    if cases.n_patients == len(cases) and "count" not in study.columns_used:
        examples["patient"] = "column"
    elif "patient" in study.columns_used:
        examples["unit"] = "patient"
    if all(name.isdigit() for name in cases.classes):
        examples["codes"] = [f"Name of class {name}" for name in sorted(cases.classes, key=int)]
    elif len(cases.classes) > 2:
        examples["rename"] = {cases.classes[-1]: "Other"}
    examples |= {"by": ["column"], "title": "Supplementary appendix"}
    if cases.select_raters("reader"):
        examples |= _FOR_READERS
    return examples


def _make_exists_error(path: Path) -> InputError:
    return InputError(f"{path} exists already, and was left as it is. Choose another name.", option="output")


def _create_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise _make_exists_error(path) from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.", option="output") from None


def _format_comment(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(
        printable, _COMMENT_WIDTH, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False
    )
