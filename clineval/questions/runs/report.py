"""Show each run and each fold, with their mean and spread, beside the ensemble or the pooled result."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from clineval.questions.runs.results import FoldSpread, RunFinding
from clineval.report.blocks import (
    Block,
    Cell,
    Figure,
    Paragraph,
    Quantity,
    ReportColumn,
    ReportTable,
    Subhead,
)
from clineval.report.cells import EstimateCell, build_count_cell, format_value_head
from clineval.report.descriptions import describe_withheld_folds
from clineval.report.figures.charts import (
    build_figures,
    build_frame,
    declare_figure,
    qualify_title,
    split_series,
)
from clineval.report.figures.forest import ForestColumn, ForestRow, lay_out_forest
from clineval.report.findings import (
    Priority,
    Statement,
    add_consequences,
    add_evidence,
    add_value,
    describe_each_cohort,
    get_findings,
)
from clineval.report.numbers import POINTS_IN_SHORT
from clineval.report.phrases import (
    Phrase,
    abridge,
    attach_units,
    count_in_words,
    describe_range,
    format_cohort,
    name_estimate,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.references import Citations
from clineval.report.report import INTERVALS_OF_RUNS, Report, Subject, add_heading, join_sentences
from clineval.report.tables import Caption, EstimateGetter, Row, tabulate_rows
from clineval.results.estimates import CaveatKind, Estimate, Spread
from clineval.results.keys import Group
from clineval.results.metrics import Method
from clineval.results.summaries import Size

_N_METRICS = 3  # the first of the headline metrics
_MOST_LISTED = 25  # runs or folds of one model
_MOST_MODELS_IN_FINDING = 2


def build_runs_section(report: Report) -> Iterator[Block]:
    """Yield the section on runs and folds, if a model has either and there is a reference standard."""
    models_by_kind = {"runs": report.models_with_runs, "folds": _list_models_with_folds(report)}
    title = " and ".join(kind for kind, models in models_by_kind.items() if models).capitalize()
    if title and report.results.has_reference:
        yield from add_heading(title, _build_blocks(report))


def _build_blocks(report: Report) -> Iterator[Block]:
    if withheld := describe_withheld_folds(report):
        yield Paragraph(withheld)
    yield from _build_runs_table(report)
    yield from _draw_runs_forest(report)
    yield from _build_folds_table(report)


def _list_models_with_folds(report: Report) -> list[Subject]:
    return [model for model in report.all_models if model.facts.folds]


def _get_run_spread(model: Subject, metric: str) -> Spread | None:
    row = model.get(metric)
    return row.spread if row else None


def _get_fold_spread(model: Subject, metric: str) -> Spread | None:
    row = model.get(metric)
    return dict(model.results.get_outputs(FoldSpread)).get(row.key) if row else None


def _format_part_title(group: Group) -> str:
    """Return the title of a run or a fold, such as "Fold 3"."""
    assert group.subgroup is not None
    return f"{group.subgroup.column.capitalize()} {group.subgroup.value}"


# Tables and figures


class _PartsTable:
    """A table of the parts of each model, its runs or its folds, to which rows are added in order.

    Classes are counted only where some part lacks a class.
    """

    def __init__(self, report: Report, parts: Mapping[Subject, Mapping[Group, Size]]) -> None:
        self._report = report
        self._parts = parts
        self._metrics = report.list_headlines(_N_METRICS)
        self._rows: list[Row] = []
        self._lacks_classes = any(
            len(size.classes) < len(model.size.classes) for model in parts for size in parts[model].values()
        )

    def add_results(self, title: str, size: Size, get: EstimateGetter) -> None:
        """Add a row with the counts and the estimate of each metric."""
        n_classes = len(size.classes) if self._lacks_classes else ""
        cells: list[Cell | EstimateCell] = [title, build_count_cell(self._report, size.cases), n_classes]
        for row in map(get, self._metrics):
            has_other_cases = bool(row and row.cases != size.cases)
            cells += [EstimateCell(row, "fraction"), EstimateCell(row, says_cases=has_other_cases)]
        self._rows.append(cells)

    def add_parts(self, model: Subject) -> None:
        """Add the model's subhead and, unless there are too many, a row for each of its parts."""
        self._rows.append(Subhead(model.name))
        if len(self._parts[model]) <= _MOST_LISTED:
            for group, size in self._parts[model].items():
                self.add_results(_format_part_title(group), size, partial(model.get, group=group))

    def add_spread(
        self, title: str, fields: Sequence[str], get_spread: Callable[[str], Spread | None]
    ) -> None:
        """Add a row with these fields of each metric's `Spread`, unless no metric has one."""
        cells: list[Cell] = []
        for metric in self._metrics:
            spread = get_spread(metric)
            cells += ["", self._build_spread_cell(metric, spread, fields) if spread else ""]
        if any(cells):
            self._rows.append([title, "", "", *cells])

    def _build_spread_cell(self, name: str, spread: Spread, fields: Sequence[str]) -> Quantity:
        numbers = attach_units(spread, self._report.results.get_metric(name))
        text = " to ".join(
            self._report.style.format_value(numbers[field], POINTS_IN_SHORT) for field in fields
        )
        values = tuple(getattr(spread, field) for field in fields)
        return Quantity(text, format_value_head(self._report, numbers[fields[0]]), values)

    def build(self, anchor: str, title: str, text: str) -> Iterator[ReportTable]:
        """Yield the table, unless it is empty. `text` is its caption, and may have placeholders."""
        report = self._report
        columns = [ReportColumn("", "left"), ReportColumn(report.words("$Cases")), ReportColumn("Classes")]
        for spanner in map(report.title_of, self._metrics):
            columns += [ReportColumn("n/N", spanner=spanner), ReportColumn("Estimate", spanner=spanner)]
        notes = []
        if self._lacks_classes:
            notes.append(report.words("Macro averages cover the classes among the row's $cases."))
        if any(len(parts) > _MOST_LISTED for parts in self._parts.values()):
            notes.append(f"More than {_MOST_LISTED} are not listed one by one; results.csv has them all.")
        caption = Caption(
            anchor,
            title,
            report.words(text),
            join_sentences(*notes),
            expects=("models", "cohorts"),
            explains_runs=True,
        )
        return tabulate_rows(report, caption, columns, self._rows, "SD")


