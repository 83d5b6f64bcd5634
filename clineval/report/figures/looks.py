# MOVED
from clineval.report.figures.drawing import INK, MUTED, FAINT, WHITE, BAND_OPACITY, Look, LOOKS, PALETTE, GLYPHS, GUIDE, Legend, channels, is_dark  # noqa  # fmt: skip
