"""A second process works through the batches from the last, while this one works from the first.

This one never waits for it, and works out whatever has not arrived. Both run the same code on the same seeded
draws, so the results do not depend on who did what, or on whether there is a second core at all.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from threading import Thread

import numpy as np
from threadpoolctl import threadpool_limits

from clineval.intervals.contrast import Contrast, Interval
from clineval.intervals.estimate import estimate
from clineval.intervals.resampler import Resampler

Batch = tuple[Sequence[Contrast], Resampler]
Arrivals = dict[int, list[Interval]]  # by the place of their batch

# Of work besides the largest batch. Less is done before a second process has started.
_WORTH_A_PROCESS = 1e9
_MOST_CELLS = 2_000_000  # cases times classes, beyond which a second copy would take too much memory


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _work(batch: Batch) -> int:
    contrasts, resampler = batch
    return len(contrasts) * len(resampler.cases) * max(resampler.scheme.replicates, 1)


def _is_worthwhile(batches: Sequence[Batch]) -> bool:
    work = sum(sorted(map(_work, batches))[:-1])
    cells = max((len(each.cases) * len(each.cases.classes) for _, each in batches), default=0)
    has_python = bool(sys.executable) and not hasattr(sys, "frozen")
    return work >= _WORTH_A_PROCESS and cells <= _MOST_CELLS and has_python and _cores() > 1


def _hand_over(helper: "subprocess.Popen[bytes]", batches: Mapping[int, Batch], done: Arrivals) -> None:
    import cloudpickle  # which, unlike pickle, takes the functions within a measure

    assert helper.stdin and helper.stdout
    # If it has ended, or a batch changed while it was being copied, the rest is left to the first process.
    with suppress(OSError, EOFError, RuntimeError, pickle.PickleError):
        for place, batch in batches.items():
            helper.stdin.write(cloudpickle.dumps(batch))
            helper.stdin.flush()
            done[place] = pickle.load(helper.stdout)


def _started() -> "subprocess.Popen[bytes] | None":
    """None where the system allows no further process."""
    with suppress(OSError):
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
    return None


@contextmanager
def _helped(helper: "subprocess.Popen[bytes]", batches: Mapping[int, Batch]) -> Iterator[Arrivals]:
    done: Arrivals = {}
    messenger = Thread(target=_hand_over, args=(helper, batches, done), daemon=True)
    messenger.start()
    try:
        yield done
    finally:
        helper.kill()
        messenger.join()
        with suppress(OSError), helper:  # which closes its pipes
            pass


def estimate_all(
    batches: Sequence[Batch], progress: Callable[[float], None]
) -> Generator[tuple[int, list[Interval]], None, None]:
    """Each batch's place and intervals, in the order in which they are done."""
    work = [_work(each) for each in batches]
    # The largest stand at both ends, so that little is done twice where the two processes meet.
    by_size = sorted(range(len(batches)), key=lambda place: -work[place])
    waiting, finished = [*by_size[::2], *reversed(by_size[1::2])], 0

    def within_batch(share: float) -> None:
        progress((finished + share * work[place]) / sum(work))

    from_the_last = {each: batches[each] for each in reversed(waiting)}
    helper = _started() if _is_worthwhile(batches) else None
    with _helped(helper, from_the_last) if helper else nullcontext(Arrivals()) as arrived:
        while waiting:
            place = waiting.pop(-1 if waiting[-1] in arrived else 0)
            yield place, arrived.get(place) or estimate(*batches[place], within_batch)
            within_batch(1)
            finished += work[place]


def _help() -> None:
    """Until its input ends, as it does when the first process dies."""
    with suppress(EOFError), threadpool_limits(1), np.errstate(all="ignore"):
        while True:
            contrasts, resampler = pickle.load(sys.stdin.buffer)
            sys.stdout.buffer.write(pickle.dumps(estimate(contrasts, resampler, lambda share: None)))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _help()
