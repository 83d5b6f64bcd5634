"""Only the user's own browser, on the page itself, gets an answer."""

import secrets
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.utils import redirect
from werkzeug.wrappers import Response

HOST = "127.0.0.1"
_REFUSED = "Refused. Open the whole address that clineval app printed, which ends in its key.\n"
_HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "connect-src 'self'; object-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("Cache-Control", "no-store"),
    ("Referrer-Policy", "same-origin"),  # a link to the slide viewer must not carry the key
    ("Cross-Origin-Opener-Policy", "same-origin"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-DNS-Prefetch-Control", "off"),
]


class Guard:
    """The key stands in the path. A cookie would go to every other server on this computer too."""

    def __init__(self, app: WSGIApplication) -> None:
        self._app, self._key = app, secrets.token_urlsafe(24)
        self._ticket: str | None = None
        self.port = 0

    @property
    def _origin(self) -> str:
        return f"http://{HOST}" + ("" if self.port == 80 else f":{self.port}")

    @property
    def address(self) -> str:
        return f"{self._origin}/{self._key}/"

    def address_for_one_visit(self) -> str:
        """To start a browser with, since other users of the computer can read its command line."""
        self._ticket = secrets.token_urlsafe(24)
        return f"{self._origin}/{self._ticket}/"

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def with_headers(status: str, headers: list[tuple[str, str]], *rest: Any) -> Any:
            others = [each for each in headers if each[0] not in dict(_HEADERS)]
            return start_response(status, [*others, *_HEADERS], *rest)

        return self._answer(environ)(environ, with_headers)

    def _answer(self, environ: WSGIEnvironment) -> WSGIApplication:
        key, _, rest = environ.get("PATH_INFO", "").removeprefix("/").partition("/")

        def is_key(known: str | None) -> bool:
            return known is not None and secrets.compare_digest(key.encode(), known.encode())

        is_ours = (
            f"http://{environ.get('HTTP_HOST')}" == self._origin == environ.get("HTTP_ORIGIN", self._origin)
        )
        # The page uses no socket. Waitress 3.1 removes the Upgrade header, but Connection still names it.
        wants_socket = "upgrade" in environ.get("HTTP_CONNECTION", "").lower()
        if is_ours and not wants_socket:
            if is_key(self._key):
                environ["SCRIPT_NAME"], environ["PATH_INFO"] = f"/{key}", f"/{rest}"
                return self._app
            if is_key(self._ticket):
                self._ticket = None
                return redirect(self.address)
        return Response(_REFUSED, 403)
