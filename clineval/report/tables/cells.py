# MOVED
from clineval.report.cells import COUNTED, TESTED, EstimateCell, CellForm as Form, build_count_cell as count_cell, build_share_cell as share_cell, build_percent_cell as percent_cell, build_verdict_cell as verdict_cell, format_value_head as bare_head  # noqa  # fmt: skip
