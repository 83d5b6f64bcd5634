"""Refuse every request that does not come from the page itself, in the user's own browser."""

import secrets
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug.utils import redirect
from werkzeug.wrappers import Response

HOST = "127.0.0.1"
_SECRET_BYTES = 24
_DEFAULT_HTTP_PORT = 80
_REFUSED = "Refused. Open the whole address that clineval app printed, which ends in its key.\n"
_SECURITY_HEADERS = [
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
    """WSGI middleware that checks the secret key, host and origin of a request, and adds security headers.

    The key is part of the path, because a cookie would go to every other server on this computer too.
    """

    def __init__(self, app: WSGIApplication) -> None:
        self._app = app
        self._key = secrets.token_urlsafe(_SECRET_BYTES)
        self._ticket: str | None = None  # stands for the key, once
        self.port = 0

    @property
    def _origin(self) -> str:
        return f"http://{HOST}" if self.port == _DEFAULT_HTTP_PORT else f"http://{HOST}:{self.port}"

    @property
    def address(self) -> str:
        """The page's address, with its key."""
        return f"{self._origin}/{self._key}/"

    def issue_one_time_address(self) -> str:
        """Return an address that redirects to the page once.

        A browser is started with this, since other users of the computer can read its command line.
        """
        self._ticket = secrets.token_urlsafe(_SECRET_BYTES)
        return f"{self._origin}/{self._ticket}/"

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def start_secure_response(status: str, headers: list[tuple[str, str]], *rest: Any) -> Any:
            others = [(name, value) for name, value in headers if name not in dict(_SECURITY_HEADERS)]
            return start_response(status, [*others, *_SECURITY_HEADERS], *rest)

        return self._choose_handler(environ)(environ, start_secure_response)

    def _choose_handler(self, environ: WSGIEnvironment) -> WSGIApplication:
        """Return the application, a redirect to it, or a refusal."""
        key, _, path = environ.get("PATH_INFO", "").removeprefix("/").partition("/")
        has_our_host = f"http://{environ.get('HTTP_HOST')}" == self._origin
        has_our_origin = environ.get("HTTP_ORIGIN", self._origin) == self._origin
        # The page uses no socket. Waitress 3.1 removes the Upgrade header, but Connection still names it.
        wants_socket = "upgrade" in environ.get("HTTP_CONNECTION", "").lower()
        if has_our_host and has_our_origin and not wants_socket:
            if _is_secret(key, self._key):
                environ["SCRIPT_NAME"] = f"/{key}"
                environ["PATH_INFO"] = f"/{path}"
                return self._app
            if _is_secret(key, self._ticket):
                self._ticket = None
                return redirect(self.address)
        return Response(_REFUSED, 403)


def _is_secret(text: str, secret: str | None) -> bool:
    return secret is not None and secrets.compare_digest(text.encode(), secret.encode())
