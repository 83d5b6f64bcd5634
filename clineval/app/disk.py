"""Notice changes in the files that are read in place. Dropped files are copies, which never change."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from clineval.api.publish import RESULTS
from clineval.app.reach import Reach, files_in
from clineval.errors import InputError
from clineval.inputs.lock import lock_path
from clineval.inputs.patient_list import TUNING_PATIENTS
from clineval.inputs.tables.paths import files_of
from clineval.templates import load_template
from clineval.writers.record import PRIVATE, RECORD_NAME, file_hash

Status = tuple[int, ...]  # what the file system says of a file; empty if it is missing


class FileState(NamedTuple):
    status: Status
    sha256: str  # empty if the file cannot be read


Snapshot = Mapping[Path, FileState]


def list_files(option: str, path: Path) -> list[Path]:
    """List the files that are read for one path of an option, and those that would be if they existed."""
    with suppress(InputError, OSError, ValueError):  # reading the study reports these
        if option == "locked":
            lock = lock_path(path)
            return [lock, lock.parent / PRIVATE / TUNING_PATIENTS, lock.parent / TUNING_PATIENTS]
        if option == "earlier":
            return [path / RECORD_NAME, path / RESULTS]
        if option == "template":
            return [path, *map(Path, load_template(path).checklists)]
        return [found.path for found in files_of(path, ())]
    return [path]


def read_status(path: Path) -> Status:
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def read_statuses(reach: Reach, options: Mapping[str, Any]) -> dict[Path, Status]:
    """Return the status of every file that these options read in place."""
    in_place = [(option, written) for option, written in files_in(options) if reach.is_in_place(written)]
    paths = [path for option, written in in_place for path in list_files(option, Path(written))]
    return {path: read_status(path) for path in paths}


def take_snapshot(reach: Reach, options: Mapping[str, Any], earlier: Snapshot) -> Snapshot:
    """Hash every file that is read in place. One with the status that it had `earlier` keeps its hash."""
    snapshot = {}
    for path, status in read_statuses(reach, options).items():
        state = earlier.get(path)
        if state is None or state.status != status or not state.sha256:
            state = FileState(status, _hash(path))
        snapshot[path] = state
    return snapshot


def _hash(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            return file_hash(path)
    return ""


def hashes_of(snapshot: Snapshot) -> dict[Path, str]:
    return {path: state.sha256 for path, state in snapshot.items() if state.sha256}


def find_changed(before: Snapshot, after: Snapshot) -> list[Path]:
    """List the files that came, went, or have other content."""
    return sorted({path for path, _ in hashes_of(before).items() ^ hashes_of(after).items()})
