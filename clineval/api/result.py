"""`Result`, which `evaluate` returns. Its docstrings are part of the user's manual."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from clineval.api.pipeline import check_for_writing, resolve_metric_names, show_progress
from clineval.api.raw_results import flatten_results, list_scored_cases, select_rows
from clineval.core.data_files import load_template
from clineval.core.errors import InputError, InputWarning
from clineval.core.labels import resolve_label
from clineval.core.options import LAYOUT_OPTIONS
from clineval.core.validation import validate_options
from clineval.engine.replicates import draw_replicates
from clineval.engine.run import Progress, finish_results
from clineval.engine.targets import resolve_metric_name
from clineval.inputs.study import Study
from clineval.inputs.tables.cell_values import cell_to_text
from clineval.measures.unseen import LOWER, NEITHER, RAISE
from clineval.questions.claims.results import Claim
from clineval.questions.probabilities.analysis import add_deferred_curves
from clineval.questions.standard_methods.analysis import add_standard_results
from clineval.questions.verdict.results import Decision, Outcome, meets_marks
from clineval.report.blocks import ReportTable
from clineval.report.build import build_document
from clineval.report.console import build_full_summary
from clineval.report.console.author import build_disclosure
from clineval.report.findings import collect_statements
from clineval.report.fonts import use_font
from clineval.report.plots import check_matrix_options, lay_out_layers
from clineval.report.report import Report
from clineval.results.finished import Cohort, FinishedResults
from clineval.results.keys import RaterKey, View
from clineval.results.summaries import Band, Curve, Matrix
from clineval.writers.cells import to_frame
from clineval.writers.html import to_html
from clineval.writers.markup import format_latex, format_markdown
from clineval.writers.text import to_console, to_text

if TYPE_CHECKING:
    import matplotlib.figure

_REPORT_OPTIONS = (*LAYOUT_OPTIONS, "template", "primary_metric")  # which need no new analysis
_SIDES = {None: NEITHER, "conf_low": LOWER, "conf_high": RAISE}
_CURVE_COLUMNS = {
    "roc": ["false_positive_rate", "sensitivity"],
    "precision_recall": ["sensitivity", "ppv"],
    "calibration": ["probability", "estimate", "conf_low", "conf_high"],
}


class Result:
    """The results of an evaluation, as numbers, tables, figures and a report.

    Print it for a summary in the style of R; a notebook shows tables. `tidy` has every number, and `report`
    writes the appendix. Only `report` withholds anything for privacy: all else shows your data whole.
    """

    def __init__(self, results: FinishedResults, study: Study) -> None:
        self._results = results
        self._study = study  # for what is private: readers' names, and the cases called wrongly
        self._tables: dict[str, ReportTable] = {}  # built on first use

    def __str__(self) -> str:
        return to_console(build_full_summary(self._results, self._study.identities.readers))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return to_html(build_full_summary(self._results, self._study.identities.readers))

    def tidy(self) -> pd.DataFrame:
        """Return every number, one row each, at full precision.

        The columns are those of results.csv. `group`, `view`, `rater`, `versus`, `metric`, `label` and
        `threshold` say what a row is about, and `estimate`, `conf_low` and `conf_high` give its value.
        Readers have their own names here.
        """
        frame = self._results.estimates.to_frame()
        return frame.assign(**{column: self._restore_names(frame[column]) for column in ("rater", "versus")})

    def glance(self) -> pd.DataFrame:
        """Return one row for each model or reader in each cohort, with a column for each overall estimate."""
        rows: dict[RaterKey, dict[str, Any]] = {}
        for row in self._results.estimates:
            key = row.key
            is_main = not (key.view or key.versus or key.minus_group or key.group.subgroup)
            if is_main and row.metric.scope == "overall":
                first_columns = {"group": str(key.group), "rater": key.rater, "n": row.cases}
                rows.setdefault(RaterKey(key.rater, key.group), first_columns)[key.metric] = row.estimate
        frame = pd.DataFrame(list(rows.values()) or {"group": [], "rater": [], "n": []})
        frame = frame.astype({"group": str, "rater": str, "n": "Int64"})
        frame["rater"] = self._restore_names(frame["rater"])
        return frame if self._results.cohorts[0].name else frame.drop(columns="group")

    def to_dict(self, *, per_class: bool = False, prefix: str = "") -> dict[str, float]:
        """Return the overall results by flat keys, as `mlflow.log_metrics` and `wandb.log` take them.

        A key is `macro_f1`, `macro_f1_conf_low`, `macro_f1_conf_high` or `n_cases`. The cohort, and the rater
        if there are several, stand before it: `external/v2/macro_f1`. Undefined values are left out. Readers
        are `Reader_1` and so on, since a tracker is seldom private.

        Args:
            per_class: Whether to add each class's results, as in `Lung/sensitivity`.
            prefix: Text to put before every key, such as "validation/".
        """
        return flatten_results(self._results, per_class, prefix)

    def cases(self, rater: str | None = None) -> pd.DataFrame:
        """Return the cases as they were scored, with a row for each case and rater, and for each run.

        `row` is the case's first row in the input, as messages count it. Then come any identifiers, `rater`,
        `truth`, `predicted` (missing for no answer), `correct`, `confidence`, each class's probability as
        `p_CLASS`, and any cohort and subgroups. Labels are renamed, and rows combined, as the options say.
        Cases with no reference diagnosis were not scored, and are left out.

        Args:
            rater: One model or reader. By default, all.
        """
        raters = {candidate.name: candidate for candidate in self._study.cases.raters}
        names = (
            raters if rater is None else [resolve_label("rater", self._get_public_name(rater), list(raters))]
        )
        return list_scored_cases(self._study, (raters[name] for name in names))

    def replicates(
        self,
        metric: str,
        label: Any = None,
        *,
        rater: str | None = None,
        versus: str | None = None,
        cohort: str | None = None,
        group: str | None = None,
        view: str = "",
        threshold: float | None = None,
        limit: Literal["conf_low", "conf_high"] | None = None,
    ) -> "pd.Series[float] | pd.DataFrame":
        """Return the bootstrap replicates of one row of `tidy()`, drawn again from the seed.

        They are a Series or, for a metric of each class and no `label`, a DataFrame with a column for each.
        All raters in one group have the same resamples, so their replicates can be subtracted.

        Args:
            metric: The metric's name.
            label: Its class.
            rater: A model or a reader. By default, the leading model.
            versus: The rater that is subtracted, for a difference.
            cohort: The name of a cohort, which is needed if there are several.
            group: In place of `cohort`, a value of that column of `tidy()`, such as "sex=F".
            view: A value of that column of `tidy()`.
            threshold: The threshold, if the metric has one.
            limit: The default method adds an unseen patient to each replicate, in one way for each limit.
                Name the limit to get the replicates of which it is a percentile.
        """
        if limit not in _SIDES:
            raise InputError(f'limit must be "conf_low" or "conf_high", got {limit!r}.')
        if cohort is not None and group:
            raise InputError("Give cohort or group, and not both. A group in tidy() names its cohort too.")
        results = self._results
        chosen = results.cohorts[0] if group else self._resolve_cohort(cohort)
        address = {
            "rater": self._get_public_name(rater) or (chosen.models or [chosen.raters[0].name])[0],
            "versus": self._get_public_name(versus),
            "view": view,
            "group": group or str(chosen.group),
        }
        name = resolve_metric_name(metric, self._study)
        rows = select_rows(results, name, None if label is None else cell_to_text(label), threshold, address)
        values = draw_replicates(self._study, results.options, rows, _SIDES[limit])
        index = pd.RangeIndex(len(values), name="replicate")
        if label is None and rows[0].key.label:
            return pd.DataFrame(values, index, pd.Index([row.key.label for row in rows], name="label"))
        return pd.Series(values[:, 0], index, name=name)

    def findings(self) -> list[str]:
        """Return the sentences that most change how the results should be read, the most important first."""
        report = Report.from_results(self._results).without_nouns()
        return [statement.render(report) for statement in collect_statements(report)]

    @property
    def passed(self) -> bool:
        """Whether every claim holds and, if there are pass marks, the verdict is go."""
        return all(claim.holds for claim in self._results.get_outputs(Claim)) and meets_marks(self._results)

    @property
    def verdict(self) -> Outcome | None:
        """The verdict on the pass marks and checks: "go", "no go" or "not yet known". None without marks."""
        decision = self._results.get_output(Decision)
        return decision.outcome if decision else None

    def confusion(self, rater: str | None = None, cohort: str | None = None, view: str = "") -> pd.DataFrame:
        """Return the confusion matrix, with the reference down the rows and the prediction across.

        A last column, "(no call)", is there if the rater abstained. With several runs, the counts are the
        mean of the runs', and `view="ensemble"` gives those of their ensemble.

        Args:
            rater: A model or a reader. By default, the leading model.
            cohort: The name of a cohort, which is needed if there are several.
            view: A value of the `view` column of `tidy()`, such as "families". By default, the main analysis.
        """
        matrix = self._get_matrix(rater, cohort, view)
        rows = pd.Index(matrix.classes, name="Reference")
        columns = pd.Index([*matrix.classes, "(no call)"], name="Prediction")
        frame = pd.DataFrame(matrix.counts, rows, columns, copy=True)
        return frame if matrix.no_call else frame.iloc[:, :-1]

    def two_by_two(self, rater: str | None = None, cohort: str | None = None, view: str = "") -> pd.DataFrame:
        """Return TP, FP, FN and TN of each class against the rest. The arguments are those of `confusion`."""
        matrix = self._get_matrix(rater, cohort, view)
        return pd.DataFrame(matrix.two_by_two, pd.Index(matrix.classes, name="Class"))

    def curve(
        self,
        kind: Literal["roc", "precision_recall", "calibration"],
        rater: str | None = None,
        cohort: str | None = None,
        view: str = "",
    ) -> pd.DataFrame:
        """Return the points of each class's curve, one row each, with the class in the column `label`.

        The other columns are `false_positive_rate` and `sensitivity` for "roc"; `sensitivity` and `ppv` for
        "precision_recall"; and `probability`, `estimate`, `conf_low` and `conf_high` for "calibration".
        Decision curves are the `net_benefit` rows of `tidy()`. The other arguments are those of `confusion`.
        """
        name = resolve_label("curve", kind, list(_CURVE_COLUMNS))
        place = self._resolve_place(rater, cohort, view)
        curves = self._add_curves(place.view).curves.get(place)
        facts = self._results.get_cohort(place.group).get_rater(place.rater)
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
            lines = {label: curve.smooth for label, curve in curves.calibration.items() if curve.smooth}
        points = [(label, *point) for label, line in lines.items() for point in zip(*line, strict=True)]
        return pd.DataFrame(points, columns=["label", *_CURVE_COLUMNS[name]])

    def plot(
        self,
        kind: str = "confusion",
        rater: str | Sequence[str] | None = None,
        cohort: str | Sequence[str] | None = None,
        classes: str | Sequence[str] | None = None,
        *,
        ax: Any = None,
        size: float | tuple[float, float] | None = None,
        colours: Any = None,
        name: str | None = None,
        cmap: Any = None,
        normalize: str | None = None,
    ) -> "matplotlib.figure.Figure":
        """Draw a figure of the report under your rcParams, and return the matplotlib figure.

        Args:
            kind: Such as confusion, forest, roc, precision_recall, calibration or decision.
            rater: The model or reader to show, even one that the appendix leaves out. Of a list, the curves
                are overlaid.
            cohort: The cohort to show, or a list. Where the report has a figure for each, the default is
                the first.
            classes: The class or classes to show.
            ax: Matplotlib axes to draw into, or a list with one for each panel. Curves are added to any
                that the axes hold.
            size: A width in inches, or a width and a height. It cannot be given with `ax`.
            colours: A colour or a list of them, to replace those of the first, second and further series.
            name: The name of these curves in the legend.
            cmap: The colour map of a matrix, or its name.
            normalize: In the confusion matrix, shares in place of counts: of each reference class ("true"),
                of each prediction ("pred") or of all cases ("all").
        """
        from clineval.api.plotting import plot_layers  # here: matplotlib is slow to load

        check_matrix_options(kind, normalize, cmap)
        raters = [rater] if isinstance(rater, str) or not np.iterable(rater) else rater
        names = None if rater is None else [self._get_public_name(typed) for typed in raters]
        report = replace(Report.from_results(self._add_curves()), normalize=normalize)
        lay_out = partial(
            lay_out_layers, report, kind=kind, rater=names, cohort=cohort, classes=classes, name=name
        )
        with use_font(self._results.options.font):
            return plot_layers(lay_out, ax, size, colours, cmap)

    def tables(self, *, numbers: bool = False) -> dict[str, pd.DataFrame]:
        """Return every table of the template's sections, by the name of its sheet in tables.xlsx.

        Cells are as printed. With `numbers`, each estimate, limit and count has a column, unrounded.
        """
        return {name: to_frame(table, numbers=numbers) for name, table in self._build_tables().items()}

    def table(self, name: str, *, numbers: bool = False) -> pd.DataFrame:
        """Return one of `tables`, by its name or its title. `numbers` is as it is there."""
        tables = self._build_tables()
        by_title = {table.title.casefold(): table for table in reversed(tables.values())}  # the first wins
        name = str(name).casefold()
        if name in by_title:
            return to_frame(by_title[name], numbers=numbers)
        if name == "confusion":
            raise InputError("The confusion matrix is a figure. For its counts, see confusion().")
        return to_frame(tables[resolve_label("table", name.replace("_", "-"), list(tables))], numbers=numbers)

    def to_markdown(self, table: str | pd.DataFrame = "headline") -> str:
        """Return a table as Markdown, with its caption and footnote, and with all of its text escaped.

        Args:
            table: A name or a title, as for `table`; "confusion"; or any DataFrame, such as `glance()`.
        """
        return format_markdown(self._get_frame(table))

    def to_latex(self, table: str | pd.DataFrame = "headline") -> str:
        """Return a table as LaTeX that needs only the package booktabs. `table` is as in `to_markdown`."""
        return format_latex(self._get_frame(table))

    def report(
        self, folder: str | PathLike[str], *, progress: Progress | bool | None = None, **layout: Any
    ) -> Path:
        """Write the appendix, results.csv and the other files to a folder, and return its path.

        It logs, as `clineval`, all of your text that was published, and what was withheld.

        Args:
            folder: The output folder. An earlier report in it is replaced.
            progress: True for a bar, or a function to call with each step and the share of it that is done.
            **layout: Options that change no result, such as `template`, `style` or `formats`.
        """
        from clineval.api.publish import publish  # here: only files need the writers

        changes = validate_options(layout)
        for name in layout:
            if name not in _REPORT_OPTIONS:
                raise InputError(
                    f"{name} changes the results, so give it to evaluate, not to report.", option=name
                )
        asked = self._results.options.model_copy(update={name: getattr(changes, name) for name in layout})
        options = resolve_metric_names(load_template(asked.template).apply_to(asked), self._study)
        check_for_writing(self._study, options)
        if options.pass_marks != asked.pass_marks:
            raise InputError(
                "This template has pass marks, so give it to evaluate, not to report.", option="template"
            )
        results = finish_results(replace(self._results, options=options))
        with show_progress(progress) as report_progress:
            written = publish(results, self._study, Path(folder), report_progress)
        # As a warning, since Python shows no lesser message unless a program asks for it.
        logging.getLogger("clineval").warning("%s", to_text(build_disclosure(written.disclosure)))
        if written.warning:
            warnings.warn(written.warning, InputWarning, stacklevel=2)
        return Path(folder)

    def _get_frame(self, table: str | pd.DataFrame) -> pd.DataFrame:
        if isinstance(table, pd.DataFrame):
            return table
        return self.confusion() if str(table).casefold() == "confusion" else self.table(table)

    def _restore_names(self, raters: pd.Series) -> pd.Series:
        """Return the raters with each reader's own name in place of "Reader 1" and so on."""
        names = self._study.identities.readers
        return raters.map(lambda name: names.get(name, name)) if names else raters

    def _get_public_name(self, rater: str | None) -> str | None:
        return None if rater is None else self._study.identities.get_public_name(str(rater))

    def _add_curves(self, view: View = "") -> FinishedResults:
        """Return the results with this view's curves, which are computed on first use and then kept."""
        self._results = add_deferred_curves(self._results, self._study, view)
        return self._results

    def _build_tables(self) -> dict[str, ReportTable]:
        if not self._tables:
            results = add_standard_results(self._add_curves(), self._study)
            self._tables = {
                table.anchor: table for table in build_document(Report.from_results(results)).all_tables
            }
        return self._tables

    def _resolve_cohort(self, cohort: str | None) -> Cohort:
        names = [candidate.name for candidate in self._results.cohorts]
        if cohort is None and len(names) > 1:
            raise InputError(f"Cohorts are never pooled. Give cohort as one of: {', '.join(names)}.")
        return self._results.cohorts[
            0 if cohort is None else names.index(resolve_label("cohort", cohort, names))
        ]

    def _resolve_place(self, rater: str | None, cohort: str | None, view: str) -> RaterKey:
        """Return the rater, cohort and view that the user's arguments name, with their defaults."""
        if not self._results.has_reference:
            raise InputError("This needs a reference standard. Name its column with truth.", option="truth")
        chosen = self._resolve_cohort(cohort)
        matrix_views = (place.view for place in self._results.matrices if place.group == chosen.group)
        views = list(dict.fromkeys(filter(None, (*chosen.views, *matrix_views))))
        raters = [facts.name for facts in chosen.raters]
        return RaterKey(
            resolve_label("rater", self._get_public_name(rater) or (chosen.models or raters)[0], raters),
            chosen.group,
            resolve_label("view", view, views) if view else "",
        )

    def _get_matrix(self, rater: str | None, cohort: str | None, view: str) -> Matrix:
        place = self._resolve_place(rater, cohort, view)
        if place in self._results.matrices:
            return self._results.matrices[place]
        facts = self._results.get_cohort(place.group).get_rater(place.rater)
        if facts and not facts.makes_calls:
            raise InputError(
                f"{place.rater} gives a score and no call, so it has no counts. Name a column of calls with "
                'predicted, or see curve("roc").'
            )
        raise InputError(
            f"{place.rater} has no counts in the {place.view} view. A target mix reweights the cases, "
            "and some views are not of every rater. See tidy()."
        )
