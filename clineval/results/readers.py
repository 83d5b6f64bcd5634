"""What the results keep of a reader study, beside its estimates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from clineval.results.counts import Share
from clineval.results.keys import Place

TimeUnit = Literal["seconds", "minutes", "milliseconds", ""]


@dataclass(frozen=True)
class ReadScales:
    """How the readers' confidence and time were recorded."""

    # Each level from the least sure up, with its word if it has one. On a fine scale, where each band starts.
    confidence: Mapping[float, str] = field(default_factory=dict)
    is_in_bands: bool = False
    time_unit: TimeUnit = ""


class OwnConfusion(NamedTuple):
    """A model's confusion that the readers made far less often or never, on the cases that they read."""

    place: Place
    truth: str
    call: str
    by_model: Share  # of the class's cases
    by_readers: Share  # of their reads of the class
