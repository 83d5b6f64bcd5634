"""Evaluate many-class clinical classifiers with rare classes."""

from clineval.errors import InputError
from clineval.version import __version__

__all__ = ["InputError", "__version__"]
