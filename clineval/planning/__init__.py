"""Plan the size of a study: from `assumptions`, the `widths` of its intervals, as `text`."""

from clineval.planning.api import plan

__all__ = ["plan"]
