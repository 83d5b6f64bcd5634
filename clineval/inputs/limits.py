"""Sizes well above real use. Past them the input is refused before it can fill the memory."""

MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CLASSES = 500
MAX_RATERS = 500
MAX_LEVELS = 50
MAX_PROBABILITIES = 200_000_000  # cases times classes, over all models
