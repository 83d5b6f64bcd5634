# MOVED
from clineval.report.figures.drawing import PANEL_GAP, LETTER_HEIGHT, arrange_panels as lettered, add_notice as with_notice  # noqa  # fmt: skip
