"""Evaluate many-class clinical classifiers with rare classes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clineval.core.errors import InputError, InputWarning
from clineval.version import __version__

if TYPE_CHECKING:
    from clineval.api.evaluate import evaluate
    from clineval.api.result import Result
    from clineval.planning import plan
    from clineval.rebalancing import compare_rebalancing

__all__ = ["InputError", "InputWarning", "Result", "__version__", "compare_rebalancing", "evaluate", "plan"]

# Imported on first use, so that `clineval --help` need not wait for pandas.
_MODULE_OF = {
    "evaluate": "api.evaluate",
    "Result": "api.result",
    "plan": "planning",
    "compare_rebalancing": "rebalancing",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'clineval' has no attribute '{name}'")
    return getattr(import_module(f"clineval.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
