"""Lay out finished estimates as tables, for the report and the console alike.

| Builder | Rows | Columns |
|---|---|---|
| `tabulate_across` | Classes, raters or subgroups | Metrics |
| `tabulate_down` | Overall metrics | A few raters, cohorts or differences |
| `tabulate_rows` | Any cells | Any |

Each yields one table, or none if it would be empty. What was not computed leaves no row or column, so ask for
all that might be there. They write the usual footnotes: the level of the intervals, the reason for each NA,
what the table lacks, and abbreviations. Text is printed as given, so fill in the nouns first.

    def build_recall_table(report: Report) -> Iterator[ReportTable]:
        text = report.words("The share of each class's $cases that were found.")
        caption = Caption("recall", "Sensitivity by class", text)
        measures = [MeasureColumns("sensitivity", COUNTED), MeasureColumns("f1")]
        return tabulate_across(report, caption, ["Class"], build_class_rows(report.subjects), measures)

gives

           ----- Sensitivity ------
    Class    n/N           Estimate                 F1
    Lung   23/25  0.92 (0.74, 0.99)  0.90 (0.80, 0.96)
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from clineval.report.blocks import Cell, ReportColumn, ReportTable, Subhead
from clineval.report.cells import COUNTED, CellForm, CellFormatter, EstimateCell, build_count_cell
from clineval.report.numbers import POINTS, POINTS_IN_SHORT
from clineval.report.phrases import Phrase, abridge, name_cohort, phrase
from clineval.report.report import MEANS_OVER_RUNS, Report, Subject, join_sentences
from clineval.results.estimates import CaveatKind, Estimate, Key
from clineval.results.finished import Cohort
from clineval.results.metrics import GROUP_TEST, Metric

EstimateGetter = Callable[..., Estimate | None]  # takes a metric and any further keys, as `Subject.get` does
Row = Sequence[Cell | EstimateCell] | Subhead
Dimension = Literal["models", "cohorts", "classes"]

_MAX_PRINTED_ROWS = 24
_SINGULARS = {"models": "model", "classes": "class"}
_ABBREVIATIONS = {
    "AUROC": "area under the receiver operating characteristic curve",
    "FN": "false negatives",
    "FP": "false positives",
    "ICI": "integrated calibration index",
    "LR": "likelihood ratio",
    "MCC": "Matthews correlation coefficient",
    "NPV": "negative predictive value",
    "O:E": "observed-to-expected ratio",
    "PPV": "positive predictive value",
    "Scaled Brier score": (
        "the reduction in Brier score from predicting the class proportions, where 1 is perfect"
    ),
    "SD": "standard deviation",
    "TN": "true negatives",
    "TP": "true positives",
}


@dataclass(frozen=True)
class Caption:
    """The words around a table.

    Attributes:
        anchor: The table's name, which its section lists under `exhibits`. Never the user's text.
        title: A few words, which are also listed in the contents.
        text: Sentences after the title, so that the table stands alone.
        footnote: Goes before the usual footnotes.
        numbered: It gets a label, such as "Table S1".
        expects: The footnote names any of these that the table lacks. Leave one out only if `text` covers it.
        explains_runs: `text` says how runs are shown. Otherwise the footnote says that results are means.
        side_by_side: Its subheads are cohorts or raters with like rows, which are printed side by side.
    """

    anchor: str
    title: str
    text: str = ""
    footnote: str = ""
    numbered: bool = True
    expects: Sequence[Dimension] = ("models", "cohorts", "classes")
    explains_runs: bool = False
    side_by_side: bool = False


class RowSource(NamedTuple):
    """One row of `tabulate_across`.

    Attributes:
        names: The cells that open the row, one for each title in the stub.
        get: Finds the row's estimate of a metric, such as `partial(subject.get, label="Lung")`.
    """

    names: Sequence[Cell]
    get: EstimateGetter


SubheadedRows = list[tuple[str, list[RowSource]]]  # each subhead with its rows


@dataclass(frozen=True)
class MeasureColumns:
    """The columns of one metric in `tabulate_across`.

    Attributes:
        metric: Its name.
        forms: What to print of it, with a column for each. Several stand under the title as their spanner.
        title: In place of the metric's own.
        keys: Further keywords for each row's `get`, such as `{"view": "answered"}`.
        spanner: A heading that it shares with its neighbours. Each of them must have a single form.
    """

    metric: str
    forms: Sequence[CellForm] = ("value",)
    title: str = ""
    keys: Mapping[str, Any] = field(default_factory=dict)
    spanner: str = ""


def build_rater_rows(report: Report, cohort: Cohort, raters: Iterable[str]) -> list[RowSource]:
    """Return a row for each of these raters in a cohort."""
    return [
        RowSource([report.title_of_rater(rater)], report.get_subject(cohort, rater).get) for rater in raters
    ]


def build_class_rows(subjects: Sequence[Subject], *, with_cases: bool = False) -> SubheadedRows:
    """Return each subject's name with a row for each class that it had or called.

    `with_cases` leaves out the classes that it only called.
    """
    groups = []
    for subject in subjects:
        labels = subject.size.classes if with_cases else subject.matrix.used_classes
        rows = [RowSource([label], partial(subject.get, label=label)) for label in labels]
        groups.append((subject.name, rows))
    return groups


def tabulate_across(
    report: Report,
    caption: Caption,
    stub: Sequence[str],
    groups: Iterable[tuple[str, Iterable[RowSource]]],
    measures: Sequence[MeasureColumns],
) -> Iterator[ReportTable]:
    """Yield a table with metrics across the page, and a column of cases unless the n/N already show them.

    Args:
        stub: The titles of the columns that name the rows, such as `["Class"]`.
        groups: Pairs of a subhead and the rows under it. An empty subhead is not printed.
        measures: The metrics, from left to right.
    """
    if not measures:
        return
    filled_groups = [
        (subhead, [_fill_row(source, measures) for source in sources]) for subhead, sources in groups
    ]
    needs_cases = any(not row.shows_cases for _, filled_rows in filled_groups for row in filled_rows)
    rows: list[Row] = []
    for subhead, filled_rows in filled_groups:
        rows.append(Subhead(subhead))
        for row in filled_rows:
            cases = build_count_cell(report, row.cases) if needs_cases and row.cases else ""
            rows.append([*row.names, cases, *row.cells])

    columns = [ReportColumn(title, "right" if index else "left") for index, title in enumerate(stub)]
    columns.append(ReportColumn(report.words("$Cases")))
    for measure in measures:
        title = measure.title or report.title_of(measure.metric)
        if len(measure.forms) == 1:
            columns.append(ReportColumn(title, spanner=measure.spanner))
        else:
            columns += _build_form_columns(report, title, measure.forms)
    yield from tabulate_rows(report, caption, columns, rows)


class _FilledRow(NamedTuple):
    names: Sequence[Cell]
    cells: list[EstimateCell]
    cases: int | None  # the most that any of its overall estimates is about
    shows_cases: bool  # as the N of an n/N


def _fill_row(source: RowSource, measures: Sequence[MeasureColumns]) -> _FilledRow:
    """Look up a row's estimates. An overall one that is about other cases than the row says how many."""
    cells = [
        EstimateCell(source.get(measure.metric, **measure.keys), form)
        for measure in measures
        for form in measure.forms
    ]
    denominators = set()
    sizes = {}  # by the cell's index
    for index, cell in enumerate(cells):
        row = cell.row
        if row and row.metric.scope == "overall" and row.cases:
            if cell.form == "fraction" and row.numerator >= 0:
                denominators.add(row.denominator)
            # A difference from the scored cases is about those too, which its title says.
            if not row.key.minus_view:
                sizes[index] = row.cases
    cases = max((size for index, size in sizes.items() if cells[index].form == "value"), default=None)
    for index, size in sizes.items():
        if size != cases and size not in denominators:
            cells[index] = replace(cells[index], says_cases=True)
    return _FilledRow(source.names, cells, cases, cases is None or cases in denominators)


