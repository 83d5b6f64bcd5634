"""What the results keep of a reader study, beside its estimates."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

TimeUnit = Literal["seconds", "minutes", "milliseconds", ""]


@dataclass(frozen=True)
class ReadScales:
    """How the readers' confidence and time were recorded."""

    # Each level from the least sure up, with its word if it has one. On a fine scale, where each band starts.
    confidence: Mapping[float, str] = field(default_factory=dict)
    is_in_bands: bool = False
    time_unit: TimeUnit = ""
