# MOVED
from clineval.report.tables import move_long_table_to_workbook as printed_if_short  # noqa  # fmt: skip
