"""Turn a library's failure to read a file into a message for the user."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from clineval.errors import InputError

_USUAL = (ValueError, OSError, EOFError, OverflowError, zipfile.BadZipFile, zlib.error)


@contextmanager
def reading_as(
    kind: str, path: Path, *errors: type[Exception], advice: str = "Save it again"
) -> Iterator[None]:
    """Report the usual errors of a damaged file, and a library's own `errors`, as an InputError."""
    expected: tuple[type[Exception], ...] = (*_USUAL, *errors)
    try:
        yield
    except InputError:
        raise
    except expected as error:
        raise InputError(f"{path.name} cannot be read as {kind} ({error}). {advice}.") from None
