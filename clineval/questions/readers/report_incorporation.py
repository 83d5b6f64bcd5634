"""The caution that the reference standard seems to have been made from the readers' own calls."""

from clineval.questions.readers.results import ReaderFinding
from clineval.report.phrases import Phrase, counted, phrase, who
from clineval.report.report import Report, Subject
from clineval.report.statement import found, in_each

_MATCHES = {
    ReaderFinding.REFERENCE_IS_VOTE: "the readers' majority vote in all {cases} without a tie",
    ReaderFinding.REFERENCE_IS_MEDIAN: "the readers' median grade in all {cases} without a tie",
    ReaderFinding.REFERENCE_IS_READER: "the diagnosis of {who} in all {cases} that had one",
}


def incorporation_bias(lead: Subject) -> Phrase | None:
    """State the cohort's finding of incorporation bias, if it has one."""
    for kind, match in _MATCHES.items():
        for finding in found(lead, kind):
            effect = "flatters the readers"
            if lead.cohort.models:
                effect = "favours the readers over the model"
            return phrase(
                f"the reference standard matched {match}, which suggests that it was made from these reads; "
                f"if so, incorporation bias {effect}",
                who=who(finding.rater),
                cases=counted(finding.numbers["cases"], "case"),
            )
    return None


def incorporation_caution(report: Report) -> str:
    """Return the same for a caption, over all the report's cohorts. It is empty if there is no finding."""
    return report.say("{told:sentences}", told=in_each(report, incorporation_bias))