def _build_form_columns(report: Report, spanner: str, forms: Sequence[CellForm]) -> list[ReportColumn]:
    titles = {
        "fraction": "n/N",
        "cases": report.words("$Cases"),
        "p": f"{report.style.p_symbol} value",
        "adjusted p": f"Adjusted {report.style.p_symbol}",
        "non-inferior": "Non-inferior",
    }
    value_title = "Difference" if "p" in forms else "Estimate"
    return [ReportColumn(titles.get(form, value_title), spanner=spanner) for form in forms]


def tabulate_down(
    report: Report,
    caption: Caption,
    metrics: Sequence[str],
    sources: Sequence[tuple[str, EstimateGetter]],
    forms: Sequence[CellForm] = COUNTED,
) -> Iterator[ReportTable]:
    """Yield a table with overall metrics down the page, under a row that counts the cases.

    Args:
        metrics: Their names, from top to bottom.
        sources: The title and the getter of each rater, cohort or difference, such as
            `(subject.name, subject.get)`. A single one gets a column of definitions, unless it has p values.
        forms: What to print of each estimate, with a column for each.
    """
    estimates = {metric: [get(metric) for _, get in sources] for metric in metrics}
    estimates = {metric: rows for metric, rows in estimates.items() if any(rows)}
    if not estimates:
        return
    by_source = zip(*estimates.values(), strict=True)
    sizes = [max((row.cases for row in column if row), default=0) for column in by_source]
    counts = [
        build_count_cell(report, size) if size and form == "value" else "" for size in sizes for form in forms
    ]
    rows: list[list[Cell | EstimateCell]] = [[report.words("$Cases"), *counts]]
    for metric in estimates:
        cells = [
            EstimateCell(row, form, says_cases=row is not None and row.cases != size)
            for row, size in zip(estimates[metric], sizes, strict=True)
            for form in forms
        ]
        rows.append([report.title_of(metric), *cells])

    columns = [ReportColumn("Measure", "left")]
    for name, _ in sources:
        columns += _build_form_columns(report, name, forms)
    if "p" not in forms:
        remarks = _describe_remarks(report, estimates, [name for name, _ in sources])
        caption = replace(caption, footnote=join_sentences(caption.footnote, remarks))
        if len(sources) == 1:
            columns.append(ReportColumn("Definition", "left"))
            definitions = [
                report.words(capitalize_definition(report.results.get_metric(name))) for name in estimates
            ]
            rows = [[*row, text] for row, text in zip(rows, ["", *definitions], strict=True)]
    yield from tabulate_rows(report, caption, columns, rows, " ".join(map(report.title_of, estimates)))


