"""record.json: what made an output folder, and which of its files are ours."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from clineval.errors import InputError
from clineval.inputs.study import Source
from clineval.version import __version__, software_versions

RECORD_NAME = "record.json"
FORMAT = 1


class Input(BaseModel):
    role: str
    sha256: str


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Literal[1]
    versions: dict[str, str]
    options: dict[str, Any]
    seed: int
    inputs: list[Input]
    outputs: dict[str, str]  # path within the folder, with forward slashes, to SHA-256


def new_record(options: Mapping[str, Any], seed: int, sources: Iterable[Source]) -> Record:
    """A record without outputs. The options must be safe to publish; the sources' paths are left out."""
    inputs = [Input(role=source.role, sha256=source.sha256) for source in sources]
    return Record(
        format=1, versions=software_versions(), options=dict(options), seed=seed, inputs=inputs, outputs={}
    )


def write_record(record: Record, folder: Path) -> None:
    (folder / RECORD_NAME).write_bytes(record.model_dump_json(indent=2).encode() + b"\n")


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
