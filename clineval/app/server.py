"""Serve the page on this computer alone, until it is told to stop."""

import logging
import tempfile
import webbrowser
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from waitress import create_server

from clineval.app.editing.opening import started_with
from clineval.app.guard import HOST, Guard
from clineval.app.private_folder import private_folder
from clineval.app.site import make_site
from clineval.app.uploads import MAX_REQUEST
from clineval.app.workspace import Workspace
from clineval.errors import InputError
from clineval.writers.signals import stopping_tidily


@contextmanager
def _temporary_files_in(folder: Path) -> Iterator[None]:
    """Also those that libraries make of an upload or a report on its way."""
    earlier, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = earlier


def serve(inputs: Sequence[Path], port: int, open_browser: bool, announce: Callable[[str], None]) -> None:
    """With port 0 the system chooses a free one. `announce` is given the address."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # requests that wait are no news
    stopped = Event()
    with (
        stopping_tidily(),
        private_folder() as root,
        _temporary_files_in(root),
        closing(Workspace(root)) as work,
    ):
        guard = Guard(make_site(work, stopped.set))
        try:
            server = create_server(
                guard, host=HOST, port=port, threads=6, max_request_body_size=MAX_REQUEST, ident=""
            )
        except OSError as error:
            raise InputError(
                f"Port {port} cannot be used: {error.strerror}. Leave out --port, or choose another."
            ) from None
        guard.port = int(server.effective_port)
        if inputs:
            work.change(started_with(work.draft, inputs), "Opening the input")
            work.saved = work.draft
        Thread(target=server.run, daemon=True).start()
        announce(guard.address)
        if open_browser:
            Thread(target=webbrowser.open, args=[guard.address_for_one_visit()], daemon=True).start()
        with suppress(KeyboardInterrupt):
            while not stopped.wait(0.2):  # in short waits, which Ctrl+C ends on Windows too
                pass