def _build_runs_table(report: Report) -> Iterator[ReportTable]:
    models = report.models_with_runs
    runs = _PartsTable(report, {model: model.facts.runs for model in models})
    for model in models:
        get_spread = partial(_get_run_spread, model)
        runs.add_parts(model)
        runs.add_results(f"Mean of {len(model.facts.runs)} runs", model.size, model.get)
        runs.add_spread("SD", ["sd"], get_spread)
        runs.add_spread("Range", ["lowest", "highest"], get_spread)
        runs.add_results("Ensemble", model.size, partial(model.get, view="ensemble"))
    text = "The mean is the main result. The SD and range show the variation between training runs."
    if any(size.cases < model.size.cases for model in models for size in model.facts.runs.values()):
        text += " Runs with different $cases also differ for that reason."
    text += " The ensemble combines the runs into one prediction or score per $case."
    return runs.build("runs", "Results of each run", text)


def _build_folds_table(report: Report) -> Iterator[ReportTable]:
    models = _list_models_with_folds(report)
    folds = _PartsTable(report, {model: model.facts.folds for model in models})
    for model in models:
        get_spread = partial(_get_fold_spread, model)
        folds.add_parts(model)
        folds.add_spread(f"Mean of {len(model.facts.folds)} folds", ["mean"], get_spread)
        folds.add_spread("SD", ["sd"], get_spread)
        folds.add_spread("Range", ["lowest", "highest"], get_spread)
        folds.add_results("Pooled", model.size, model.get)
    text = (
        "The pooled result, in which each $case counts once, is the main result. Folds differ in both "
        "patients and training, so their SD is not a standard error."
    )
    if any(model.facts.runs for model in models):
        text += (
            " With several runs, a fold's result is the mean over runs, with no interval. Its $cases are "
            "those that it held in any run."
        )
    return folds.build("folds", "Results of each fold", text)


@declare_figure("runs", "a model with several runs", of_runs="")
def _draw_runs_forest(report: Report) -> Iterator[Figure]:
    metrics = report.list_headlines(_N_METRICS)
    columns = [ForestColumn(report.title_of(metric)) for metric in metrics]
    for cohort in report.cohorts:
        heading = format_cohort(cohort.name)
        shown = [
            model
            for model in report.models_with_runs
            if model.cohort is cohort and report.rater in (None, model.rater)
        ]
        for models in split_series(shown):
            caption = report.say(
                "each run of {whose}, their mean and their ensemble, with {level} confidence intervals.",
                whose=report.describe_subjects(models),
                level=report.level,
            )
            legend = [report.title_of_rater(model.rater) for model in models] if len(shown) > 1 else ()
            rows = list(_build_forest_rows(models, metrics))
            charts = lay_out_forest(build_frame(report, heading, legend), rows, columns)
            yield from build_figures(
                "runs-forest", qualify_title("Performance by run", heading), charts, caption
            )


