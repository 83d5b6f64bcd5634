"""The page's temporary folder, which is removed at exit or, if the page was killed, at the next start."""

import errno
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLock, Timeout

_PREFIX, _IN_USE, _SOFT_LOCK = "clineval-app-", "in-use", "soft-lock"
_NO_LOCKS = (errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS)


@contextmanager
def private_folder() -> Iterator[Path]:
    """Yield a folder that only the user can read. It is locked, so that another page leaves it alone."""
    _remove_abandoned()
    with ExitStack() as stack:
        temporary = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
        folder = Path(stack.enter_context(temporary))
        try:
            stack.enter_context(_system_lock(folder))
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            # Second best: it knows a dead page by the computer's name, which a laptop may change.
            stack.enter_context(SoftFileLock(folder / _SOFT_LOCK))
        (folder / _IN_USE).touch()
        yield folder


def _system_lock(folder: Path) -> BaseFileLock:
    return FileLock(folder / "lock", fallback_to_soft=False)


def _remove_abandoned() -> None:
    """Remove each folder whose lock can be taken, which shows that its page is dead."""
    for mark in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_IN_USE}"):
        folder = mark.parent
        with suppress(OSError, Timeout):
            is_soft = (folder / _SOFT_LOCK).exists()
            lock = SoftFileLock(folder / _SOFT_LOCK) if is_soft else _system_lock(folder)
            lock.acquire(timeout=0.1)  # the first attempt may only clear a dead page's soft lock
            lock.release()
            shutil.rmtree(folder)
