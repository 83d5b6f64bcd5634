# MOVED
from clineval.intervals.difference import clip_group_differences as cut_between_groups  # noqa
