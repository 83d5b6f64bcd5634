"""The clineval command."""