def _build_forest_rows(models: Sequence[Subject], metrics: Sequence[str]) -> Iterator[ForestRow]:
    runs = dict.fromkeys(run for model in models for run in model.facts.runs)
    keys_by_title: dict[str, dict[str, Any]] = {}
    if len(runs) <= _MOST_LISTED:
        keys_by_title = {_format_part_title(run): {"group": run} for run in runs}
    keys_by_title |= {"Mean": {}, "Ensemble": {"view": "ensemble"}}
    for title, keys in keys_by_title.items():
        estimates = [[model.get(metric, **keys) for model in models] for metric in metrics]
        yield ForestRow(title, estimates, bold=title == "Mean")


# Findings


def describe_runs_and_folds(report: Report) -> Iterator[Statement]:
    """Yield the findings on patients in several folds, and on how far runs and folds vary."""
    consequence = (
        "these patients were in the training data when tested, so the results are probably optimistic"
    )
    yield Statement(
        "Patients in several folds",
        Priority.PATIENTS_ACROSS_FOLDS,
        add_consequences(describe_each_cohort(report, _describe_patients_across_folds), consequence),
        "Split by patient and train again.",
    )
    yield Statement(
        "Runs",
        Priority.RUNS,
        describe_each_cohort(report.of_tests, _describe_run_spread),
        shown_in=("runs",),
        details=describe_each_cohort(report.of_tests, _describe_ensemble),
    )
    sentences = describe_each_cohort(report, _describe_fold_spread)
    yield Statement("Folds", Priority.FOLDS, sentences, shown_in=("folds",))


def _describe_patients_across_folds(lead: Subject) -> list[Phrase]:
    models_by_counts: dict[tuple[float, float], list[Phrase]] = {}
    for finding in get_findings(lead, RunFinding.PATIENTS_ACROSS_FOLDS):
        counts = (finding.numbers["patients"], finding.numbers["cases"])
        models_by_counts.setdefault(counts, []).append(name_rater(finding.rater))
    sentences = [
        phrase(
            "for {who}, {patients} had $cases in different folds ({cases} in all)",
            who=abridge(models_by_counts[patients, cases]),
            patients=pluralize(patients, "patient"),
            cases=pluralize(cases, "$case"),
        )
        for patients, cases in sorted(models_by_counts, reverse=True)
    ]
    if len(sentences) > _MOST_MODELS_IN_FINDING:
        sentences[_MOST_MODELS_IN_FINDING:] = [Phrase("other models also had patients in several folds")]
    return sentences


def _find_first_with_runs(lead: Subject) -> Estimate | None:
    """Return the headline result of the first model in the cohort that has a spread between runs."""
    rows = (replace(lead, rater=name).get_headline() for name in lead.cohort.models)
    return next((row for row in rows if row and row.spread), None)


def _describe_spread(model: Subject, parts: Phrase, row: Estimate, spread: Spread) -> Phrase:
    """Return a sentence on how a result varied across `parts`, which are the model's runs or folds."""
    pattern = "across {parts}, the {what} of {who} " + ("ranged" if spread.sd else "was")
    claim = phrase(pattern, parts=parts, what=name_estimate(row), who=name_rater(model.rater))
    pattern = "from {lowest} to {highest} (SD {sd})" if spread.sd else "always {mean}"
    return add_value(claim, phrase(pattern, **attach_units(spread, row.metric)))


def _describe_run_spread(lead: Subject) -> Phrase | None:
    row = _find_first_with_runs(lead)
    if not (row and row.spread):
        return None
    model = replace(lead, rater=row.key.rater)
    return _describe_spread(model, count_in_words(len(model.facts.runs), "run"), row, row.spread)


def _describe_ensemble(lead: Subject) -> Phrase | None:
    row = _find_first_with_runs(lead)
    ensemble = row and lead.results.estimates.get_related(row, view="ensemble")
    if not ensemble:
        return None
    return add_value(phrase("the {what} of their ensemble was", what=name_estimate(ensemble)), ensemble)


