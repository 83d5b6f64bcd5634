"""The methods' paragraphs on runs and on folds."""

from collections.abc import Iterator

from clineval.report.phrases import ranging
from clineval.report.references import Citations
from clineval.report.report import PATIENTS_NOT_TRAINING, Report
from clineval.results.caveats import CaveatKind
from clineval.results.methods import Method


def of_runs(report: Report, cite: Citations) -> Iterator[str]:
    if not (models := report.with_runs):
        return
    rows = [row for row in report.results.estimates if row.is_over_runs]
    yield report.say(
        "the results of {whose} are means over {runs} runs: each measure was computed for each run on its "
        "own cases, and averaged over the runs in which it was defined.",
        whose=report.whose(models),
        runs=ranging([len(each.facts.runs) for each in models]),
    )
    yield (
        "In each resample a patient was drawn once, with the same weight in every run, so repeating a case "
        f"adds no patients. The intervals therefore hold {PATIENTS_NOT_TRAINING}, which is shown by the "
        "standard deviation (SD) and range between runs."
    )
    if Method.MEAN_OF_LIMITS in report.results.methods:
        yield "Limits that come from a fit are the means of the runs' limits, which is conservative."
    if any(row.is_difference and row.key.versus for row in rows):
        yield (
            "Comparisons use the difference of the means, paired by patient. Where the runs "
            "differ, no exact test of paired proportions was used."
        )
    if any(row.caveat(CaveatKind.MEAN_OF_RUN_PAIRS) for row in rows):
        yield (
            "Measures of agreement and disagreement are means over pairs of runs: those of the same name "
            "where both have the same runs, and otherwise all pairs."
        )
    if report.results.has_reference:
        yield (
            "The ensemble, reported beside the mean, has each case's mean probabilities or scores over the "
            "runs; where their predictions differ it takes the highest class or, without scores, the "
            "commonest prediction."
        )


def of_folds(report: Report, cite: Citations) -> Iterator[str]:
    models = [each for each in report.every_model if each.facts.folds]
    if not (models and report.results.has_reference):
        return
    yield report.say(
        "for {whose}, each case was tested in one of {folds} folds, and the folds' predictions were "
        "pooled{within}.",
        whose=report.whose(models),
        folds=ranging([len(each.facts.folds) for each in models]),
        within=" within each run" if any(each.facts.runs for each in models) else "",
    )
    yield (
        "Each fold's results stand beside the pooled ones; its averages over classes cover only the classes "
        "in that fold. The intervals treat the trained models as given, and do not allow for the training "
        "data that folds share."
    )