def capitalize_definition(metric: Metric) -> str:
    """Return a metric's definition with a capital first letter. It must still go through `Report.words`."""
    end = 2 if metric.definition.startswith("$") else 1
    return metric.definition[:end].upper() + metric.definition[end:]


def tabulate_rows(
    report: Report,
    caption: Caption,
    columns: Sequence[ReportColumn],
    rows: Iterable[Row],
    terms: str = "",
    about: Iterable[Key] = (),
) -> Iterator[ReportTable]:
    """Yield a table of any cells, without its empty rows and columns.

    Args:
        rows: Each is a `Subhead`, or has a finished cell or an `EstimateCell` for every column.
        terms: Our own text in the rows, whose abbreviations the footnote must explain.
        about: The keys of what plain counts are about, so that the footnote does not call those missing.
    """
    kept_rows = _drop_empty_rows(rows)
    body = [row for row in kept_rows if not isinstance(row, Subhead)]
    if not body:
        return
    formatter = CellFormatter(report)
    cells_by_column = [formatter.format_column(cells) for cells in zip(*body, strict=True)]
    used = [index for index, cells in enumerate(cells_by_column) if any(cell != "" for cell in cells)]
    columns = [columns[index] for index in used]
    finished_body = zip(*(cells_by_column[index] for index in used), strict=True)
    finished_rows = [row if isinstance(row, Subhead) else list(next(finished_body)) for row in kept_rows]

    cells = [cell for row in body for cell in row if isinstance(cell, EstimateCell)]
    keys = [*about, *(cell.row.key for cell in cells if cell.row)]
    terms = " ".join([terms, *(f"{column.title} {column.spanner}" for column in columns)])
    in_print = not report.on_console  # the console states the level once, and its users know the terms
    footnote = join_sentences(
        caption.footnote,
        f"In parentheses: {report.level} confidence intervals."
        if in_print and formatter.has_intervals
        else "",
        _describe_runs(report, cells) if in_print and not caption.explains_runs else "",
        *formatter.list_footnotes(),
        _describe_omissions(report, keys, caption.expects),
        report.warn_of_tuning_cohort({key.group.whole_cohort for key in keys}) if in_print else "",
        explain_abbreviations(terms) if in_print else "",
        f"{POINTS_IN_SHORT}, {POINTS}." if formatter.has_points else "",
    )
    columns = _flatten_lone_spanners(columns)
    table = ReportTable(caption.anchor, caption.title, columns, finished_rows, caption.text, footnote)
    yield replace(table, numbered=caption.numbered, side_by_side=caption.side_by_side)


