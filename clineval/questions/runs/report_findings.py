"""Findings about runs and folds."""

from collections.abc import Iterator
from dataclasses import replace

from clineval.questions.runs.results import FoldSpread, RunFinding
from clineval.report.phrases import Phrase, clauses, counted, in_units, phrase, some, varied, what, who
from clineval.report.report import PATIENTS_NOT_TRAINING, Report, Subject
from clineval.report.statement import Priority, Statement, followed_by, found, in_each

_MOST_MODELS_TOLD = 2


def _models(lead: Subject) -> list[Subject]:
    return [replace(lead, rater=name) for name in lead.cohort.models]


def _first_few(told: list[Phrase]) -> Phrase | None:
    return clauses(told[:_MOST_MODELS_TOLD])


def _with_the_rest(told: list[Phrase]) -> Phrase | None:
    rest = [Phrase("the like holds for other models")] if told[_MOST_MODELS_TOLD:] else []
    return clauses(told[:_MOST_MODELS_TOLD] + rest)


def _across_folds(lead: Subject) -> Phrase | None:
    alike: dict[tuple[float, float], list[Phrase]] = {}
    for each in found(lead, RunFinding.PATIENTS_ACROSS_FOLDS):
        alike.setdefault((each.numbers["patients"], each.numbers["cases"]), []).append(who(each.rater))
    return _with_the_rest(
        [
            phrase(
                "for {who}, {patients} had cases in different folds ({cases} in all)",
                who=some(models),
                patients=counted(patients, "patient"),
                cases=counted(cases, "case"),
            )
            for (patients, cases), models in sorted(alike.items(), key=lambda item: item[0], reverse=True)
        ]
    )


def _runs(lead: Subject) -> Phrase | None:
    told = []
    for model in _models(lead):
        if (row := model.headline()) and row.spread:
            pattern = "between the {count} runs of {who}, {what} {varied}"
            ensemble = model.results.estimates.like(row, view="ensemble")
            told.append(
                phrase(
                    pattern + ", and their ensemble had {ensemble}" if ensemble else pattern,
                    count=len(model.facts.runs),
                    who=who(model.rater),
                    what=what(row),
                    varied=varied(row.spread, row.metric),
                    ensemble=ensemble or "",
                )
            )
    return _first_few(told)


def _folds(lead: Subject) -> Phrase | None:
    return _first_few(
        [
            phrase(
                "the results of {who} pool {count} folds, between which {what} {varied}",
                who=who(model.rater),
                count=len(model.facts.folds),
                what=what(row),
                varied=varied(spread, row.metric),
            )
            for model in _models(lead)
            if (row := model.headline()) and (spread := dict(lead.results.all_of(FoldSpread)).get(row.key))
        ]
    )


def within_the_spread(lead: Subject) -> Phrase | None:
    """For each pair of models, the first of the headline measures to which the caution applies."""
    cautions, pairs = found(lead, RunFinding.WITHIN_SPREAD_OF_RUNS), {}
    for metric in lead.results.headlines[:3]:
        for each in cautions:
            versus, name, widest = each.names
            row, own = lead.get(name, rater=each.rater, versus=versus), lead.get(name, rater=widest)
            if name == metric and row and own and own.spread and (each.rater, versus) not in pairs:
                pairs[each.rater, versus] = phrase(
                    "the difference in {what} between {first} and {second}, {row:value}, is no larger than "
                    "that between the runs of {widest} ({lowest} to {highest})",
                    what=what(row),
                    first=who(each.rater),
                    second=who(versus),
                    row=row,
                    widest=who(widest),
                    **in_units(own.spread, own.metric),
                )
    told = _with_the_rest(list(pairs.values()))
    return told and phrase("{told}, so training again could change the order", told=told)


def about_runs(report: Report) -> Iterator[Statement]:
    consequence = (
        "such a patient was in the training data when tested, so the results are likely to be too good"
    )
    yield Statement(
        "Patients in several folds",
        Priority.PATIENTS_ACROSS_FOLDS,
        followed_by(in_each(report, _across_folds), consequence),
        "Split by patient and train again.",
    )
    which = f"the SD and range show how runs vary; the intervals hold {PATIENTS_NOT_TRAINING}"
    yield Statement("Runs", Priority.RUNS, followed_by(in_each(report, _runs), which), shown_in=("runs",))
    yield Statement("Folds", Priority.FOLDS, in_each(report, _folds), shown_in=("folds",))
