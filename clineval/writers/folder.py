"""Write the output folder all at once or not at all, and replace only files that we wrote and nobody edited.

The new files go first into `new/` in a swap folder. The earlier report moves to `old/` beside it, and the new
files move into its place. A record.json always moves last, so where it lies shows how far a killed run got,
and the next run can undo that.
"""

import os
import re
import shutil
import signal
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from clineval.core.errors import InputError, blame_option
from clineval.writers.record import PRIVATE, RECORD_NAME, Record, add_record_file, hash_file, read_record

# A marker file, and not flock, which some file systems lack and others honour on one computer only.
# It names its process, so that of a killed run is taken over by the next run on the same computer.
_LOCK_FILE = ".clineval-writing"
_WAIT_SECONDS = 30
# Inside the output folder, so that files change places by renaming. Numbered, if a leftover has the name.
_SWAP_FOLDER = ".clineval-swap"
# These end the process at once, unless they are caught.
_FATAL_SIGNALS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK") if hasattr(signal, name)
]


def check_folder(folder: Path, names: Iterable[str] = (), inputs: Iterable[Path] = ()) -> None:
    """Raise InputError now if a report with files of these names could not be written. Change nothing.

    `inputs` are the files that the run reads, which must not be replaced.
    """
    with _explain_os_errors(folder):
        _check_writable(folder)
        # In the middle of a swap, the files can be judged only once they have been put back.
        if (folder / RECORD_NAME).exists() or not _find_leftover_swaps(folder):
            _find_files_to_replace(folder, [*names, RECORD_NAME], list(inputs))


@contextmanager
def stage_output(
    folder: Path, record: Record, private: Mapping[str, bytes], inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """Yield a temporary directory for the public files, and on success replace the report in `folder`.

    The new report is those files, the `private` ones (which never stand in the temporary directory), and the
    record with all their hashes. `inputs` are as for `check_folder`.
    """
    with unwind_on_signal(), _explain_os_errors(folder):
        with tempfile.TemporaryDirectory(prefix="clineval-", ignore_cleanup_errors=True) as temporary:
            staging = Path(temporary)
            yield staging
            paths = filter(Path.is_file, staging.rglob("*"))
            files = {path.relative_to(staging).as_posix(): path.read_bytes() for path in paths}
        files |= {f"{PRIVATE}/{name}": content for name, content in private.items()}
        _replace_report(add_record_file(record, files), folder, list(inputs))


@contextmanager
def _explain_os_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        file_name = f" ({Path(error.filename).name})" if error.filename else ""
        raise InputError(
            f"The report could not be written to {folder}: {error.strerror or error}{file_name}. Close any "
            "of its files that are open in another program, and check that the disk has room and you may "
            "write there.",
            option="output",
        ) from error


def _replace_report(files: Mapping[str, bytes], folder: Path, inputs: Sequence[Path]) -> None:
    from filelock import SoftFileLock, Timeout

    _check_writable(folder)
    # Signals wait from when the lock is taken until after it is released, which takes two stacks.
    with ExitStack() as signal_guard, ExitStack() as cleanup:
        _make_folder(folder, cleanup)
        try:
            cleanup.enter_context(SoftFileLock(folder / _LOCK_FILE, timeout=_WAIT_SECONDS))
        except Timeout:
            raise InputError(
                f"Another run is writing to {folder}. Wait for it to end, or choose another output folder. "
                f"If you are sure that no run is, on any computer, delete the file {folder / _LOCK_FILE}.",
                option="output",
            ) from None
        # From here on, private files stand outside private/.
        signal_guard.enter_context(_defer_signals())
        leftovers = _find_leftover_swaps(folder)
        for leftover in leftovers:
            _undo_swap(leftover, inputs)
        old_names = _find_files_to_replace(folder, list(files), inputs)
        for leftover in leftovers:
            _discard_swap(leftover, inputs)
        swap = _swap_files(files, folder, old_names)
        _discard_swap(swap, inputs)


# Which files are provably ours, and so may be replaced or deleted.


@blame_option("output")
def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so it cannot hold the report. Choose another output folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"You may not write in {nearest}. Choose another output folder.")


