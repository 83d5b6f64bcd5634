"""Plan the size of a study.

`api.plan` makes one of two plans. From the `assumptions` about the classes, it works out the `widths` of the
intervals. From a pilot with readers, it works out the `power` of a reader study. `text` lays out both.
"""

from clineval.planning.api import plan

__all__ = ["plan"]
