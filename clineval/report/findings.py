"""Put the findings into words. The analyses made every test and count; the report side only tells them.

A question lists functions such as this under `findings`:

    def describe_small_classes(report: Report) -> Iterator[Statement]:
        def describe(lead: Subject) -> Phrase | None:
            small = [label for label, count in lead.size.classes.items() if count < 10]
            return phrase("there are few $cases of {labels}", labels=abridge(small)) if small else None

        yield Statement("Small classes", Priority.MEDIUM, describe_each_cohort(report, describe))

It may read "In every cohort, there are few slides of Ovary and Kidney."
"""

from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from clineval.questions import load_questions
from clineval.report.phrases import Phrase, Value, abridge, name_cohort, phrase
from clineval.report.report import Report, Subject
from clineval.results.doubts import Finding, FindingKind

_CLAIM_WITH_EVIDENCE = "{claim}: {evidence}"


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
    """What is said on one topic, for all the classes, models and cohorts to which it applies.

    Attributes:
        topic: A few words that can lead the sentences.
        priority: Its place among the findings.
        sentences: Each without its full stop. With none, the statement is dropped.
        advice: What to do about it, for the author alone.
        shown_in: The anchors of the tables and figures that a paper would cite for it.
        is_detail: It is too technical for a paper's main text.
    """

    topic: str
    priority: Priority
    sentences: Sequence[Phrase]
    advice: str = ""
    shown_in: tuple[str, ...] = ()
    is_detail: bool = False

    def render(self, report: Report) -> str:
        """Return the sentences as finished text."""
        return report.say("{sentences:sentences}", sentences=self.sentences)


def collect_statements(report: Report) -> list[Statement]:
    """Return what every question has to say, the most important first."""
    statements = [
        statement
        for question in load_questions()
        for describe in question.findings
        for statement in describe(report)
        if statement.sentences
    ]
    return sorted(statements, key=lambda statement: statement.priority)


def get_findings(lead: Subject, kind: FindingKind) -> list[Finding]:
    """Return the analyses' findings of one kind in this subject's cohort, whichever rater they are about."""
    return lead.results.get_findings(kind, lead.cohort)


def mention_average_run(subject: Subject) -> str:
    """Return words to follow a count that is a mean over runs, or "" if the subject has no runs."""
    return " in an average run" if subject.facts.runs else ""


def add_consequences(sentences: Sequence[Phrase], *consequences: str) -> list[Phrase]:
    """Return the sentences and then these patterns, which have no fields; [] if there are no sentences."""
    return [*sentences, *map(Phrase, consequences)] if sentences else []


def add_evidence(claim: Phrase, evidence: Phrase) -> Phrase:
    """Return "claim: evidence". Where cohorts share the claim, `describe_each_cohort` makes it once."""
    return phrase(_CLAIM_WITH_EVIDENCE, claim=claim, evidence=evidence)


def describe_each_cohort(
    report: Report, describe: Callable[[Subject], Phrase | None], most: int = 3
) -> list[Phrase]:
    """Return sentences on every cohort, with those that make the same claim merged into one.

    Args:
        describe: Takes a cohort's leading rater, and returns a sentence that does not name the cohort, or
            None if there is nothing to say.
        most: The most sentences, and the most pieces of evidence in one. The rest are left to the tables.
    """
    claims: list[Value] = []  # phrases cannot be hashed
    by_claim: dict[int, dict[str, Phrase]] = {}
    for cohort in report.cohorts:
        if sentence := describe(report.get_subject(cohort)):
            claim = sentence.values["claim"] if sentence.pattern == _CLAIM_WITH_EVIDENCE else sentence
            claims.append(claim)
            by_claim.setdefault(claims.index(claim), {})[cohort.name] = sentence
    groups = list(by_claim.values())
    sentences = [_merge_sentences(group, len(report.results.cohorts), most) for group in groups]
    if len(sentences) > most:
        sentences[most - 1 :] = [_refer_to_tables([name for group in groups[most - 1 :] for name in group])]
    return sentences


def _merge_sentences(by_cohort: Mapping[str, Phrase], cohort_count: int, most: int) -> Phrase:
    """Return one sentence for the cohorts that make the same claim, out of `cohort_count` in the study."""
    names = list(by_cohort)
    first = by_cohort[names[0]]
    if len(names) == 1:
        return _add_cohort(names[0], first) if names[0] else first
    if all(sentence == first for sentence in by_cohort.values()):
        if len(names) == cohort_count:
            return phrase("in every cohort, {sentence}", sentence=first)
        return phrase(
            "in {cohorts}, {sentence}", cohorts=abridge(list(map(name_cohort, names))), sentence=first
        )
    evidence = [_add_cohort(name, sentence.values["evidence"]) for name, sentence in by_cohort.items()]
    if len(evidence) > most:
        evidence[most - 1 :] = [_refer_to_tables(names[most - 1 :])]
    return phrase("{claim}: {evidence:clauses}", claim=first.values["claim"], evidence=evidence)


def _add_cohort(cohort: str, sentence: Value) -> Phrase:
    return phrase("in {cohort}, {sentence}", cohort=name_cohort(cohort), sentence=sentence)


def _refer_to_tables(cohorts: Sequence[str]) -> Phrase:
    return phrase("the tables show the like for the cohorts {rest}", rest=abridge(cohorts, 3))
