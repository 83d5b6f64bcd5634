"""All declared measures, in the order of display."""

from importlib import import_module

from clineval.measures.measure import MEASURES, Measure, Scope

_MODULES = [
    "overall_calls",
    "class_calls",
    "differential",
    "discrimination",
    "scores",
    "calibration",
    "utility",
    "agreement",
]
for _module in _MODULES:
    import_module(f"clineval.measures.{_module}")

CATALOGUE: tuple[Measure, ...] = tuple(sorted(MEASURES, key=lambda each: each.scope != "overall"))


def find(name: str, scope: Scope | None = None) -> Measure:
    """The measure of that name. A few names, such as brier, exist in more than one scope."""
    return next(each for each in CATALOGUE if each.name == name and scope in (None, each.scope))
