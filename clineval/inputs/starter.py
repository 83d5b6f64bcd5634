"""Write a study file with what was recognised in a table, and say what that was."""

import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import to_jsonable_python

from clineval.errors import Answer, InputError, Problem
from clineval.inputs.cases import Cases
from clineval.inputs.declarations import Undeclared, list_undeclared
from clineval.inputs.loading import read_or_ask, read_study
from clineval.inputs.log import Log
from clineval.inputs.questions import answered
from clineval.inputs.study import Study
from clineval.inputs.study_file import FORMAT, as_toml, is_study_file, relative_path, with_paths
from clineval.labels import counted
from clineval.options import Options
from clineval.validation import plain, validated

Ask = Callable[[Problem], Answer]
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


class Started(NamedTuple):
    study: Study
    recognised: Mapping[str, Any]  # the options that the user did not state
    undeclared: Sequence[Undeclared]  # that nobody was asked about


def write_study_file(
    tables: str | Path | Sequence[Path],
    destination: str | Path,
    ask: Ask | None = None,
    declare: Declare | None = None,
    **given: Any,
) -> Started:
    """Only a file that runs is written, and never over another. Without `ask`, a question is an error.

    Without `declare`, undeclared labels and raters are written as a comment.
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
        raise _exists(destination)
    study, given, log = _settled(paths, given, ask)
    if more := suggested(log):
        study, given, log = _settled(paths, given | more, ask)
        log.chosen |= more
    undeclared = list_undeclared(study, log.given)
    if undeclared and declare:
        given = given | {"publish": [*log.given.publish, *(each.text for each in declare(undeclared))]}
        undeclared = []
    values = to_be_written(given, log)
    values["table"] = list(map(str, paths)) if len(paths) > 1 else str(paths[0])
    values = with_paths(values, lambda path: relative_path(path, destination.parent))
    _create(destination, "\n".join(_lines(destination.name, values, log, study, undeclared)) + "\n")
    recognised = {name: to_jsonable_python(value, exclude_none=True) for name, value in log.chosen.items()}
    return Started(study, recognised, undeclared)


def _settled(paths: list[Path], given: dict[str, Any], ask: Ask | None) -> tuple[Study, dict[str, Any], Log]:
    """The study, once every question has its answer among the options."""
    read = read_or_ask if ask is None else read_study
    while True:
        log = Log(can_ask=ask is not None)
        try:
            return read(paths if len(paths) > 1 else paths[0], given, log)[0], given, log
        except InputError as error:
            if ask is None or not error.problems[0].answers:
                raise
            given = answered(given, ask(error.problems[0]))


def suggested(log: Log) -> dict[str, Any]:
    """A run without a study file only points these out, but the file is where they belong."""
    more = {name: value for name, value in log.likely.items() if name in ("readers", "aided", "cohort")}
    if more and "predicted" in log.chosen:
        more["predicted"] = log.chosen["predicted"]
    return more


def to_be_written(given: Mapping[str, Any], log: Log) -> dict[str, Any]:
    """Return what was stated and what was recognised, as plain data.

    To write `models` would declare their names for print, so each run recognises them again.
    """
    recognised = {name: value for name, value in log.chosen.items() if name != "models"}
    return plain(validated({**given, **recognised}))


def sizes_in_words(cases: Cases) -> str:
    sizes = [
        counted(len(cases), "case") + f" from {counted(cases.n_patients, 'patient')}",
        counted(len(cases.classes), "class", "classes"),
    ]
    sizes += [counted(count, role) for role in ("model", "reader") if (count := len(cases.with_role(role)))]
    if runs := max(len(rater.runs) for rater in cases.raters):
        sizes.append(f"up to {runs} runs of a model" if len(cases.with_role("model")) > 1 else f"{runs} runs")
    return ", ".join(sizes)


def stated_lines(name: str, values: Mapping[str, Any], recognised: Collection[str]) -> Iterator[str]:
    """A study file as far as its checklist, with each option under its help."""
    yield _comment(f"The analysis of one study. Run it with: clineval report {name} -o appendix")
    yield _comment("Paths are relative to this file. For all the options, see: clineval report --help")
    yield from (f"format = {FORMAT}", f"table = {as_toml(values['table'])}")
    for option, field in Options.model_fields.items():
        if option in values and option != "checklist":
            found = " Recognised in the table." if option in recognised else ""
            yield from ("", _comment(f"{field.description}{found}"), f"{option} = {as_toml(values[option])}")


def checklist_lines(values: Mapping[str, Any]) -> list[str]:
    answers = [f"{as_toml(item)} = {as_toml(answer)}" for item, answer in values.get("checklist", {}).items()]
    return [_CHECKLIST.rstrip(), *(answers or _EXAMPLE_ANSWERS)]


def _lines(
    name: str, values: dict[str, Any], log: Log, study: Study, undeclared: Sequence[Undeclared]
) -> Iterator[str]:
    yield from stated_lines(name, values, log.chosen)
    if undeclared:
        texts = [*values.get("publish", ()), *(each.text for each in undeclared)]
        instead = " It replaces the line for publish above." if "publish" in values else ""
        yield from ("", _comment(_TO_DECLARE + instead), f"# publish = {as_toml(texts)}")
    yield from ("", _comment("---- Likely to matter next. Remove the # before an option to use it. ----"))
    for option, example in _next_options(log, study).items():
        if option not in values:
            yield from (
                "",
                _comment(str(Options.model_fields[option].description)),
                f"# {option} = {as_toml(example)}",
            )
    yield from checklist_lines(values)


def _next_options(log: Log, study: Study) -> dict[str, Any]:
    cases, found = study.cases, dict(log.likely)
    if cases.n_patients == len(cases) and "count" not in study.columns_used:
        found["patient"] = "column"
    elif "patient" in study.columns_used:
        found["unit"] = "patient"
    if all(name.isdigit() for name in cases.classes):
        found["codes"] = [f"Name of class {name}" for name in sorted(cases.classes, key=int)]
    elif len(cases.classes) > 2:
        found["rename"] = {cases.classes[-1]: "Other"}
    found |= {"by": ["column"], "title": "Supplementary appendix"}
    return found | (_FOR_READERS if cases.with_role("reader") else {})


def _exists(path: Path) -> InputError:
    return InputError(f"{path} exists already, and was left as it is. Choose another name.", option="output")


def _create(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise _exists(path) from None
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.", option="output") from None


def _comment(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return textwrap.fill(printable, 110, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False)
