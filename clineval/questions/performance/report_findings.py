"""Findings about calls: guessing, classes that are small, missed or impossible, and cases left aside."""

from collections.abc import Iterator

from clineval.questions.performance.results import PerformanceFinding
from clineval.report.phrases import Phrase, Value, clauses, counted, phrase, some, who
from clineval.report.report import Report, Subject
from clineval.report.statement import Priority, Statement, backed, followed_by, found, in_a_mean_run, in_each
from clineval.results.findings import Finding
from clineval.results.methods import FEW_CASES

MOST_IMPOSSIBLE_NAMED = 20
MOST_MODELS_TOLD = 3


def _guessing(lead: Subject) -> Phrase | None:
    kinds = {
        PerformanceFinding.NOT_ABOVE_GUESSING: "not",
        PerformanceFinding.NOT_CLEARLY_ABOVE_GUESSING: "not clearly",
    }
    verdicts = {each.rater: words for kind, words in kinds.items() for each in found(lead, kind)}
    raters = [name for name in lead.cohort.leaders if name in verdicts]
    if len(raters) != 1:
        pattern = "the accuracy of {who} is not clearly above the no-information rate"
        return phrase(pattern, who=list(map(who, raters))) if raters else None
    accuracy, rate = (lead.get(metric, rater=raters[0]) for metric in ("accuracy", "no_information_rate"))
    assert accuracy and rate
    return phrase(
        "the accuracy of {who}, {accuracy}, is {verdict} above the no-information rate of {rate:value}, "
        "which always predicting the commonest class would give",
        who=who(raters[0]),
        accuracy=accuracy,
        verdict=verdicts[raters[0]],
        rate=rate,
    )


def _missed(finding: Finding) -> Phrase:
    pattern = "{who} missed every case of {count} classes ({cases} in all): {names}"
    if len(finding.names) == 1:
        pattern = "{who} found no case of {names} (0 of {count_of_cases})"
    cases = counted(finding.numbers["cases"], "case")
    return phrase(
        pattern,
        who=who(finding.rater),
        count=len(finding.names),
        cases=cases,
        count_of_cases=finding.numbers["cases"],
        names=some(finding.names),
    )


def _never_found(lead: Subject) -> Phrase | None:
    missed = found(lead, PerformanceFinding.NEVER_FOUND)
    told = list(map(_missed, missed[:MOST_MODELS_TOLD]))
    if rest := missed[MOST_MODELS_TOLD:]:
        told.append(phrase("{models} missed whole classes too", models=counted(len(rest), "other model")))
    return clauses(told)


def _cannot_output(lead: Subject) -> Phrase | None:
    models: dict[tuple[tuple[str, ...], float], list[Phrase]] = {}
    for each in found(lead, PerformanceFinding.CANNOT_OUTPUT):
        models.setdefault((each.names, each.numbers["cases"]), []).append(who(each.rater))
    return clauses(
        [
            phrase(
                "{who} cannot output {names} ({cases})",
                who=raters,
                names=some(names, MOST_IMPOSSIBLE_NAMED),
                cases=counted(cases, "case"),
            )
            for (names, cases), raters in models.items()
        ]
    )


def _only_predicted(lead: Subject) -> Phrase | None:
    return clauses(
        [
            phrase(
                "{who} made {calls} of {names}" + in_a_mean_run(lead) + ", of which there is no true case",
                who=who(each.rater),
                calls=counted(each.numbers["calls"], "prediction"),
                names=some(each.names, MOST_IMPOSSIBLE_NAMED),
            )
            for each in found(lead, PerformanceFinding.ONLY_PREDICTED)
            if each.rater == lead.rater
        ]
    )


def _small(lead: Subject) -> Phrase | None:
    for each in found(lead, PerformanceFinding.SMALL_CLASSES):
        pattern = "{names} has {cases}" if len(each.names) == 1 else "{names} have {cases} each"
        if each.numbers["small"] > len(each.names):
            pattern = "{small} of {classes} have fewer than {limit} cases, and " + pattern
        if (had := lead.size.cases) < lead.cohort.size.cases:
            pattern = "among the {had} cases that {who} had, " + pattern
        if "step" in each.numbers:
            pattern += ", so one case moves balanced accuracy by {step:points}"
        names, cases = some(each.names, 3), counted(each.numbers["size"], "case")
        if len(each.names) > 2:
            which = "all" if len(each.names) == each.numbers["classes"] else "the smallest"
            names = [phrase(which + " {count}", count=len(each.names))]
        values: dict[str, Value] = {
            "had": had,
            "who": who(lead.rater),
            "limit": FEW_CASES,
            "names": names,
            "cases": cases,
        }
        return backed(Phrase("some classes rest on few cases"), Phrase(pattern, {**values, **each.numbers}))
    return None


def about_calls(report: Report) -> Iterator[Statement]:
    yield Statement(
        "Accuracy not above the baseline",
        Priority.NOT_ABOVE_BASELINE,
        in_each(report, _guessing),
        shown_in=("overall-calls",),
    )
    consequence = "such cases count as errors, and their classes have no AUROC or calibration"
    yield Statement(
        "Classes that cannot be predicted",
        Priority.UNPREDICTABLE_CLASSES,
        followed_by(in_each(report, _cannot_output), consequence),
        shown_in=("confusion",),
    )
    yield Statement(
        "Never found", Priority.CLASSES_NEVER_FOUND, in_each(report, _never_found), shown_in=("class-calls",)
    )
    yield Statement(
        "Small classes", Priority.SMALL_CLASSES, in_each(report, _small), shown_in=("class-calls",)
    )
    consequence = "such predictions are errors, and their classes are left out of the macro averages"
    yield Statement(
        "Classes only predicted",
        Priority.CLASSES_ONLY_PREDICTED,
        followed_by(in_each(report, _only_predicted), consequence),
        shown_in=("confusion",),
    )
