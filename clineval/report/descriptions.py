"""Sentences that several questions share: an estimate's name and value, a difference, what is withheld."""

from collections.abc import Iterator
from typing import Any, Literal

from clineval.report.findings import (
    Priority,
    Statement,
    add_evidence,
    add_value,
    describe_each_cohort,
    get_findings,
)
from clineval.report.numbers import MetricValue
from clineval.report.phrases import (
    Phrase,
    Value,
    abridge,
    has_plain_counts,
    name_cohort,
    name_estimate,
    name_rater,
    phrase,
    pluralize,
)
from clineval.report.report import Report, Subject
from clineval.results.doubts import Finding, WithheldFinding
from clineval.results.estimates import CaveatKind, Estimate
from clineval.results.keys import (
    AVERAGE_AIDED,
    AVERAGE_READER,
    LONE_MODEL,
    REFERRED_BY,
    Group,
    View,
    name_family_view,
)
from clineval.results.metrics import MIN_RANDOM_READERS

_VIEW_WORDS: dict[View, str] = {
    "ensemble": "of the ensemble",
    "answered": "among the answered",
    "read": "on the $cases read",
    "target": "under the target mix",
    "recalibrated": "after recalibration",
    "refitted": "after refitting",
    "least_cost": "of the least costly predictions",
    "no_reference": "without a reference diagnosis",
    "unknown": "where no diagnosis was reached",
    "worst_case": "at worst",
    "best_case": "at best",
    "candidates": "among the candidates",
    "bias_corrected": "corrected for the choice",
    "model_right": "where the model was right",
    "model_wrong": "where the model was wrong",
    "model_no_call": "where the model gave no answer",
    "both_ways": "on the $cases read both ways",
    "locked_all": "as locked",
    "locked_any": "with a class or a family",
}
_LOCKED_VIEW_WORDS = {
    CaveatKind.AMONG_THE_ANSWERED: "among the answered",
    CaveatKind.BOTH_ANSWERED: "where both answered",
    CaveatKind.AT_CLASS_THRESHOLD: "at its threshold",
}
_NON_INFERIOR_CLAIMS = {  # by the direction of the difference
    "": "{first} was non-inferior to {second}",
    "higher": "{first} was non-inferior and superior to {second}",
    "lower": "{first} was non-inferior to {second}, but did worse within the margin",
}
_AGAINST_SUBTRACTION = ", so that no group of fewer than {least} patients can be derived by subtraction"


# Any estimate in words, for a claim or a pass mark.


def name_estimate_in_full(report: Report, row: Estimate, usual: str = LONE_MODEL) -> Phrase:
    """Return an estimate's metric with its class, threshold, view, raters and groups.

    The `usual` rater is not named.
    """
    key = row.key
    view = _describe_view(report, row)
    parts = [
        "coverage of the differential" if key.metric == "set_coverage" and not key.label else "{metric}",
        "" if key.threshold is None else "at {threshold:exact}",
        view,
    ]
    if key.rater != usual:
        parts.append("for {rater}" if view else "of {rater}")
    if key.versus:
        parts.append("minus that of {versus}" if row.is_difference else "against {versus}")
    if key.minus_view:
        parts.append("minus that of the scored $cases")
    if any(key.group):
        parts.append("in {group}")
    if key.minus_group:
        parts.append("minus that in {other}")
    return phrase(
        " ".join(filter(None, parts)),
        metric=name_estimate(row),
        threshold=key.threshold or 0,
        rater=name_rater(key.rater),
        versus=name_rater(key.versus),
        group=_name_group(key.group),
        other=_name_group(key.minus_group or Group()),
    )


def _describe_view(report: Report, row: Estimate) -> str:
    """Return an estimate's view as part of a pattern, or "" if it needs no mention."""
    view = row.key.view
    results = report.results
    if view == "locked":
        is_plain = row.metric.needs == "lists" or row.metric.name == "answer_rate"
        default = "" if is_plain else "under the locked choices"
        return next((words for kind, words in _LOCKED_VIEW_WORDS.items() if row.get_caveat(kind)), default)
    choices = results.lock.models.get(row.key.rater) if results.lock and results.is_locked else None
    if choices and not view:
        if choices.changes_calls:
            return "without the locked choices"
        if choices.cut_off and row.key.metric == "accuracy":
            return "on all $cases"
    for level in range(results.family_levels):
        ending = f" at level {level + 1}" if results.family_levels > 1 else ""
        if view == name_family_view(level):
            return "by family" + ending
        if view == name_family_view(level, locked=True):
            return "with a family" + ending
    return _VIEW_WORDS.get(view, "")


