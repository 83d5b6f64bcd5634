# MOVED
from clineval.report.sections import estimate_lines as lines_taken, count_first_page_lines as room_on_first_page, count_page_lines as lines_on_page, LINES_PER_INCH as LINES_IN_INCH  # noqa  # fmt: skip
