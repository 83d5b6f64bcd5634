"""Evaluate many-class clinical classifiers with rare classes.

`score` gives one metric with its interval, `compare` a paired difference, and `scorer` a scorer for
scikit-learn. `evaluate` gives every metric, with tables, figures and a report.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from clineval.core.errors import InputError, InputWarning
from clineval.version import __version__

if TYPE_CHECKING:
    from clineval.api.evaluate import evaluate
    from clineval.api.result import Result
    from clineval.api.score import Score, compare, score
    from clineval.api.scorer import scorer
    from clineval.planning import plan
    from clineval.rebalancing import compare_rebalancing

__all__ = [
    "InputError",
    "InputWarning",
    "Result",
    "Score",
    "__version__",
    "compare",
    "compare_rebalancing",
    "evaluate",
    "plan",
    "score",
    "scorer",
]

# Imported on first use, so that `clineval --help` need not wait for pandas.
_MODULE_OF = {
    "score": "api.score",
    "compare": "api.score",
    "Score": "api.score",
    "scorer": "api.scorer",
    "evaluate": "api.evaluate",
    "Result": "api.result",
    "plan": "planning",
    "compare_rebalancing": "rebalancing",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'clineval' has no attribute '{name}'")
    globals()[name] = getattr(import_module(f"clineval.{_MODULE_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