@blame_option("output")
def _find_files_to_replace(folder: Path, new_names: Sequence[str], inputs: Sequence[Path]) -> list[str]:
    """Return the files of the earlier report, or raise InputError if anything of the user's is in the way."""
    has_report = (folder / RECORD_NAME).exists()
    hashes = _find_recorded_files(folder, folder) if has_report else {}
    old_names = [*hashes, RECORD_NAME] if has_report else []
    problems = []
    for name in old_names:
        path = folder / name
        if _is_among(path, inputs):
            problems.append(f"{path} is an input of this run, and would be replaced.")
        elif name in hashes and hash_file(path) != hashes[name]:
            problems.append(f"{path} was edited after clineval wrote it, and the edits would be lost.")
    old_paths = [folder / name for name in old_names]
    for name in new_names:
        path = folder / name
        if blocker := _find_blocker(folder, name):
            problems.append(f"{blocker} is a link or a file, where the report needs its own.")
        elif path.exists() and not _is_among(path, old_paths):
            reason = "is an input of this run" if _is_among(path, inputs) else "was not written by clineval"
            problems.append(f"{path} {reason}, and would be overwritten.")
    if problems:
        remedy = "Move or rename it, or choose another output folder."
        raise InputError(*(f"{problem} {remedy}" for problem in dict.fromkeys(problems)))
    return old_names


def _find_recorded_files(folder: Path, record_folder: Path) -> dict[str, str]:
    """Return the recorded hash of each file in `folder` that the record in `record_folder` lists."""
    hashes = {}
    for name, sha256 in read_record(record_folder).outputs.items():
        leads_outside = Path(name).anchor or ".." in Path(name).parts
        if not leads_outside and not _find_blocker(folder, name) and (folder / name).is_file():
            hashes[name] = sha256
    return hashes


def _find_unedited_files(folder: Path, record_folder: Path, inputs: Sequence[Path]) -> list[str]:
    """Return the files that are provably ours: none, if the record is missing or was cut short."""
    names = []
    with suppress(InputError):
        for name, sha256 in _find_recorded_files(folder, record_folder).items():
            with suppress(OSError):  # Windows may not even let an open file be read
                if hash_file(folder / name) == sha256 and not _is_among(folder / name, inputs):
                    names.append(name)
    return names


def _find_blocker(folder: Path, name: str) -> Path | None:
    """Return a link on the way to a file, which could lead anywhere, or a file where a folder belongs."""
    path = folder
    for part in Path(name).parts:
        path /= part
        leads_outside = not path.resolve().is_relative_to(folder.resolve())  # as a junction on Windows may
        if path.is_symlink() or leads_outside or (path.is_file() and path != folder / name):
            return path
    return None


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    return any(other.exists() and path.samefile(other) for other in others)


# Exchanging old files for new ones, and undoing or clearing away an exchange that was cut off.


def _swap_files(files: Mapping[str, bytes], folder: Path, old_names: Sequence[str]) -> Path:
    """Put `files` in the place of the old ones, and return the swap folder that now holds those.

    Each step first registers how to undo it, so that an interruption is safe anywhere.
    """
    swap = _choose_swap_folder(folder)
    with ExitStack() as undo:
        swap.mkdir()
        undo.callback(_remove_if_empty, swap)
        undo.callback(shutil.rmtree, swap / "new", ignore_errors=True)
        for name, content in files.items():
            _make_folder((swap / "new" / name).parent, undo)
            (swap / "new" / name).write_bytes(content)
        for name in old_names:
            _move(folder / name, swap / "old" / name, undo)
        for name in files:
            _move(swap / "new" / name, folder / name, undo)
        undo.pop_all()
    for parent in {(folder / name).parent for name in old_names}:
        _remove_if_empty(parent)
    _restrict_to_owner(folder, [name for name in files if name.startswith(f"{PRIVATE}/")])
    return swap


def _choose_swap_folder(folder: Path) -> Path:
    swap = folder / _SWAP_FOLDER
    number = 1
    while os.path.lexists(swap):
        number += 1
        swap = folder / f"{_SWAP_FOLDER}-{number}"
    return swap