def _describe_fold_spread(lead: Subject) -> Phrase | None:
    for name in lead.cohort.models:
        model = replace(lead, rater=name)
        row = model.get_headline()
        if row and (spread := _get_fold_spread(model, row.key.metric)):
            return _describe_spread(model, count_in_words(len(model.facts.folds), "fold"), row, spread)
    return None


def describe_differences_within_run_spread(report: Report) -> list[Phrase]:
    """Return the caution that the leading model differs from another by no more than runs do."""
    sentences = describe_each_cohort(report, _describe_close_models)
    return add_consequences(sentences, "retraining could therefore change the ranking")


def _describe_close_models(lead: Subject) -> list[Phrase]:
    """Describe the pairs of models, those with the lead first, each in the first headline that applies."""
    findings = get_findings(lead, RunFinding.WITHIN_SPREAD_OF_RUNS)
    by_pair = {}
    for headline in lead.results.headlines[:_N_METRICS]:
        for finding in findings:
            versus, metric, widest = finding.names
            if metric != headline or (finding.rater, versus) in by_pair:
                continue
            row = lead.get(metric, rater=finding.rater, versus=versus)
            spread = _get_run_spread(replace(lead, rater=widest), metric)
            if row and spread:
                pattern = (
                    "the difference in {what} between {first} and {second} was within the range between runs"
                )
                claim = phrase(
                    pattern,
                    what=name_estimate(row),
                    first=name_rater(finding.rater),
                    second=name_rater(versus),
                )
                pattern = "{row:value}; runs of {widest}, {lowest} to {highest}"
                evidence = phrase(
                    pattern, row=row, widest=name_rater(widest), **attach_units(spread, row.metric)
                )
                by_pair[finding.rater, versus] = add_evidence(claim, evidence)
    pairs = sorted(by_pair, key=lambda pair: lead.rater not in pair)
    sentences = [by_pair[pair] for pair in pairs[:1]]
    return [*sentences, Phrase("other pairs of models were also that close")] if len(pairs) > 1 else sentences


# Methods


def describe_run_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the methods of the means over runs, their intervals and the ensemble, if a model has runs."""
    models = report.models_with_runs
    if not models:
        return
    yield report.say(
        "the results of {whose} are means over {runs} runs. Each measure was computed for each run on its "
        "own $cases, and averaged over the runs in which it was defined.",
        whose=report.describe_subjects(models),
        runs=describe_range([len(model.facts.runs) for model in models]),
    )
    yield report.words(
        "In each resample, a patient had the same weight in every run. "
        f"The {INTERVALS_OF_RUNS}. That variation is given as the standard deviation (SD) and range."
    )
    if Method.MEAN_OF_LIMITS in report.results.methods:
        yield "Limits that come from a fit are the means of the runs' limits, which is conservative."
    means = [row for row in report.results.estimates if row.is_over_runs]
    if any(row.is_difference and row.key.versus for row in means):
        yield (
            "Comparisons use the difference of the means, paired by patient. Where the runs "
            "differ, no exact test of paired proportions was used."
        )
    if any(row.get_caveat(CaveatKind.MEAN_OF_RUN_PAIRS) for row in means):
        yield (
            "Measures of agreement and disagreement are means over pairs of runs: those of the same name "
            "where both have the same runs, and otherwise all pairs."
        )
    if report.results.has_reference:
        yield report.words(
            "The ensemble averages each $case's probabilities or scores over the runs. Where their "
            "predictions differ, it predicts the highest class or, without scores, the most frequent one."
        )


def describe_fold_methods(report: Report, cite: Citations) -> Iterator[str]:
    """Yield the methods of pooling folds, if a model has folds and there is a reference standard."""
    models = _list_models_with_folds(report)
    if not (models and report.results.has_reference):
        return
    yield report.say(
        "for {whose}, each $case was tested in one of {folds} folds, and the folds' predictions were "
        "pooled{within}.",
        whose=report.describe_subjects(models),
        folds=describe_range([len(model.facts.folds) for model in models]),
        within=" within each run" if any(model.facts.runs for model in models) else "",
    )
    yield (
        "A fold's macro averages cover only the classes in that fold. The intervals treat the trained "
        "models as given, and do not allow for the training data that folds share."
    )
