"""A reader study. Each module answers one question about the panel of readers."""