def _find_leftover_swaps(folder: Path) -> list[Path]:
    """Return the swap folders of other runs. An unfinished one comes first, since it has the last report."""
    swaps = [
        path
        for path in folder.glob(f"{_SWAP_FOLDER}*")
        if re.fullmatch(r"(-\d+)?", path.name.removeprefix(_SWAP_FOLDER))
        and not _find_blocker(folder, f"{path.name}/old")
        and not _find_blocker(folder, f"{path.name}/new")
    ]
    return sorted(swaps, key=lambda swap: not (swap / "new" / RECORD_NAME).exists())


def _undo_swap(swap: Path, inputs: Sequence[Path]) -> None:
    """Undo the moves of a killed run."""
    folder = swap.parent
    new, old = swap / "new", swap / "old"
    if (folder / RECORD_NAME).exists():
        record_folder = folder
    else:
        record_folder = old
        for name in _find_unedited_files(folder, new, inputs):
            _move_back(new / name, folder / name)
    for name in [*_find_unedited_files(old, record_folder, inputs), RECORD_NAME]:
        if not _find_blocker(folder, name):
            _move_back(folder / name, old / name)


def _discard_swap(swap: Path, inputs: Sequence[Path]) -> None:
    """Delete what is ours. The rest stays, as does what Windows holds open, for a later run to try again."""
    old = swap / "old"
    shutil.rmtree(swap / "new", ignore_errors=True)
    with suppress(OSError, InputError):
        for name in _find_unedited_files(old, old, inputs):
            _remove_file(old / name)
        if not _find_recorded_files(old, old):
            _remove_file(old / RECORD_NAME)
    for path, _, _ in os.walk(swap, topdown=False):
        _remove_if_empty(Path(path))


def _make_folder(path: Path, undo: ExitStack) -> None:
    if not path.is_dir():
        _make_folder(path.parent, undo)
        undo.callback(_remove_if_empty, path)
        path.mkdir(mode=0o700 if path.name == PRIVATE else 0o777, exist_ok=True)


def _move(source: Path, target: Path, undo: ExitStack) -> None:
    _make_folder(target.parent, undo)
    undo.callback(_move_back, source, target)
    source.rename(target)


def _move_back(source: Path, target: Path) -> None:
    """Undo a move from `source` to `target`, if it happened."""
    if target.exists() and not source.exists():
        source.parent.mkdir(parents=True, exist_ok=True)
        target.rename(source)


def _remove_file(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        path.rmdir()


def _restrict_to_owner(folder: Path, private_names: Sequence[str]) -> None:
    with suppress(OSError):  # memory sticks and some network drives have no permissions
        for name in private_names:
            (folder / PRIVATE).chmod(0o700)
            (folder / name).chmod(0o600)


# Tidying up before a signal ends the process.


@contextmanager
def unwind_on_signal() -> Iterator[None]:
    """Make a signal to stop unwind the enclosed work, as Ctrl+C does, so that its clean-up runs.

    A program's own signal handlers stay in place.
    """

    def unwind(number: int) -> None:
        raise SystemExit(128 + number)

    unhandled = [number for number in _FATAL_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    with _catch_signals(unhandled, unwind):
        yield


@contextmanager
def _defer_signals() -> Iterator[None]:
    """Make a signal to stop, or Ctrl+C, wait for the end of the enclosed work."""
    stopping = (signal.SIGINT, *_FATAL_SIGNALS)
    numbers = [number for number in stopping if signal.getsignal(number) not in (None, signal.SIG_IGN)]
    with _catch_signals(numbers, lambda number: None):
        yield


@contextmanager
def _catch_signals(numbers: Iterable[int], on_first_signal: Callable[[int], None]) -> Iterator[None]:
    """Catch these signals. The first is sent again at the end, so the process ends as its sender expects."""
    received: list[int] = []

    def handle(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:
            on_first_signal(number)

    if threading.current_thread() is not threading.main_thread():  # only that one may catch signals
        numbers = ()
    previous_handlers = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
