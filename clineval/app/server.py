"""Build the Flask application, and serve it on this computer alone until it is told to stop."""

import logging
import tempfile
import webbrowser
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path
from threading import Event, Thread

from flask import Flask
from jinja2 import StrictUndefined
from waitress import create_server

from clineval.app.editing.new_files import open_in_place
from clineval.app.guard import HOST, Guard
from clineval.app.pages import columns, common, files, labels, options, parts, report, results
from clineval.app.private_folder import MAX_REQUEST_BYTES, private_folder
from clineval.app.workspace import Workspace
from clineval.core.errors import InputError
from clineval.inputs.tables.files import MAX_FILES
from clineval.writers.folder import unwind_on_signal

_THREADS = 6
_MAX_OTHER_FORM_PARTS = 10  # besides the files of a drop
_POLL_SECONDS = 0.2


def create_app(workspace: Workspace, stop: Callable[[], object]) -> Flask:
    """Return the Flask application for a workspace. It calls `stop` when the user quits."""
    app = Flask(__name__)
    app.config.update(
        WORKSPACE=workspace,
        STOP_SERVER=stop,
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        MAX_FORM_PARTS=MAX_FILES + _MAX_OTHER_FORM_PARTS,
    )
    app.jinja_env.undefined = StrictUndefined  # or a renamed attribute would silently print as nothing
    app.jinja_env.trim_blocks = True
    app.jinja_env.lstrip_blocks = True
    app.jinja_env.globals.update(parts.TEMPLATE_FUNCTIONS)
    # Load matplotlib and compile the templates now, and not while the user waits for a first result.
    import_module("clineval.writers.figure_files")
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)
    for module in (files, columns, labels, options, results, report, common):
        app.register_blueprint(module.blueprint)
    return app


def serve(inputs: Sequence[Path], port: int, open_browser: bool, announce: Callable[[str], None]) -> None:
    """Serve the page until the user quits or presses Ctrl+C.

    `inputs` are a study file or tables to open. With port 0 the system chooses a free one. `announce` is
    called with the page's address.
    """
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    stopped = Event()
    with (
        unwind_on_signal(),
        private_folder() as root,
        _redirect_temporary_files(root),
        closing(Workspace(root)) as workspace,
    ):
        guard = Guard(create_app(workspace, stopped.set))
        try:
            server = create_server(
                guard,
                host=HOST,
                port=port,
                threads=_THREADS,
                max_request_body_size=MAX_REQUEST_BYTES,
                ident="",
            )
        except OSError as error:
            raise InputError(
                f"Port {port} cannot be used: {error.strerror}. Leave out --port, or choose another."
            ) from None
        guard.port = int(server.effective_port)
        if inputs:
            workspace.change(open_in_place(workspace.draft, inputs), "Opening the input")
            workspace.saved_draft = workspace.draft
        Thread(target=server.run, daemon=True).start()
        announce(guard.address)
        if open_browser:
            Thread(target=webbrowser.open, args=[guard.issue_one_time_address()], daemon=True).start()
        with suppress(KeyboardInterrupt):
            while not stopped.wait(_POLL_SECONDS):  # in short waits, which Ctrl+C ends on Windows too
                pass


@contextmanager
def _redirect_temporary_files(folder: Path) -> Iterator[None]:
    """Keep all temporary files in the folder, also those that libraries make of an upload or a report."""
    previous = tempfile.tempdir
    tempfile.tempdir = str(folder)
    try:
        yield
    finally:
        tempfile.tempdir = previous
