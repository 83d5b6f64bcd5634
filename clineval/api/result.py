"""What `evaluate` returns."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from clineval.api.progress import Progress, shown
from clineval.api.publish import publish
from clineval.core.errors import InputError, InputWarning
from clineval.core.labels import resolve_label
from clineval.core.options import LAYOUT_OPTIONS
from clineval.core.templates import load_template
from clineval.core.validation import validated
from clineval.engine.run import finish_results
from clineval.inputs.study import Study
from clineval.questions.claims.results import Claim
from clineval.questions.probabilities.analysis_curves import with_curves
from clineval.questions.verdict.results import Decision, Outcome, meets_marks
from clineval.report.blocks import Table
from clineval.report.build import build_document, check_layout
from clineval.report.console import summary_blocks
from clineval.report.console.disclosure import disclosure_blocks
from clineval.report.findings import statements
from clineval.report.installed_fonts import using_font
from clineval.report.plots import plot
from clineval.report.report import Report
from clineval.results.counts import Matrix
from clineval.results.curves import Band, Curve
from clineval.results.finished import FinishedResults
from clineval.results.keys import Place, View
from clineval.results.nouns import check_nouns
from clineval.writers.cells import to_frame
from clineval.writers.html import to_html
from clineval.writers.text import to_console, to_text

if TYPE_CHECKING:
    import matplotlib.figure

_LAYOUT_OPTIONS = (*LAYOUT_OPTIONS, "template", "primary_metric")
_CURVE_COLUMNS = {
    "roc": ["false_positive_rate", "sensitivity"],
    "precision_recall": ["sensitivity", "ppv"],
    "calibration": ["probability", "estimate", "conf_low", "conf_high"],
}


class Result:
    """Print it for R-style text. It shows the user's own data whole; only `report` withholds any."""

    def __init__(self, results: FinishedResults, study: Study) -> None:
        self._results = results
        self._study = study  # for what is private: readers' names, and the cases called wrongly

    def __str__(self) -> str:
        return to_console(summary_blocks(self._results, self._study.identities.readers))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return to_html(summary_blocks(self._results, self._study.identities.readers))

    def _with_own_names(self, raters: pd.Series) -> pd.Series:
        names = self._study.identities.readers
        return raters.map(lambda name: names.get(name, name)) if names else raters

    def tidy(self) -> pd.DataFrame:
        """Every number, one row each, at full precision."""
        frame = self._results.estimates.frame()
        return frame.assign(**{column: self._with_own_names(frame[column]) for column in ("rater", "versus")})

    def glance(self) -> pd.DataFrame:
        """One row for each model or reader (in each cohort), with the overall estimates."""
        rows: dict[Place, dict[str, Any]] = {}
        for row in self._results.estimates:
            key = row.key
            is_main = not (key.view or key.versus or key.minus_group or key.group.subgroup)
            if is_main and row.metric.scope == "overall":
                opening = {"group": str(key.group), "rater": key.rater, "n": row.cases}
                rows.setdefault(Place(key.rater, key.group), opening)[key.metric] = row.estimate
        frame = pd.DataFrame(list(rows.values()) or {"group": [], "rater": [], "n": []})
        frame = frame.astype({"group": str, "rater": str, "n": "Int64"})
        frame["rater"] = self._with_own_names(frame["rater"])
        return frame if self._results.cohorts[0].name else frame.drop(columns="group")

    def findings(self) -> list[str]:
        """What most changes the reading of the results, the weightiest first."""
        report = Report.of(self._results).without_nouns()
        return [statement.text(report) for statement in statements(report)]

    @property
    def passed(self) -> bool:
        """Whether every claim holds and, if there are pass marks, the verdict is go."""
        return all(claim.holds for claim in self._results.all_of(Claim)) and meets_marks(self._results)

    @property
    def verdict(self) -> Outcome | None:
        """Return "go", "no go" or "not yet known", from the pass marks and the checks. None without marks."""
        decision = self._results.one_of(Decision)
        return decision.outcome if decision else None

    def _with_curves(self, view: View = "") -> FinishedResults:
        self._results = with_curves(self._results, self._study, view)
        return self._results

    def _public_name(self, rater: str | None) -> str | None:
        return None if rater is None else self._study.identities.get_public_name(str(rater))

    def _place(self, rater: str | None, cohort: str | None, view: str) -> Place:
        if not self._results.has_reference:
            raise InputError("This needs a reference standard. Name its column with truth.", option="truth")
        cohorts = {each.name: each for each in self._results.cohorts}
        if cohort is None and len(cohorts) > 1:
            raise InputError(f"Cohorts are never pooled. Give cohort as one of: {', '.join(cohorts)}.")
        chosen = cohorts[
            next(iter(cohorts)) if cohort is None else resolve_label("cohort", cohort, list(cohorts))
        ]
        counted = (place.view for place in self._results.matrices if place.group == chosen.group)
        views = {str(each): each for each in (*chosen.views, *counted) if each}
        names = [each.name for each in chosen.raters]
        return Place(
            resolve_label("rater", self._public_name(rater) or (*chosen.models, *names)[0], names),
            chosen.group,
            views[resolve_label("view", view, list(views))] if view else "",
        )

    def _matrix(self, rater: str | None, cohort: str | None, view: str) -> Matrix:
        place = self._place(rater, cohort, view)
        facts = self._results.cohort_of(place.group).rater(place.rater)
        if facts and not facts.makes_calls:
            raise InputError(
                f"{place.rater} gives a score and no call, so it has no counts. Name a column of calls with "
                'predicted, or see curve("roc").'
            )
        if place not in self._results.matrices:
            raise InputError(
                f"{place.rater} has no counts in the {place.view} view. A target mix reweights the cases, "
                "and some views are not of every rater. See tidy()."
            )
        return self._results.matrices[place]

    def confusion(self, rater: str | None = None, cohort: str | None = None, view: str = "") -> pd.DataFrame:
        """Counts, with the reference down the rows and the call across. By default, the leading model's.

        With several runs they are the mean counts of a run; `view="ensemble"` gives the ensemble's.
        """
        matrix = self._matrix(rater, cohort, view)
        down, across = pd.Index(matrix.classes, name="Reference"), [*matrix.classes, "(no call)"]
        frame = pd.DataFrame(matrix.counts, down, pd.Index(across, name="Prediction"), copy=True)
        return frame if matrix.no_call else frame.iloc[:, :-1]

    def two_by_two(self, rater: str | None = None, cohort: str | None = None, view: str = "") -> pd.DataFrame:
        """Each class against the rest: TP, FP, FN and TN."""
        matrix = self._matrix(rater, cohort, view)
        return pd.DataFrame(matrix.two_by_two, pd.Index(matrix.classes, name="Class"))

    def curve(
        self,
        kind: Literal["roc", "precision_recall", "calibration"],
        rater: str | None = None,
        cohort: str | None = None,
        view: str = "",
    ) -> pd.DataFrame:
        """The points of each class's curve. Decision curves are the `net_benefit` rows of `tidy()`."""
        name, place = resolve_label("curve", kind, list(_CURVE_COLUMNS)), self._place(rater, cohort, view)
        curves = self._with_curves(place.view).curves.get(place)
        facts = self._results.cohort_of(place.group).rater(place.rater)
        if facts and facts.has_raw_scores and name == "calibration":
            raise InputError(
                f"{place.rater} gives scores, which are no probabilities and have no calibration."
            )
        if facts and facts.has_confidence_alone:
            raise InputError(f'{place.rater} has no probabilities for each class. See plot("top_call").')
        if curves is None or not curves.prevalence:
            raise InputError(f"{place.rater} has no probabilities here.")

        lines: Mapping[str, Curve | Band] = curves.roc if name == "roc" else curves.precision_recall
        if name == "calibration":
            lines = {label: each.smooth for label, each in curves.calibration.items() if each.smooth}
        points = [(label, *point) for label, line in lines.items() for point in zip(*line, strict=True)]
        return pd.DataFrame(points, columns=["label", *_CURVE_COLUMNS[name]])

    def plot(
        self,
        kind: str = "confusion",
        rater: str | None = None,
        cohort: str | None = None,
        classes: str | Sequence[str] | None = None,
        *,
        ax: Any = None,
        size: float | tuple[float, float] | None = None,
        colours: Any = None,
    ) -> "matplotlib.figure.Figure":
        """A figure of the report: confusion, forest, roc, precision_recall, calibration, decision, ...

        `ax` is matplotlib axes to draw into, or one for each panel. `size` is a width in inches, or a width
        and a height. `colours` replace those of the first, second and further series.
        """
        from clineval.api.plotting import plotted

        draw = partial(plot, kind=kind, rater=self._public_name(rater), cohort=cohort, classes=classes)
        with using_font(self._results.options.font):
            return plotted(Report.of(self._with_curves()), draw, ax, size, colours)

    def _tables(self) -> dict[str, Table]:
        return {each.anchor: each for each in build_document(Report.of(self._with_curves())).every_table}

    def tables(self, *, numbers: bool = False) -> dict[str, pd.DataFrame]:
        """Every table of the template's sections, by the name of its sheet in tables.xlsx.

        Cells are as printed. With `numbers`, each estimate, limit and count has a column, unrounded.
        """
        return {name: to_frame(each, numbers=numbers) for name, each in self._tables().items()}

    def table(self, name: str, *, numbers: bool = False) -> pd.DataFrame:
        """One of `tables`, by its name or its title."""
        tables = self._tables()
        by_title = {each.title.casefold(): each for each in reversed(tables.values())}
        if (name := str(name).casefold()) in by_title:
            return to_frame(by_title[name], numbers=numbers)
        if name == "confusion":
            raise InputError("The confusion matrix is a figure. For its counts, see confusion().")
        return to_frame(tables[resolve_label("table", name.replace("_", "-"), list(tables))], numbers=numbers)

    def report(self, folder: str | PathLike[str], *, progress: Progress | None = None, **layout: Any) -> Path:
        """Write the appendix and the rest. Options of layout, such as `style`, may change here.

        It logs, as `clineval`, all of the user's text that was published, and what was withheld.
        """
        changes = validated(layout)
        if late := [name for name in layout if name not in _LAYOUT_OPTIONS]:
            raise InputError(
                f"{late[0]} changes the results, so give it to evaluate, not to report.", option=late[0]
            )
        asked = self._results.options.model_copy(update={name: getattr(changes, name) for name in layout})
        options = load_template(asked.template).completed(asked)
        check_layout(options, self._results.metrics)
        check_nouns(options)
        if options.pass_marks != asked.pass_marks:
            raise InputError(
                "This template has pass marks, so give it to evaluate, not to report.", option="template"
            )
        results = finish_results(replace(self._results, options=options))
        with shown(progress) as tell:
            disclosure, warning, _ = publish(results, self._study, Path(folder), tell)
        # As a warning, since Python shows no lesser message unless a program asks for it.
        logging.getLogger("clineval").warning("%s", to_text(disclosure_blocks(disclosure)))
        if warning:
            warnings.warn(warning, InputWarning, stacklevel=2)
        return Path(folder)
