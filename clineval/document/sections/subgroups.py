"""Results within subgroups, and the differences between them."""

from collections.abc import Iterator
from functools import partial

from clineval.analyses.findings.phrases import rater_title
from clineval.analyses.metrics import describe
from clineval.analyses.readers import AVERAGE_READER
from clineval.document.blocks import Block, Figure, Table
from clineval.document.charts import figures, frame, key_of, overlays
from clineval.document.figures.forest import Strip, Tree, draw_forest
from clineval.document.report import Report, Subject, cohort_title, headed
from clineval.document.sections.levels import difference_fields, difference_lines, level_fields, level_metrics
from clineval.document.tables import Field, Heads, Line, across


def _subhead(subject: Subject, column: str) -> str:
    return "; ".join(filter(None, [subject.name, f"by {column}"])) if subject.name else f"By {column}"


def _lines(subject: Subject, column: str) -> Iterator[Line]:
    for level, setting in subject.cohort.population.subgroups[column].items():
        get = partial(subject.get, group=setting.group)
        if not subject.cohort.results.has_reference:
            yield [level, setting.cases.n_patients], get
        elif sample := setting.sample(setting.rater(subject.rater)):
            yield [level, sample.n_patients, int(sample.present.sum())], get


def _results(report: Report) -> Iterator[Table]:
    groups = [
        (_subhead(each, column), _lines(each, column))
        for each in report.subjects
        for column in report.results.study.by
    ]
    caption = report.say(
        "results of {whose}. An average covers the classes that the subgroup holds; results.csv has every "
        "rater and class.",
        whose=report.whose(report.subjects),
    )
    heads = Heads("subgroups", "Results by subgroup", caption)
    return across(report, heads, ["Subgroup", "Patients", "Classes"], groups, level_fields(report))


def _differences(report: Report) -> Iterator[Table]:
    groups = [
        (
            _subhead(each, column),
            difference_lines(each, each.cohort.cases, column, each.cohort.population.group),
        )
        for each in report.subjects
        for column in report.results.study.by
    ]
    caption = report.say(
        "results of {whose}, not adjusted for the number of comparisons.", whose=report.whose(report.subjects)
    )
    heads = Heads("subgroup-differences", "Differences between subgroups", caption)
    return across(report, heads, ["Subgroups"], groups, difference_fields(report))


def _agreement(report: Report) -> Iterator[Table]:
    subjects = [Subject(cohort, AVERAGE_READER, cohort_title(cohort)) for cohort in report.cohorts]
    groups = [
        (_subhead(each, column), _lines(each, column))
        for each in subjects
        for column in report.results.study.by
    ]
    fields = [Field(name) for name in ("percent_agreement", "fleiss_kappa", "gwet_ac1")]
    heads = Heads(
        "subgroups", "Agreement by subgroup", "On the cases for which two or more readers named a class."
    )
    return across(report, heads, ["Subgroup", "Patients"], groups, fields)


def forest_figures(report: Report) -> Iterator[Figure]:
    study, metrics = report.results.study, level_metrics(report)
    raters = list(dict.fromkeys(subject.rater for subject in report.subjects))
    for names in overlays(raters) if study.by or study.cohort else ():
        trees = []
        for cohort in report.cohorts:
            settings = {cohort_title(cohort) or "All cases": cohort.population.main} | {
                f"{column}: {level}": setting
                for column, levels in cohort.population.subgroups.items()
                for level, setting in levels.items()
            }
            trees += [
                Tree(
                    f"{label} (n = {report.style.count(len(setting.cases))})",
                    [[cohort.get(metric, name, group=setting.group) for name in names] for metric in metrics],
                    bold=setting is cohort.population.main,
                )
                for label, setting in settings.items()
            ]
        caption = report.say(
            "results of {whose}, with {level} confidence intervals; n counts all the cases of a group.",
            whose=report.whose(report.subjects),
            level=report.level,
        )
        key = key_of([rater_title(name) for name in names]) if len(raters) > 1 else ()
        drawings = draw_forest(
            frame(report, key=key), trees, [Strip(describe(name).title) for name in metrics]
        )
        yield from figures("subgroup-forest", "Subgroups side by side", drawings, caption)


def _body(report: Report) -> Iterator[Block]:
    if not report.results.has_reference:
        yield from _agreement(report)
        return
    yield from _results(report)
    yield from forest_figures(report)
    yield from _differences(report)


def blocks(report: Report) -> Iterator[Block]:
    return headed("Subgroups", _body(report) if report.results.study.by else ())