def _drop_empty_rows(rows: Iterable[Row]) -> list[Row]:
    """Drop the rows none of whose estimates was computed, and then subheads with no text or no rows."""
    kept = [row for row in rows if isinstance(row, Subhead) or not _lacks_all_estimates(row)]
    return [
        row
        for row, next_row in zip_longest(kept, kept[1:], fillvalue=Subhead(""))
        if not isinstance(row, Subhead) or (row.text and not isinstance(next_row, Subhead))
    ]


def _lacks_all_estimates(row: Sequence[Cell | EstimateCell]) -> bool:
    estimates = [cell.row for cell in row if isinstance(cell, EstimateCell)]
    return bool(estimates) and not any(estimates)


def _flatten_lone_spanners(columns: Sequence[ReportColumn]) -> list[ReportColumn]:
    """Where only the column "Estimate" is left under a spanner, make the spanner its title."""
    spanners = [column.spanner for column in columns]
    return [
        ReportColumn(column.spanner)
        if column.title == "Estimate" and column.spanner and spanners.count(column.spanner) == 1
        else column
        for column in columns
    ]


def move_long_table_to_workbook(report: Report, table: ReportTable) -> ReportTable:
    """Return the table, marked for the workbook alone unless it is short or the template names it."""
    template = report.template
    is_chosen = any(
        table.anchor in template.list_chosen_exhibits(section) for section in template.section_names
    )
    is_printed = report.on_console or is_chosen or len(table.rows) <= _MAX_PRINTED_ROWS
    return table if is_printed else replace(table, in_workbook_only=True)


# The footnotes.


def explain_abbreviations(text: str) -> str:
    """Return a note that spells out the abbreviations in a text, or "" if it has none."""
    used = [f"{short}, {long}" for short, long in _ABBREVIATIONS.items() if re.search(rf"\b{short}\b", text)]
    return "; ".join(used) + "." if used else ""


def _describe_runs(report: Report, cells: Sequence[EstimateCell]) -> str:
    means = [cell.row for cell in cells if cell.row and cell.row.is_over_runs]
    if not means:
        return ""
    has_counts = any(cell.form == "fraction" for cell in cells) and any(row.numerator >= 0 for row in means)
    counts = "Mean counts are given where all runs share the denominator." if has_counts else ""
    return join_sentences(report.describe_runs(MEANS_OVER_RUNS), counts)


