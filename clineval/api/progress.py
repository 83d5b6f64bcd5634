"""How a run tells how far it has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

# It is told the step (Reading, Choosing, Resampling or Writing) and the share of it that is done.
Progress = Callable[[str, float], None]


@contextmanager
def shown(progress: Progress | None) -> Iterator[Progress]:
    """The caller's own callback or, with none, a bar that appears on a terminal once a run is slow."""
    if progress is not None:
        yield progress
        return
    with tqdm(total=1, delay=0.5, leave=False, disable=None, bar_format="{l_bar}{bar}|") as bar:

        def advance(step: str, share: float) -> None:
            bar.set_description(step, refresh=False)
            bar.update(share - bar.n)

        yield advance
