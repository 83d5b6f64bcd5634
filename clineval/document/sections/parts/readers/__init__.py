"""The questions of a reader study. Each has one table or one figure, and none unless the data allow it."""
