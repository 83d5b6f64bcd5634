"""Plan the size of a study.

From `assumptions` come the `widths` of its intervals, as `text`. From a `reader_pilot` comes the `power` of a
reader study, as `reader_text`.
"""

from clineval.planning.api import plan

__all__ = ["plan"]
