"""A signal to stop ends the process at once, unless it is caught. These let a run tidy up first."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

_FATAL = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK") if hasattr(signal, name)
]


@contextmanager
def _caught(numbers: Iterable[int], on_first: Callable[[int], None]) -> Iterator[None]:
    """The first signal is sent again at the end, so the process ends as its sender expects."""
    received: list[int] = []

    def handle(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:
            on_first(number)

    if threading.current_thread() is not threading.main_thread():  # only that one may catch signals
        numbers = ()
    earlier = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])


@contextmanager
def stopping_tidily() -> Iterator[None]:
    """A stop unwinds the work within, as Ctrl+C does. A program's own handlers stay in place."""

    def unwind(number: int) -> None:
        raise SystemExit(128 + number)

    with _caught([each for each in _FATAL if signal.getsignal(each) == signal.SIG_DFL], unwind):
        yield


@contextmanager
def not_stopping() -> Iterator[None]:
    """A stop, or Ctrl+C, waits for the end of the work within."""
    numbers = [
        each for each in (signal.SIGINT, *_FATAL) if signal.getsignal(each) not in (None, signal.SIG_IGN)
    ]
    with _caught(numbers, lambda number: None):
        yield
