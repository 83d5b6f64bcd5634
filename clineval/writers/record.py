"""record.json: what made an output folder, and which of its files are ours."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from itertools import permutations
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from clineval.errors import InputError
from clineval.questions.verdict.results import Decision, Outcome
from clineval.results.keys import Group, difference_name
from clineval.results.published import PublishedResults
from clineval.version import __version__, software_versions

RECORD_NAME = "record.json"
PRIVATE = "private"  # the folder that holds all that may not be sent
FULL_OPTIONS = "study.toml"  # within it
FORMAT = 1


class Input(BaseModel):
    role: str
    sha256: str


class GroupKey(BaseModel):
    """What a name in the `group` column of results.csv stands for."""

    is_subgroup: bool
    between: tuple[str, str] | None = None  # for a difference, the names of its two groups


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1]
    versions: dict[str, str]
    options: dict[str, Any]
    seed: int
    inputs: list[Input]
    groups: dict[str, GroupKey] | None = None
    lead: str | None = None  # the model that leads the report
    tuning: str | None = None  # the group on which the choices were made
    verdict: Outcome | None = None
    outputs: dict[str, str]  # path within the folder, with forward slashes, to SHA-256


def _groups(results: PublishedResults) -> dict[str, GroupKey]:
    def described(group: Group) -> GroupKey:
        return GroupKey(is_subgroup=group.subgroup is not None)

    groups = {
        str(group): described(group) for group in dict.fromkeys(row.key.group for row in results.estimates)
    }
    return groups | {
        difference_name(first, second): described(first).model_copy(
            update={"between": (str(first), str(second))}
        )
        for first, second in results.compared_groups
    }


def new_record(results: PublishedResults) -> Record:
    """A record without outputs."""
    decision = results.one_of(Decision)
    return Record(
        format=1,
        versions=software_versions(),
        options=dict(results.reading.options),
        seed=results.options.seed,
        inputs=[Input(role=role, sha256=sha256) for role, sha256 in results.reading.hashes.items()],
        groups=_groups(results),
        lead=next((each.models[0] for each in results.cohorts if each.models), None),
        tuning=next((str(each.group) for each in results.cohorts if each.is_tuning), None),
        verdict=decision.outcome if decision else None,
        outputs={},
    )


def groups_from_names(names: Iterable[str], has_cohorts: bool) -> dict[str, GroupKey]:
    """For a record of version 0.1.0, which has none. It finds the names that are built from other names."""
    known = set(names)
    between = {name: pair for pair in permutations(known, 2) if (name := difference_name(*pair)) in known}
    plain = known - between.keys()
    return {
        name: GroupKey(
            is_subgroup=any(name.startswith(f"{other}; ") for other in plain) if has_cohorts else bool(name),
            between=between.get(name),
        )
        for name in known
    }


def with_record(record: Record, files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files in order of name, and last the record with their hashes."""
    outputs = {name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)}
    text = record.model_copy(update={"outputs": outputs}).model_dump_json(indent=2)
    return {name: files[name] for name in outputs} | {RECORD_NAME: text.encode() + b"\n"}


def read_record(folder: Path) -> Record:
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


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