def _name_group(group: Group) -> Value:
    cohort = name_cohort(group.cohort.value) if group.cohort else ""
    if not group.subgroup:
        return cohort
    if group.is_reader_group:
        pattern = "the group of $readers {value}"
    elif group.subgroup.column == REFERRED_BY:
        pattern = "the share of {value}"
    else:
        pattern = "{column} = {value}"
    return phrase("{cohort}, " + pattern if cohort else pattern, cohort=cohort, **group.subgroup._asdict())


# One result, and a difference between two raters.


def describe_result(
    report: Report, claim: str, metric: str, *, with_cases: bool = False, **keys: Any
) -> list[Phrase]:
    """Return a sentence on the main rater's result in each cohort that has it.

    `claim` is a pattern that the value completes, such as "the {what} of {who} was". It may also have
    `{label}`. `keys` select the row. Its cases are counted `with_cases`, or if the cohort has others.
    """

    def describe(lead: Subject) -> Phrase | None:
        subject = report.get_main_subject(lead.cohort)
        row = subject.get_defined(metric, **keys)
        if not row:
            return None
        has_counts = has_plain_counts(row)
        pattern = "{row:counted}" if has_counts else "{row}"
        needs_cases = with_cases or (row.metric.scope == "overall" and row.cases != lead.cohort.size.cases)
        if needs_cases and not has_counts:
            pattern += " on {cases}"
        value = phrase(pattern, row=row, cases=pluralize(row.cases, "$case"))
        return add_value(
            phrase(claim, what=name_estimate(row), who=name_rater(row.key.rater), label=row.key.label), value
        )

    return describe_each_cohort(report, describe)


def name_side(row: Estimate, rater: str) -> Phrase:
    """Return the name of one side of a difference, where an average is simply "the readers"."""
    if rater == AVERAGE_READER:
        if 1 < row.readers < MIN_RANDOM_READERS:  # the sentence must not seem to be about readers in general
            return phrase("the {count:word} $readers", count=row.readers)
        return Phrase("the $reader" if row.readers == 1 else "the $readers")
    return Phrase("aided reading") if rater == AVERAGE_AIDED else name_rater(rater)


def describe_difference(lead: Subject, row: Estimate, *, follows: bool = False) -> Phrase:
    """Return a sentence on a difference between two raters, with any verdict on non-inferiority first.

    If it `follows` a sentence that showed a difference or non-inferiority, it need not name the raters again.
    """
    is_aid = row.key.rater == AVERAGE_AIDED
    names = {
        "first": name_side(row, row.key.rater),
        "second": Phrase("unaided reading") if is_aid else name_side(row, row.key.versus),
        "what": name_estimate(row),
        "aid": name_rater(lead.results.aided_by or ""),
    }
    # Readers who read different cases have no one count, so a sentence of its own gives theirs.
    is_by_reader = row.key.versus == AVERAGE_READER and not is_aid and lead.unequal_read_counts
    pattern = "{row}; {cases}" if is_on_fewer_cases(lead, row) and not is_by_reader else "{row}"
    evidence = phrase(pattern, row=row, cases=pluralize(row.cases, "shared $case"))
    verdict = row.margin_verdict
    if not verdict:
        if follows and not row.direction:
            return add_evidence(Phrase("there was no clear difference"), evidence, is_negative=True)
        pattern = "{what} did not clearly differ between {first} and {second}"
        if row.direction:
            pattern = f"{{what}} was {row.direction} for {{first}} than for {{second}}"
        if is_aid:
            change = f"was {row.direction}" if row.direction else "did not clearly change"
            pattern = f"the $readers' {{what}} {change} with " + (
                "the aid of {aid}" if lead.results.aided_by else "aid"
            )
        return add_evidence(
            Phrase(pattern, names), evidence, label="difference", is_negative=not row.direction
        )
    if verdict.kind is CaveatKind.NON_INFERIOR:
        pattern = _NON_INFERIOR_CLAIMS[row.direction]
    elif row.direction:
        pattern = "non-inferiority was not shown, and {first} did worse than {second}"
    elif follows:
        return add_evidence(Phrase("non-inferiority was not shown"), evidence, is_negative=True)
    else:
        pattern = "non-inferiority of {first} to {second} was not shown"
    margin = MetricValue(float(verdict.details[0]), row.metric, is_difference=True)
    return add_evidence(
        Phrase(pattern, names),
        evidence,
        label=phrase("difference in {what}", what=names["what"]),
        note=phrase("margin {margin}", margin=margin),
        is_negative=pattern.endswith("not shown"),
    )


