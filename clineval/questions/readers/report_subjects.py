"""Whom the parts of a reader study are about."""

from collections.abc import Collection

from clineval.report.phrases import Phrase, phrase, who
from clineval.report.report import Report, Subject
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_READER


def reader_cohorts(report: Report) -> list[Cohort]:
    return [cohort for cohort in report.cohorts if cohort.readers and report.results.has_reference]


def panels(report: Report) -> list[Subject]:
    """The average reader of each cohort, named by it."""
    return report.named((cohort, AVERAGE_READER) for cohort in reader_cohorts(report))


def leading_models(report: Report) -> list[Subject]:
    return report.named((cohort, cohort.models[0]) for cohort in reader_cohorts(report) if cohort.models)


def leading_measures(report: Report, among: Collection[str]) -> list[str]:
    """Two for a table. Where readers gave scores, one of them is their AUROC."""
    names = report.headlines(2, among)
    return [names[0], "macro_auroc"] if "macro_auroc" in set(among) - set(names) else names


def which_model(report: Report) -> Phrase:
    """For a caption that calls it the model, where it has a name."""
    names = dict.fromkeys(each.rater for each in leading_models(report))
    return phrase("{names}", names=list(map(who, names)))
