"""The output folder changes all at once or not at all, and only our own unedited files are replaced."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from clineval.errors import InputError, about
from clineval.writers.ownership import blocker_of, is_among, recorded_files
from clineval.writers.record import PRIVATE, RECORD_NAME, Record, file_hash, with_record
from clineval.writers.signals import not_stopping, stopping_tidily
from clineval.writers.swap import discard, leftover_swaps, make_folder, put_back, swap_in

# A marker file, and not flock, which some file systems lack and others honour on one computer only.
# It names its process, so that of a killed run is taken over by the next run on the same computer.
_LOCK = ".clineval-writing"
_WAIT_SECONDS = 30


def check_folder(folder: Path, names: Iterable[str] = (), inputs: Iterable[Path] = ()) -> None:
    """Raise InputError now if a report that holds these files could not be written. Changes nothing."""
    with _refusing(folder):
        _check_place(folder)
        # In the middle of a swap, the files can be judged only once they have been put back.
        if (folder / RECORD_NAME).exists() or not leftover_swaps(folder):
            _replaceable(folder, [*names, RECORD_NAME], list(inputs))


@contextmanager
def output_folder(
    folder: Path, record: Record, private: Mapping[str, bytes], inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """Yield a temporary directory for the public files. The `private` ones never stand in it.

    On success they all, and the record with their hashes, take the place of the earlier report.
    """
    with stopping_tidily(), _refusing(folder):
        with tempfile.TemporaryDirectory(prefix="clineval-", ignore_cleanup_errors=True) as temporary:
            yield (staging := Path(temporary))
            paths = filter(Path.is_file, staging.rglob("*"))
            files = {path.relative_to(staging).as_posix(): path.read_bytes() for path in paths}
        files |= {f"{PRIVATE}/{name}": content for name, content in private.items()}
        _install(with_record(record, files), folder, list(inputs))


@contextmanager
def _refusing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        which = f" ({Path(error.filename).name})" if error.filename else ""
        raise InputError(
            f"The report could not be written to {folder}: {error.strerror or error}{which}. Close any of "
            "its files that are open in another program, and check that the disk has room and you may "
            "write there.",
            option="output",
        ) from error


def _install(files: Mapping[str, bytes], folder: Path, inputs: Sequence[Path]) -> None:
    from filelock import SoftFileLock, Timeout

    _check_place(folder)
    with ExitStack() as held, ExitStack() as tidy:
        make_folder(folder, tidy)
        try:
            tidy.enter_context(SoftFileLock(folder / _LOCK, timeout=_WAIT_SECONDS))
        except Timeout:
            raise InputError(
                f"Another run is writing to {folder}. Wait for it to end, or choose another output folder. "
                f"If you are sure that no run is, on any computer, delete the file {folder / _LOCK}.",
                option="output",
            ) from None
        # From here on, private files stand outside private/.
        held.enter_context(not_stopping())
        leftovers = leftover_swaps(folder)
        for swap in leftovers:
            put_back(swap, inputs)
        earlier = _replaceable(folder, list(files), inputs)
        for swap in leftovers:
            discard(swap, inputs)
        discard(swap_in(files, folder, earlier), inputs)


@about("output")
def _replaceable(folder: Path, names: Sequence[str], inputs: Sequence[Path]) -> list[str]:
    """The files of the earlier report, once it is certain that nothing of the user's is in the way."""
    has_report = (folder / RECORD_NAME).exists()
    hashes = recorded_files(folder, folder) if has_report else {}
    earlier = [*hashes, RECORD_NAME] if has_report else []
    problems = []
    for name in earlier:
        if is_among(folder / name, inputs):
            problems.append(f"{folder / name} is an input of this run, and would be replaced.")
        elif name in hashes and file_hash(folder / name) != hashes[name]:
            problems.append(
                f"{folder / name} was edited after clineval wrote it, and the edits would be lost."
            )
    ours = [folder / name for name in earlier]
    for name in names:
        path = folder / name
        if blocker := blocker_of(folder, name):
            problems.append(f"{blocker} is a link or a file, where the report needs its own.")
        elif path.exists() and not is_among(path, ours):
            what = "is an input of this run" if is_among(path, inputs) else "was not written by clineval"
            problems.append(f"{path} {what}, and would be overwritten.")
    if problems:
        remedy = "Move or rename it, or choose another output folder."
        raise InputError(*(f"{problem} {remedy}" for problem in dict.fromkeys(problems)))
    return earlier


@about("output")
def _check_place(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so it cannot hold the report. Choose another output folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"You may not write in {nearest}. Choose another output folder.")
