"""All declared measures, in the order of display."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from clineval.measures.measure import MEASURES, Measure
from clineval.results.metrics import Metric, Needs, Scope

_FIRST = [
    *("overall_calls", "weighted_kappa", "class_calls", "differential", "discrimination", "micro"),
    *("scores", "calibration", "utility", "agreement", "two_raters", "reads", "teamwork", "choices"),
]
# Any other file of this folder is found by itself, and its measures come last.
for _module in [*_FIRST, *(each.name for each in iter_modules([str(Path(__file__).parent)]))]:
    import_module(f"{__package__}.{_module}")


def catalogue(*needs: Needs) -> list[Measure]:
    """The measures with any of these needs; with none named, all."""
    chosen = (each for each in MEASURES if not needs or each.needs in needs)
    return sorted(chosen, key=lambda each: each.scope != "overall")


def declared_metrics() -> tuple[Metric, ...]:
    return tuple(each.metric for each in catalogue())


def against_truth() -> list[Measure]:
    """The measures of one rater against the reference standard."""
    return catalogue("calls", "scores", "probabilities", "top call", "ranking", "decisions")


def find(name: str, scope: Scope | None = None) -> Measure:
    """The measure of that name. A few names, such as brier, exist in more than one scope."""
    for each in catalogue():
        if each.name == name and scope in (None, each.scope):
            return each
    raise KeyError(f'There is no metric "{name}".')
