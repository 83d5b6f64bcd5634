"""What is said on one topic, over all cohorts."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from clineval.document.phrases import Phrase, Value, phrase, some, which_cohort
from clineval.document.report import Report, Subject
from clineval.results.findings import Finding, FindingKind

_BACKED = "{claim}: {evidence}"


class Statement(NamedTuple):
    topic: str  # a few words that can lead the sentences
    weight: int  # how much it changes the reading of the results, up to 100
    sentences: Sequence[Phrase]  # none, if there is nothing to say
    advice: str = ""  # for the author alone
    shown_in: tuple[str, ...] = ()  # the tables and figures that a paper would cite for it
    is_detail: bool = False  # too technical for a paper's main text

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


def backed(claim: Phrase, evidence: Phrase) -> Phrase:
    """A claim with its numbers. Where cohorts share the claim, `in_each` makes it once."""
    return phrase(_BACKED, claim=claim, evidence=evidence)


def _in(cohort: str, sentence: Value) -> Phrase:
    return phrase("in {cohort}, {sentence}", cohort=which_cohort(cohort), sentence=sentence)


def _together(alike: Mapping[str, Phrase], every: int, most: int) -> Phrase:
    """The sentences of cohorts that make the same claim."""
    (name, first), *others = alike.items()
    if not others:
        return _in(name, first) if name else first
    if all(sentence == first for _, sentence in others):
        cohorts = Phrase("every cohort") if len(alike) == every else some(list(map(which_cohort, alike)))
        return phrase("in {cohorts}, {sentence}", cohorts=cohorts, sentence=first)
    evidence = [_in(name, sentence.values["evidence"]) for name, sentence in alike.items()]
    if len(evidence) > most:
        evidence[most - 1 :] = [_the_like(list(alike)[most - 1 :])]
    return phrase("{claim}: {evidence:clauses}", claim=first.values["claim"], evidence=evidence)


def _the_like(cohorts: Sequence[str]) -> Phrase:
    return phrase("the tables show the like for the cohorts {rest}", rest=some(cohorts, 3))


def in_each(report: Report, tell: Callable[[Subject], Phrase | None], most: int = 3) -> list[Phrase]:
    """What there is to tell of each cohort's leading rater, with a sentence for each different claim."""
    told = {cohort.name: sentence for cohort in report.cohorts if (sentence := tell(report.subject(cohort)))}
    claims = [each.values["claim"] if each.pattern == _BACKED else each for each in told.values()]
    by_claim: dict[int, dict[str, Phrase]] = {}
    for (name, sentence), claim in zip(told.items(), claims, strict=True):
        by_claim.setdefault(claims.index(claim), {})[name] = sentence
    groups = list(by_claim.values())
    sentences = [_together(alike, len(report.results.cohorts), most) for alike in groups]
    if len(sentences) <= most:
        return sentences
    return [*sentences[: most - 1], _the_like([name for alike in groups[most - 1 :] for name in alike])]
