"""What is said on one topic, over all cohorts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from clineval.document.phrases import Phrase, phrase, some, which_cohort
from clineval.document.report import Report, Subject
from clineval.results.findings import Finding, FindingKind


class Statement(NamedTuple):
    topic: str  # a few words that can lead the sentences
    weight: int  # how much it changes the reading of the results, up to 100
    sentences: Sequence[Phrase]  # none, if there is nothing to say
    advice: str = ""  # on our options: for the console alone

    def text(self, report: Report) -> str:
        return report.say("{sentences:sentences}", sentences=self.sentences)


def found(lead: Subject, kind: FindingKind) -> list[Finding]:
    """The findings of a kind in this cohort."""
    return lead.results.found(kind, lead.cohort)


def in_a_mean_run(subject: Subject) -> str:
    """To follow a count that is a mean over runs."""
    return " in an average run" if subject.facts.runs else ""


def followed_by(sentences: Sequence[Phrase], *consequences: str) -> list[Phrase]:
    return [*sentences, *map(Phrase, consequences)] if sentences else []


def in_each(report: Report, tell: Callable[[Subject], Phrase | None], most: int = 3) -> list[Phrase]:
    """A sentence for each cohort of whose leading rater there is something to tell; one if all agree."""
    told = {cohort.name: sentence for cohort in report.cohorts if (sentence := tell(report.subject(cohort)))}
    sentences = list(told.values())
    if len(told) == len(report.results.cohorts) > 1 and all(each == sentences[0] for each in sentences):
        return [phrase("in every cohort, {sentence}", sentence=sentences[0])]
    sentences = [
        phrase("in {cohort}, {sentence}", cohort=which_cohort(name), sentence=sentence) if name else sentence
        for name, sentence in told.items()
    ]
    if len(sentences) <= most:
        return sentences
    rest = some(list(told)[most - 1 :], 3)
    return [*sentences[: most - 1], phrase("the tables show the like for the cohorts {rest}", rest=rest)]
