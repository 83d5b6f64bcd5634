"""Build and read record.json, which says what made an output folder and which of its files are ours."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from itertools import permutations
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from clineval.core.errors import InputError
from clineval.questions.verdict.results import Decision, Outcome
from clineval.results.finished import PublishedResults
from clineval.results.keys import name_difference
from clineval.version import __version__, software_versions

RECORD_NAME = "record.json"
PRIVATE = "private"  # the folder that holds all that may not be sent
FULL_OPTIONS = "study.toml"  # within it
FORMAT = 1


class RecordedInput(BaseModel):
    """An input file, known by what it was used for and by its hash."""

    role: str
    sha256: str


class GroupKey(BaseModel):
    """What a name in the `group` column of results.csv stands for."""

    is_subgroup: bool
    between: tuple[str, str] | None = None  # for a difference, the names of its two groups


class Record(BaseModel):
    """The content of record.json, key for key."""

    model_config = ConfigDict(frozen=True)

    format: Literal[1]
    versions: dict[str, str]
    options: dict[str, Any]
    seed: int
    inputs: list[RecordedInput]
    groups: dict[str, GroupKey] | None = None
    lead: str | None = None  # the model that leads the report
    tuning: str | None = None  # the group on which the choices were made
    verdict: Outcome | None = None
    outputs: dict[str, str]  # path within the folder, with forward slashes, to SHA-256


def build_record(results: PublishedResults) -> Record:
    """Return the record of these results. `add_record_file` fills in its outputs."""
    decision = results.get_output(Decision)
    return Record(
        format=1,
        versions=software_versions(),
        options=dict(results.reading.options),
        seed=results.options.seed,
        inputs=[RecordedInput(role=role, sha256=sha256) for role, sha256 in results.reading.hashes.items()],
        groups=_describe_groups(results),
        lead=next((cohort.models[0] for cohort in results.cohorts if cohort.models), None),
        tuning=next((str(cohort.group) for cohort in results.cohorts if cohort.is_tuning), None),
        verdict=decision.outcome if decision else None,
        outputs={},
    )


def _describe_groups(results: PublishedResults) -> dict[str, GroupKey]:
    groups = dict.fromkeys(estimate.key.group for estimate in results.estimates)
    keys = {str(group): GroupKey(is_subgroup=group.subgroup is not None) for group in groups}
    for first, second in results.compared_groups:
        key = GroupKey(is_subgroup=first.subgroup is not None, between=(str(first), str(second)))
        keys[name_difference(first, second)] = key
    return keys


def infer_groups(names: Iterable[str], has_cohorts: bool) -> dict[str, GroupKey]:
    """Return what each group's name stands for, by finding the names that are built from other names.

    This is only for a record of version 0.1.0, which does not say.
    """
    all_names = set(names)
    differences = {}
    for pair in permutations(all_names, 2):
        if name_difference(*pair) in all_names:
            differences[name_difference(*pair)] = pair
    subgroup_prefixes = tuple(f"{name}; " for name in all_names - differences.keys())
    keys = {}
    for name in all_names:
        is_subgroup = name.startswith(subgroup_prefixes) if has_cohorts else bool(name)
        keys[name] = GroupKey(is_subgroup=is_subgroup, between=differences.get(name))
    return keys


def add_record_file(record: Record, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return the files in order of name, followed by a record.json that lists their hashes."""
    sorted_files = dict(sorted(files.items()))
    outputs = {name: hashlib.sha256(content).hexdigest() for name, content in sorted_files.items()}
    text = record.model_copy(update={"outputs": outputs}).model_dump_json(indent=2)
    return sorted_files | {RECORD_NAME: text.encode() + b"\n"}


def read_record(folder: Path) -> Record:
    """Read an output folder's record. Raise InputError if it is missing, damaged or of a newer format."""
    path = folder / RECORD_NAME
    if not path.is_file():
        raise InputError(f'{folder} has no {RECORD_NAME}. Give a folder that "clineval report" wrote.')
    try:
        content = json.loads(path.read_bytes())
        if content["format"] <= FORMAT:
            return Record.model_validate(content)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by clineval. Use another folder.") from error
    raise InputError(
        f"{path} has format {content['format']}, from a newer clineval; version {__version__} reads format "
        f"{FORMAT}. Upgrade clineval."
    )


def hash_file(path: Path) -> str:
    """Return the SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
