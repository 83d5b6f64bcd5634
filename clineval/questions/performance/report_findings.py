"""Sentences on how good the calls are, and the findings on guessing and on small or missed classes."""

from collections.abc import Iterator, Sequence
from functools import partial

from clineval.questions.performance.results import PerformanceFinding
from clineval.report.descriptions import describe_result
from clineval.report.findings import (
    Priority,
    Statement,
    add_consequences,
    add_evidence,
    describe_each_cohort,
    get_findings,
    mention_average_run,
)
from clineval.report.phrases import (
    Phrase,
    Value,
    abridge,
    count_in_words,
    has_plain_counts,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.report import Report, Subject
from clineval.results.metrics import FEW_CASES

_MAX_CLASSES_NAMED = 20  # of those that cannot be output, or are only predicted
_MAX_SMALL_CLASSES_NAMED = 2
_MAX_MODELS_NAMED = 3


def describe_main_results(report: Report) -> list[Phrase]:
    """Return sentences on the primary metric and on accuracy, in the cohorts that are a test."""
    sentences: list[Phrase] = []
    for metric in dict.fromkeys([*report.list_headlines(1), "accuracy"]):
        if sentences:
            sentences += describe_result(report.of_tests.continued, "{what} was", metric)
        else:
            sentences += describe_result(report.of_tests, "the {what} of {who} was", metric)
    return sentences


def describe_sensitivity_and_specificity(report: Report, label: str) -> list[Phrase]:
    """Return a sentence on the sensitivity for a class, and one on its specificity."""
    sensitivity = describe_result(report, "{what} was", "sensitivity", label=label)
    return sensitivity + describe_result(report, "specificity was", "specificity", label=label)


def describe_lowest_sensitivity(lead: Subject) -> Phrase | None:
    """Return a sentence on the class with the lowest sensitivity, or on all of those that share it."""
    rows = [row for label in lead.size.classes if (row := lead.get_defined("sensitivity", label=label))]
    if len({row.estimate for row in rows}) < 2:
        return None
    least = min(row.estimate for row in rows)
    lowest = [row for row in rows if row.estimate == least]
    names = abridge([row.key.label for row in lowest], _MAX_SMALL_CLASSES_NAMED)
    is_joint = len(lowest) > 1
    claim = phrase(
        f"sensitivity was {'zero' if is_joint and not least else 'lowest'} for {{names}}", names=names
    )
    cases = pluralize(sum(row.denominator for row in lowest), "$case")
    if all(map(has_plain_counts, lowest)):
        pattern = "{part} of {cases} together" if is_joint else "{part} of {cases}"
    else:
        pattern = "{row:value} each; {cases} together" if is_joint else "{row}; {cases}"
    return add_evidence(
        claim, phrase(pattern, part=sum(row.numerator for row in lowest), cases=cases, row=lowest[0])
    )


def describe_most_frequent_error(lead: Subject) -> Phrase | None:
    """Return a sentence on the most frequent confusion, if there are several kinds and it was repeated."""
    matrix = lead.results.matrices.get(lead.get_key())
    if not (matrix and len(matrix.used_classes) > 2 and matrix.confusions):
        return None
    error, *others = matrix.confusions
    share = error.share_of_class
    if share.part <= 1:
        return None
    is_tied = others and others[0].share_of_class.part == share.part
    what = "one of the most frequent errors" if is_tied else "the most frequent error"
    claim = phrase(what + " was {truth} classified as {call}", truth=error.truth, call=error.call)
    return add_evidence(
        claim,
        phrase(
            "{part:mean} of {all}" + mention_average_run(lead),
            part=share.part,
            all=pluralize(share.whole, "$case"),
        ),
    )


def describe_performance(report: Report) -> Iterator[Statement]:
    """Yield the findings on guessing, and on classes that are small, missed or only predicted."""
    sentences = describe_each_cohort(report, _describe_guessing)
    yield Statement(
        "Accuracy not above the baseline", Priority.NOT_ABOVE_BASELINE, sentences, shown_in=("overall-calls",)
    )

    sentences = describe_each_cohort(report, _describe_classes_not_output)
    yield Statement(
        "Classes that cannot be predicted",
        Priority.UNPREDICTABLE_CLASSES,
        add_consequences(sentences, "such $cases count as errors, and have no AUROC or calibration by class"),
        shown_in=("confusion",),
    )

    sentences = describe_each_cohort(report, _describe_missed_classes)
    yield Statement(
        "Missed classes", Priority.CLASSES_NEVER_FOUND, [], shown_in=("class-calls",), details=sentences
    )

    yield Statement(
        "Small classes",
        Priority.SMALL_CLASSES,
        describe_each_cohort(report, partial(_count_small_classes, len(report.cohorts))),
        shown_in=("class-calls",),
        details=describe_each_cohort(report.continued, _describe_smallest_class),
    )

    sentences = describe_each_cohort(report.of_tests, _describe_error_of_model)
    yield Statement(
        "Errors", Priority.MOST_FREQUENT_ERROR, [], shown_in=("confusions", "confusion"), details=sentences
    )

    sentences = describe_each_cohort(report, _describe_classes_only_predicted)
    sentences = add_consequences(
        sentences, "such predictions are errors, and such classes are not in the macro averages"
    )
    is_main = len(report.cohorts) == 1  # one of several cohorts often lacks a class
    yield Statement(
        "Classes only predicted",
        Priority.CLASSES_ONLY_PREDICTED,
        sentences if is_main else [],
        shown_in=("confusion",),
        details=[] if is_main else sentences,
    )


def _describe_error_of_model(lead: Subject) -> Phrase | None:
    return describe_most_frequent_error(lead) if lead.cohort.models else None


def describe_lead_at_baseline(lead: Subject) -> Phrase | None:
    """Return the sentence that the leading rater is not clearly above guessing, if that is so."""
    return _describe_guessing(lead, [lead.rater])


def _describe_guessing(lead: Subject, among: Sequence[str] = ()) -> Phrase | None:
    """Describe one rater who is not clearly above guessing with the numbers, or several without."""
    not_above = {finding.rater for finding in get_findings(lead, PerformanceFinding.NOT_ABOVE_GUESSING)}
    unclear = {finding.rater for finding in get_findings(lead, PerformanceFinding.NOT_CLEARLY_ABOVE_GUESSING)}
    raters = [name for name in among or lead.cohort.leaders if name in not_above | unclear]
    if not raters:
        return None
    claim = phrase(
        "the accuracy of {who} was {verdict} above the majority-class baseline",
        who=[name_rater(rater) for rater in raters],
        verdict="not clearly" if unclear.intersection(raters) else "not",
    )
    if len(raters) > 1:
        return claim
    accuracy = lead.get("accuracy", rater=raters[0])
    rate = lead.get("no_information_rate", rater=raters[0])
    assert accuracy and rate
    return add_evidence(
        claim, phrase("{row}; baseline {rate:value}", row=accuracy, rate=rate), is_negative=True
    )


def _describe_classes_not_output(lead: Subject) -> Iterator[Phrase]:
    """Describe the classes that models cannot output. Models that lack the same ones share a sentence."""
    models: dict[tuple[tuple[str, ...], float], list[Phrase]] = {}
    for finding in get_findings(lead, PerformanceFinding.CANNOT_OUTPUT):
        models.setdefault((finding.names, finding.numbers["cases"]), []).append(name_rater(finding.rater))
    for (names, n_cases), raters in models.items():
        claim = phrase(
            "{who} had no output for {names}", who=raters, names=abridge(names, _MAX_CLASSES_NAMED)
        )
        yield add_evidence(claim, pluralize(n_cases, "$case"))


def _describe_missed_classes(lead: Subject) -> Iterator[Phrase]:
    findings = get_findings(lead, PerformanceFinding.NEVER_FOUND)
    for finding in findings[:_MAX_MODELS_NAMED]:
        claim = phrase(
            "the sensitivity of {who} was zero for {names}",
            who=name_rater(finding.rater),
            names=abridge(finding.names),
        )
        yield add_evidence(claim, phrase("0 of {cases}", cases=pluralize(finding.numbers["cases"], "$case")))
    if others := findings[_MAX_MODELS_NAMED:]:
        yield phrase("{models} also missed whole classes", models=count_in_words(len(others), "other model"))


def _count_small_classes(n_cohorts: int, lead: Subject) -> Iterator[Phrase]:
    for finding in get_findings(lead, PerformanceFinding.SMALL_CLASSES):
        among = ", among the {total} $cases of {who}" if lead.size.cases < lead.cohort.size.cases else ""
        values: dict[str, Value] = {
            "limit": FEW_CASES,
            "total": lead.size.cases,
            "who": name_rater(lead.rater),
        }
        values |= finding.numbers
        if n_cohorts == 1:
            which = "{small:word} of {classes:word} classes"
            if finding.numbers["small"] == finding.numbers["classes"]:
                which = "every class"
            yield Phrase(which + " had fewer than {limit} $cases" + among, values)
        else:
            claim = phrase("some classes had fewer than {limit} $cases", limit=FEW_CASES)
            yield add_evidence(claim, Phrase("{small} of {classes} classes" + among, values))


def _describe_smallest_class(lead: Subject) -> Iterator[Phrase]:
    for finding in get_findings(lead, PerformanceFinding.SMALL_CLASSES):
        count = len(finding.names)
        pattern = "the smallest class, {names}, had {cases}"
        if count > 1:
            which = "classes, {names}," if count <= _MAX_SMALL_CLASSES_NAMED else "{count:word} classes"
            pattern = f"the smallest {which} had {{cases}} each"
        if "step" in finding.numbers:
            pattern += ", so one $case changes balanced accuracy by {step:points}"
        cases = count_in_words(int(finding.numbers["size"]), "$case")
        yield phrase(
            pattern, names=list(finding.names), count=count, cases=cases, step=finding.numbers.get("step", 0)
        )


def _describe_classes_only_predicted(lead: Subject) -> Iterator[Phrase]:
    for finding in get_findings(lead, PerformanceFinding.ONLY_PREDICTED):
        if finding.rater == lead.rater:
            yield phrase(
                "{who} made {calls} of {names}" + mention_average_run(lead) + ", which had no true $case",
                who=name_rater(finding.rater),
                calls=pluralize(finding.numbers["calls"], "prediction"),
                names=abridge(finding.names, _MAX_CLASSES_NAMED),
            )
