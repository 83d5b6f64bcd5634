"""Which files of a folder are provably ours, and so may be replaced or deleted."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from clineval.errors import InputError
from clineval.writers.record import file_hash, read_record


def recorded_files(folder: Path, record_folder: Path) -> dict[str, str]:
    """The files in `folder` that a record lists. A path that leads out of the folder is not ours."""
    return {
        name: sha256
        for name, sha256 in read_record(record_folder).outputs.items()
        if not Path(name).anchor
        and ".." not in Path(name).parts
        and not blocker_of(folder, name)
        and (folder / name).is_file()
    }


def unedited_files(folder: Path, record_folder: Path, inputs: Sequence[Path]) -> list[str]:
    """The files that are provably ours: none, if the record is missing or was cut short."""
    names = []
    with suppress(InputError):
        for name, sha256 in recorded_files(folder, record_folder).items():
            with suppress(OSError):  # Windows may not even let an open file be read
                if file_hash(folder / name) == sha256 and not is_among(folder / name, inputs):
                    names.append(name)
    return names


def blocker_of(folder: Path, name: str) -> Path | None:
    """A link on the way to a file, which could lead anywhere, or a file where a folder belongs."""
    path = folder
    for part in Path(name).parts:
        path /= part
        leaves = not path.resolve().is_relative_to(folder.resolve())  # as a junction on Windows may
        if path.is_symlink() or leaves or (path.is_file() and path != folder / name):
            return path
    return None


def is_among(path: Path, others: Iterable[Path]) -> bool:
    return any(other.exists() and path.samefile(other) for other in others)
