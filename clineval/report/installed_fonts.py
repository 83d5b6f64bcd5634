# MOVED
from clineval.report.fonts import Face, use_font as using_font, check_font  # noqa  # fmt: skip
