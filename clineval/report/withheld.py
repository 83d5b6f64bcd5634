"""What is left out for describing too few patients, counted where a reader would miss it."""

from collections.abc import Callable, Iterator
from typing import Literal

from clineval.report.phrases import Phrase, clauses, counted, phrase, some, who
from clineval.report.report import Report, Subject
from clineval.report.statement import Priority, Statement, found, in_each
from clineval.results.findings import Finding, WithheldFinding

_NO_SUBTRACTION = ", so that no group of under {least} patients can be worked out from the others"


def _takes_in_larger(report: Report, finding: Finding) -> bool:
    return finding.numbers.get("largest", 0) >= report.results.options.min_patients


def _whole(report: Report, finding: Finding, groups: Phrase) -> Phrase:
    pattern = "{groups} of under {least} patients {verb} withheld ({cases})"
    if _takes_in_larger(report, finding):
        pattern = "{groups} {verb} withheld ({cases})" + _NO_SUBTRACTION
    return phrase(
        pattern,
        groups=groups,
        least=report.results.options.min_patients,
        verb="is" if finding.numbers["groups"] == 1 else "are",
        cases=counted(finding.numbers["cases"], "case"),
    )


def _of_raters(report: Report, finding: Finding, noun: str, plural: str) -> Phrase:
    pattern = "results of {raters} that rest on under {least} patients are withheld in {groups}"
    if _takes_in_larger(report, finding):
        pattern = "results of {raters} are withheld in {groups}" + _NO_SUBTRACTION
    return phrase(
        pattern,
        raters=some([who(name) for name in finding.names], 3),
        least=report.results.options.min_patients,
        groups=counted(finding.numbers["groups"], noun, plural),
    )


def _in_every_cohort(report: Report, tell: Callable[[Subject], Phrase | None]) -> str:
    return report.say("{told:sentences}", told=in_each(report, tell, len(report.cohorts)))


def withheld_subgroups(report: Report) -> str:
    def tell(lead: Subject) -> Phrase | None:
        whole = [
            _whole(
                report,
                each,
                phrase(
                    "{count} by {column}",
                    count=counted(each.numbers["groups"], "subgroup"),
                    column=each.names[0],
                ),
            )
            for each in found(lead, WithheldFinding.WITHHELD_SUBGROUPS)
        ]
        partly = found(lead, WithheldFinding.WITHHELD_OF_RATERS)
        return clauses([*whole, *(_of_raters(report, each, "subgroup", "subgroups") for each in partly)])

    return _in_every_cohort(report, tell)


def withheld_folds(report: Report) -> str:
    def tell(lead: Subject) -> Phrase | None:
        findings = found(lead, WithheldFinding.WITHHELD_FOLDS)
        return clauses([_of_raters(report, each, "fold or run", "folds or runs") for each in findings])

    return _in_every_cohort(report, tell)


def withheld_verdicts(report: Report, kind: Literal["claims", "pass_marks"]) -> list[Phrase]:
    """So that those which are shown do not pass for all."""
    pattern = "not judged here, as being about a group that is withheld: {count}"
    return [
        phrase(pattern, count=counted(count, "claim" if kind == "claims" else "pass mark"))
        for each in report.results.found(WithheldFinding.WITHHELD_VERDICTS)
        if (count := each.numbers[kind])
    ]


def about_withheld_cohorts(report: Report) -> Iterator[Statement]:
    findings = report.results.found(WithheldFinding.WITHHELD_COHORTS)
    told = [_whole(report, each, counted(each.numbers["groups"], "cohort")) for each in findings]
    yield Statement("Withheld", Priority.WITHHELD_COHORTS, told)
