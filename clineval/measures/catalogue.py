"""Import every declared measure, in the order of display, and look measures up."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from clineval.measures.measure import MEASURES, Measure
from clineval.questions import import_from_each_question
from clineval.results.metrics import Metric, Needs, Scope

_DISPLAY_ORDER = (
    "class_calls",
    "overall_calls",
    "partial_credit",
    "discrimination",
    "proper_scores",
    "calibration",
    "utility",
    "agreement",
    "reads",
    "teamwork",
    "choices",
    "cohorts",
)

# What the measures of one rater against the reference standard need.
PERFORMANCE_NEEDS: tuple[Needs, ...] = (
    "calls",
    "scores",
    "probabilities",
    "top call",
    "ranking",
    "decisions",
)


def _import_measures() -> None:
    """Import the listed modules, any other of this folder, and the questions' own, which need no entry."""
    all_modules = [module.name for module in iter_modules([str(Path(__file__).parent)])]
    for name in [*_DISPLAY_ORDER, *all_modules]:
        import_module(f"{__package__}.{name}")
    import_from_each_question("measures")


_import_measures()


def list_measures(*needs: Needs) -> list[Measure]:
    """Return the measures with any of these needs, or all if none is given. The overall ones come first."""
    measures = [measure for measure in MEASURES if not needs or measure.needs in needs]
    return sorted(measures, key=lambda measure: measure.scope != "overall")


def list_metrics() -> tuple[Metric, ...]:
    """Return the description of every measure, in the order of display."""
    return tuple(measure.metric for measure in list_measures())


def find_measure(name: str, scope: Scope | None = None) -> Measure:
    """Return the first measure of that name. A few names, such as brier, exist in more than one scope."""
    for measure in list_measures():
        if measure.name == name and scope in (None, measure.scope):
            return measure
    raise KeyError(f'There is no metric "{name}".')
