"""What `evaluate` returns."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from clineval.analyses import curves
from clineval.analyses.findings import findings
from clineval.analyses.results import Population, Results
from clineval.document.console import summary_blocks
from clineval.document.numbers import load_style
from clineval.document.sentences import say
from clineval.document.templates import with_template_defaults
from clineval.errors import InputError
from clineval.labels import chosen_label
from clineval.measures.counts import confusion_counts, two_by_two
from clineval.measures.measure import Needs
from clineval.measures.sample import Sample
from clineval.options import validated
from clineval.writers.html import to_html
from clineval.writers.text import to_text

if TYPE_CHECKING:
    import matplotlib.figure

_LAYOUT_OPTIONS = (
    *("template", "style", "formats", "title", "paper", "first_page"),
    *("prefix", "first_table", "first_figure", "primary_metric", "checklist"),
)
_CURVE_COLUMNS = {
    "roc": ["false_positive_rate", "sensitivity"],
    "precision_recall": ["sensitivity", "ppv"],
    "calibration": ["probability", "estimate", "conf_low", "conf_high"],
}


class Result:
    """Print it for R-style text. Readers keep their own names here; files call them Reader 1, 2, ..."""

    def __init__(self, results: Results) -> None:
        self._results = results

    def __str__(self) -> str:
        return to_text(summary_blocks(self._results))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return to_html(summary_blocks(self._results))

    def tidy(self) -> pd.DataFrame:
        """Every number, one row each, at full precision."""
        frame, names = self._results.estimates.frame(), self._results.study.identities.readers
        for column in ("rater", "versus") if names else ():
            frame[column] = frame[column].map(lambda name: names.get(name, name))
        return frame

    def glance(self) -> pd.DataFrame:
        """One row for each model or reader (in each cohort), with the overall estimates."""
        populations, rows = self._results.populations, self.tidy()
        main = rows["group"].isin([each.group for each in populations]) & rows["threshold"].isna()
        rows = rows[main & (rows[["view", "versus", "label"]] == "").all(axis=1)]
        keys = ["group", "rater"]
        wide = rows.pivot(index=keys, columns="metric", values="estimate")[list(rows["metric"].unique())]
        counted = rows[rows["numerator"].isna() | (rows["metric"] == "accuracy")]
        wide.insert(0, "n", counted.groupby(keys)["denominator"].max().astype("Int64"))
        wide = wide.loc[pd.MultiIndex.from_frame(rows[keys].drop_duplicates())].reset_index()
        return wide.rename_axis(columns=None).drop(columns=[] if populations[0].name else ["group"])

    def findings(self) -> list[str]:
        """What most changes the reading of the results, the weightiest first."""
        style = load_style(self._results.options.style)
        return [say(finding, style) for finding in findings(self._results)]

    @property
    def passed(self) -> bool:
        """Whether every claim holds and every pass mark is met."""
        claims, marks = self._results.claims, self._results.pass_marks
        return all(claim.holds for claim in claims) and all(mark.verdict == "met" for mark in marks)

    def _public_name(self, rater: str | None) -> str | None:
        return None if rater is None else self._results.study.identities.public_name(str(rater))

    def _population(self, cohort: str | None) -> Population:
        by_name = {each.name: each for each in self._results.populations}
        if cohort is None and len(by_name) > 1:
            raise InputError(f"Cohorts are never pooled. Give cohort as one of: {', '.join(by_name)}.")
        return by_name[
            next(iter(by_name)) if cohort is None else chosen_label("cohort", cohort, list(by_name))
        ]

    def _sample(self, needs: Needs, rater: str | None, cohort: str | None, view: str) -> Sample:
        if not self._results.has_reference:
            raise InputError("This needs a reference standard. Name its column with truth.")
        population = self._population(cohort)
        setting = population.views[view and chosen_label("view", view, list(filter(None, population.views)))]
        names = [each.name for each in setting.cases.raters]
        name = chosen_label("rater", self._public_name(rater) or (*population.featured, *names)[0], names)
        sample = setting.sample(setting.rater(name), needs)
        if sample is None:
            raise InputError(f"{name} has no {needs} here.")
        return sample

    def _counted(self, rater: str | None, cohort: str | None, view: str) -> Sample:
        sample = self._sample("calls", rater, cohort, view)
        if sample.target is not None:
            raise InputError(f"The {view} view reweights the cases, so it has no counts. See tidy().")
        return sample

    def confusion(self, rater: str | None = None, cohort: str | None = None, view: str = "") -> pd.DataFrame:
        """Counts, with the reference down the rows and the call across. By default, the leading model's."""
        sample = self._counted(rater, cohort, view)
        classes, counts = list(sample.cases.classes), confusion_counts(sample)
        frame = pd.DataFrame(
            counts, pd.Index(classes, name="Reference"), pd.Index([*classes, "(no call)"], name="Prediction")
        )
        return frame if counts[:, -1].any() else frame.iloc[:, :-1]

    def two_by_two(self, rater: str | None = None, cohort: str | None = None, view: str = "") -> pd.DataFrame:
        """Each class against the rest: TP, FP, FN and TN."""
        sample = self._counted(rater, cohort, view)
        return pd.DataFrame(two_by_two(sample), pd.Index(sample.cases.classes, name="Class"))

    def curve(
        self,
        kind: Literal["roc", "precision_recall", "calibration"],
        rater: str | None = None,
        cohort: str | None = None,
        view: str = "",
    ) -> pd.DataFrame:
        """The points of each class's curve. Decision curves are the `net_benefit` rows of `tidy()`."""
        name = chosen_label("curve", kind, list(_CURVE_COLUMNS))
        sample = self._sample("probabilities", rater, cohort, view)
        lines: dict[int, Any]
        with np.errstate(all="ignore"):
            if name == "calibration":
                lines = curves.smooth_calibration(sample, self._results.options.level)
            else:
                lines = (curves.roc_curves if name == "roc" else curves.precision_recall_curves)(sample)
        points = [
            (sample.cases.classes[index], *point)
            for index, line in lines.items()
            for point in zip(*line, strict=True)
        ]
        return pd.DataFrame(points, columns=["label", *_CURVE_COLUMNS[name]])

    def plot(
        self,
        kind: str = "confusion",
        rater: str | None = None,
        cohort: str | None = None,
        classes: str | Sequence[str] | None = None,
    ) -> "matplotlib.figure.Figure":
        """A figure of the report: confusion, forest, roc, precision_recall, calibration, decision, ..."""
        from clineval.document.plots import plot  # here, so that the text does not wait for matplotlib

        return plot(self._results, kind, self._public_name(rater), cohort, classes)

    def report(self, folder: str | PathLike[str], **layout: Any) -> Path:
        """Write the appendix and the rest. Options of layout, such as `style`, may change here."""
        from clineval.publish import publish

        changes = validated(layout)
        if late := [name for name in layout if name not in _LAYOUT_OPTIONS]:
            raise InputError(f"{late[0]} changes the results, so give it to evaluate, not to report.")
        options = self._results.options.model_copy(update={name: getattr(changes, name) for name in layout})
        completed = with_template_defaults(options)
        if completed.pass_marks != options.pass_marks:
            raise InputError("This template has pass marks, so give it to evaluate, not to report.")
        publish(replace(self._results, options=completed), Path(folder))
        return Path(folder)
