"""Findings about calls: guessing, classes that are small, missed or impossible, and cases left aside."""

from collections.abc import Iterator, Sequence

import numpy as np

from clineval.analyses.findings.cohort import Cohort, in_each
from clineval.analyses.findings.phrases import Finding, Phrase, clauses, counted, finding, phrase, some, who
from clineval.inputs.cases import Flags
from clineval.measures.counts import confusion_counts
from clineval.measures.sample import FEW_CASES, Sample

MOST_IMPOSSIBLE_NAMED = 20
MOST_MODELS_TOLD = 3


def _named(sample: Sample, chosen: Flags) -> list[str]:
    return [sample.cases.classes[index] for index in np.flatnonzero(chosen)]


def _impossible(sample: Sample) -> Flags:
    held = sample.rater.probabilities
    called = confusion_counts(sample)[:, :-1].any(axis=0)
    return sample.present & (False if held is None else ~held.outputs & ~called)


def _guessing(cohort: Cohort) -> Phrase | None:
    told = []
    for rater in cohort.leaders:
        accuracy, rate = cohort.defined("accuracy", rater), cohort.defined("no_information_rate", rater)
        if accuracy and rate and accuracy.p_value >= (1 - cohort.results.options.level) / 2:
            told.append(
                phrase(
                    "the accuracy of {who}, {accuracy}, is not "
                    + ("clearly " if accuracy.estimate > rate.estimate else "")
                    + "above the no-information rate of {rate:value}, which always calling the commonest "
                    "class would give",
                    who=who(rater),
                    accuracy=accuracy,
                    rate=rate,
                )
            )
    if len(told) > 1:
        return phrase(
            "the accuracy of {who} is not clearly above the no-information rate",
            who=[clause.values["who"] for clause in told],
        )
    return clauses(told)


def _missed_by(sample: Sample) -> Phrase | None:
    missed = sample.present & (np.diag(confusion_counts(sample)) == 0) & ~_impossible(sample)
    names, cases = _named(sample, missed), counted(sample.class_sizes[missed].sum(), "case")
    if not names:
        return None
    pattern = "{who} found no case of {count} classes ({cases} in all): {names}"
    if len(names) == 1:
        pattern = "no {names} was found by {who} (0 of {cases})"
    return phrase(pattern, who=who(sample.rater.name), count=len(names), cases=cases, names=some(names))


def _never_found(cohort: Cohort) -> Phrase | None:
    samples = filter(None, map(cohort.sample, cohort.leaders))
    missed = list(filter(None, map(_missed_by, samples)))
    rest = len(missed) - MOST_MODELS_TOLD
    others = (
        [phrase("{models} missed whole classes too", models=counted(rest, "other model"))] if rest > 0 else []
    )
    return clauses(missed[:MOST_MODELS_TOLD] + others)


def _cannot_output(cohort: Cohort) -> Phrase | None:
    models: dict[tuple[str, ...], list[Sample]] = {}
    for sample in filter(None, map(cohort.sample, cohort.models)):
        if names := _named(sample, _impossible(sample)):
            models.setdefault(tuple(names), []).append(sample)
    told = [
        phrase(
            "{who} cannot output {names} ({cases})",
            who=[who(sample.rater.name) for sample in samples],
            names=some(names, MOST_IMPOSSIBLE_NAMED),
            cases=counted(cohort.cases.class_sizes[_impossible(samples[0])].sum(), "case"),
        )
        for names, samples in models.items()
    ]
    return clauses(told)


def _only_predicted(cohort: Cohort) -> Phrase | None:
    if not (sample := cohort.sample(cohort.lead)):
        return None
    calls = confusion_counts(sample)[:, :-1].sum(axis=0) * ~sample.present
    if not calls.any():
        return None
    return phrase(
        "{who} made {calls} of {names}, of which there is no true case",
        who=who(cohort.lead),
        calls=counted(calls.sum(), "call"),
        names=some(_named(sample, calls > 0), MOST_IMPOSSIBLE_NAMED),
    )


def _small(cohort: Cohort) -> Phrase | None:
    if not (sample := cohort.sample(cohort.lead)):
        return None
    sizes = sample.class_sizes[sample.present]
    if sizes.min() >= FEW_CASES:
        return None
    smallest = _named(sample, sample.class_sizes == sizes.min())
    few = int((sizes < FEW_CASES).sum())
    return phrase(
        ("{few} of {all} classes have fewer than {limit} cases; " if few > len(smallest) else "")
        + ("{names} has {size}" if len(smallest) == 1 else "{names} have {size} each")
        + ", so one case moves balanced accuracy by {step:points}",
        few=few,
        all=len(sizes),
        limit=FEW_CASES,
        names=some(smallest, 3),
        size=counted(sizes.min(), "case"),
        step=1 / (len(sizes) * sizes.min()),
    )


def _abstention(cohort: Cohort) -> Phrase | None:
    sample = cohort.sample(cohort.lead)
    if sample is None or (sample.calls >= 0).all():
        return None
    overall, answered = cohort.defined("accuracy"), cohort.defined("accuracy", view="answered")
    opening = phrase(
        "{who} made no call on {count} of {total} cases",
        who=who(cohort.lead),
        count=int((sample.calls < 0).sum()),
        total=len(sample),
    )
    if not (overall and answered):
        return opening
    pattern = (
        "{opening}: accuracy is {overall:value} with these counted as wrong, and {answered} without them"
    )
    return phrase(pattern, opening=opening, overall=overall, answered=answered)


def _no_reference(cohort: Cohort) -> Phrase | None:
    everyone = cohort.population.all_cases
    if len(everyone) == len(cohort.cases):
        return None
    worst, best = (cohort.defined("accuracy", view=view) for view in ("worst_case", "best_case"))
    counted_in = np.ones(len(everyone), dtype=bool)
    if worst and best:
        counted_in = next(rater.given for rater in everyone.raters if rater.name == cohort.lead)
    opening = phrase(
        "{count} of {total} cases"
        + " given to {who}" * (not counted_in.all())
        + " had no reference diagnosis",
        count=int((everyone.truth[counted_in] < 0).sum()),
        total=int(counted_in.sum()),
        who=who(cohort.lead),
    )
    if not (worst and best):
        return opening
    pattern = (
        "{opening}; with them, the accuracy of {who} could be anything from {worst:value} to {best:value}"
    )
    return phrase(pattern, opening=opening, who=who(cohort.lead), worst=worst, best=best)


def about_calls(cohorts: Sequence[Cohort]) -> Iterator[Finding]:
    yield from finding("Accuracy not above the baseline", 95, in_each(cohorts, _guessing))
    if impossible := in_each(cohorts, _cannot_output):
        consequence = phrase("such cases count as errors, and their classes have no AUROC or calibration")
        yield from finding("Classes that cannot be called", 89, [*impossible, consequence])
    yield from finding("Never found", 84, in_each(cohorts, _never_found))
    yield from finding("Small classes", 76, in_each(cohorts, _small))
    yield from finding("No reference diagnosis", 66, in_each(cohorts, _no_reference))
    yield from finding("Abstention", 64, in_each(cohorts, _abstention))
    if strays := in_each(cohorts, _only_predicted):
        consequence = phrase("such calls are errors, and their classes are left out of the macro averages")
        yield from finding("Classes only predicted", 50, [*strays, consequence])
