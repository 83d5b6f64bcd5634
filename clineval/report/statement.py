"""What is said on one topic, over all cohorts."""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from clineval.report.phrases import Phrase, Value, phrase, some, which_cohort
from clineval.report.report import Report, Subject
from clineval.results.findings import Finding, FindingKind

_BACKED = "{claim}: {evidence}"


class Priority(IntEnum):
    """The order of the findings, from the one that most changes how the results should be read.

    A new topic can take `HIGH`, `MEDIUM` or `LOW`, and needs a name here only for a finer place.
    """

    FAILED_CLAIMS = auto()
    PASS_MARKS = auto()
    PATIENTS_ACROSS_FOLDS = auto()
    AIM_NOT_SHOWN = auto()
    OPERATING_POINT = auto()
    NOT_ABOVE_BASELINE = auto()
    INCORPORATION_BIAS = auto()
    SELECTED_WINNER = auto()
    PATIENTS_ACROSS_COHORTS = auto()
    GRAVE_INPUT_PROBLEM = auto()
    AGREEMENT_WITHOUT_REFERENCE = auto()
    HIGH = auto()
    REFERRALS = auto()
    UNPREDICTABLE_CLASSES = auto()
    MODEL_AGAINST_READERS = auto()
    MARGIN = auto()
    RUNS = auto()
    CLASSES_NEVER_FOUND = auto()
    MODELS_WITHIN_RUN_SPREAD = auto()
    COHORTS = auto()
    MODEL_AGAINST_MODEL = auto()
    SUBGROUP_GAPS = auto()
    RARE_CLASSES_OVER_PREDICTED = auto()
    MODEL_OUTPUTS = auto()
    SMALL_CLASSES = auto()
    WITHHELD_COHORTS = auto()
    INPUT_WARNING = auto()
    READING_WITH_AID = auto()
    MEDIUM = auto()
    MISSING_REFERENCE = auto()
    AID_FROM_WRONG_MODEL = auto()
    ABSTENTION = auto()
    CLASS_MIX = auto()
    TARGET_MIX = auto()
    CONFIDENCE = auto()
    MISSING_PROBABILITIES = auto()
    FOLDS = auto()
    CLASSES_ONLY_PREDICTED = auto()
    READER_GROUPS = auto()
    CLAIMS_HOLD = auto()
    NO_SUBGROUP_GAPS = auto()
    LOW = auto()
    CLIPPED_PROBABILITIES = auto()
    AGREEMENT = auto()
    DIFFERING_ERRORS = auto()


class Statement(NamedTuple):
    topic: str  # a few words that can lead the sentences
    priority: Priority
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