def is_on_fewer_cases(lead: Subject, row: Estimate) -> bool:
    """Return whether a difference is about other cases than a result of either rater is."""
    sides = (lead.get(row.metric.name, rater=rater) for rater in (row.key.rater, row.key.versus))
    return any(side and side.cases != row.cases for side in sides)


# What is withheld for describing too few patients. It is counted wherever it would be missed.


def describe_withheld_cohorts(report: Report) -> Iterator[Statement]:
    """Yield the finding that counts the withheld cohorts, and the withheld rows of guarded views."""
    sentences = [
        _describe_withheld_groups(report, finding, pluralize(finding.numbers["groups"], "cohort"))
        for finding in report.results.get_findings(WithheldFinding.WITHHELD_COHORTS)
    ]
    for finding in report.results.get_findings(WithheldFinding.WITHHELD_SUBSETS):
        pattern = "{rows} withheld for including, or leaving out, fewer than {least} patients"
        rows = pluralize(finding.numbers["rows"], "result is", "results are")
        sentences.append(phrase(pattern, least=report.results.options.min_patients, rows=rows))
    yield Statement("Withheld", Priority.WITHHELD_COHORTS, sentences)


def describe_withheld_subgroups(report: Report) -> str:
    """Return a note on the subgroups that are withheld, wholly or for some raters; "" if none is."""

    def describe(lead: Subject) -> list[Phrase]:
        parts = []
        for finding in get_findings(lead, WithheldFinding.WITHHELD_SUBGROUPS):
            count = pluralize(finding.numbers["groups"], "subgroup")
            groups = phrase("{count} by {column}", count=count, column=finding.names[0])
            parts.append(_describe_withheld_groups(report, finding, groups))
        for finding in get_findings(lead, WithheldFinding.WITHHELD_OF_RATERS):
            parts.append(_describe_withheld_raters(report, finding, "subgroup", "subgroups"))
        return parts

    return report.write(describe_each_cohort(report, describe, len(report.cohorts)))


def describe_withheld_folds(report: Report) -> str:
    """Return a note on the folds and runs that are withheld; "" if none is."""

    def describe(lead: Subject) -> list[Phrase]:
        findings = get_findings(lead, WithheldFinding.WITHHELD_FOLDS)
        return [
            _describe_withheld_raters(report, finding, "fold or run", "folds or runs") for finding in findings
        ]

    return report.write(describe_each_cohort(report, describe, len(report.cohorts)))


def describe_withheld_verdicts(report: Report, kind: Literal["claims", "pass_marks"]) -> list[Phrase]:
    """Return sentences that count the withheld claims or pass marks, so that the rest do not pass for all."""
    pattern = "{count} on a withheld group cannot be shown here"
    noun = "claim" if kind == "claims" else "pass mark"
    counts = (
        finding.numbers[kind] for finding in report.results.get_findings(WithheldFinding.WITHHELD_VERDICTS)
    )
    return [phrase(pattern, count=pluralize(count, noun)) for count in counts if count]


def _includes_large_group(report: Report, finding: Finding) -> bool:
    return finding.numbers.get("largest", 0) >= report.results.options.min_patients


def _describe_withheld_groups(report: Report, finding: Finding, groups: Phrase) -> Phrase:
    pattern = "{groups} of fewer than {least} patients {verb} withheld ({cases})"
    if _includes_large_group(report, finding):
        pattern = "{groups} {verb} withheld ({cases})" + _AGAINST_SUBTRACTION
    return phrase(
        pattern,
        groups=groups,
        least=report.results.options.min_patients,
        verb="is" if finding.numbers["groups"] == 1 else "are",
        cases=pluralize(finding.numbers["cases"], "$case"),
    )


def _describe_withheld_raters(report: Report, finding: Finding, noun: str, plural: str) -> Phrase:
    pattern = "results of {raters} based on fewer than {least} patients are withheld in {groups}"
    if _includes_large_group(report, finding):
        pattern = "results of {raters} are withheld in {groups}" + _AGAINST_SUBTRACTION
    return phrase(
        pattern,
        raters=abridge([name_rater(name) for name in finding.names], 3),
        least=report.results.options.min_patients,
        groups=pluralize(finding.numbers["groups"], noun, plural),
    )