def _describe_remarks(
    report: Report, estimates: Mapping[str, Sequence[Estimate | None]], names: Sequence[str]
) -> str:
    """Return the estimates' remarks, such as which classes an average has. Like remarks stand once."""
    titles_by_text: dict[str, list[str]] = {}
    for metric, rows in estimates.items():
        remarks = {
            name: row.get_caveat(CaveatKind.REMARK)
            for name, row in zip(names, rows, strict=True)
            if row and row.is_defined
        }
        texts = {name: report.render(remark) for name, remark in remarks.items() if remark}
        if not texts:
            continue
        if len(set(remarks.values())) == 1:
            text = next(iter(texts.values()))
        else:
            names_by_text: dict[str, list[str]] = {}
            for name, remark_text in texts.items():
                names_by_text.setdefault(remark_text, []).append(name)
            parts = [
                phrase("{text} ({names})", text=text, names=abridge(names, 3))
                for text, names in names_by_text.items()
            ]
            text = report.say("{parts:clauses}", parts=parts)
        titles_by_text.setdefault(text, []).append(report.title_of(metric))
    return " ".join(f"{', '.join(titles)}: {text}." for text, titles in titles_by_text.items())


def _describe_omissions(report: Report, keys: Sequence[Key], dimensions: Collection[Dimension]) -> str:
    """Return a note on the cohorts, models and classes that these keys lack, whatever the cause."""
    keys_by_cohort: dict[Cohort, list[Key]] = {}
    for key in keys:
        if key.metric != GROUP_TEST:  # a test between cohorts is in none
            for group in filter(None, [key.group, key.minus_group]):
                keys_by_cohort.setdefault(report.results.get_cohort(group), []).append(key)
    parts: list[Phrase] = []
    cohorts = [name_cohort(cohort.name) for cohort in report.cohorts if cohort not in keys_by_cohort]
    if keys and cohorts and "cohorts" in dimensions:
        parts.append(phrase("{cohorts}", cohorts=abridge(cohorts)))
    for dimension in dimensions:
        if dimension != "cohorts":
            parts += _describe_missing(report, keys_by_cohort, dimension)
    return report.say("not in this table: {parts:clauses}.", parts=parts) if parts else ""


def _describe_missing(
    report: Report, keys_by_cohort: Mapping[Cohort, Sequence[Key]], dimension: Dimension
) -> Iterator[Phrase]:
    """Yield the missing models or classes, with one clause for all that the same cohorts lack."""
    cohorts_by_name: dict[str, list[str]] = {}
    for cohort, keys in keys_by_cohort.items():
        for name in _find_missing(report, keys, dimension):
            cohorts_by_name.setdefault(name, []).append(cohort.name)
    names_by_cohorts: dict[tuple[str, ...], list[str]] = {}
    for name, lacking in cohorts_by_name.items():
        names_by_cohorts.setdefault(tuple(lacking), []).append(name)
    for cohorts, names in names_by_cohorts.items():
        yield phrase(
            "the {noun} {names}"
            if len(cohorts) == len(keys_by_cohort)
            else "in {cohorts}, the {noun} {names}",
            noun=dimension if len(names) > 1 else _SINGULARS[dimension],
            names=abridge(names),
            cohorts=abridge(list(map(name_cohort, cohorts)), 3),
        )


def _find_missing(report: Report, keys: Sequence[Key], dimension: Dimension) -> list[str]:
    """Return the models or classes that the keys lack. Rows about no model, like the readers', lack none."""
    if dimension == "models":
        expected = report.results.list_raters("model")
        shown = {key.rater for key in keys} | {key.versus for key in keys}
    else:
        expected = list(report.results.classes)
        shown = {key.label for key in keys if key.view not in report.results.hierarchy}
    return [] if shown.isdisjoint(expected) else [name for name in expected if name not in shown]
