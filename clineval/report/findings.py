"""Put the findings into words. The analyses made every test and count; the report side only tells them.

A question lists functions such as this under `findings`:

    def describe_small_classes(report: Report) -> Iterator[Statement]:
        def describe(lead: Subject) -> Phrase | None:
            small = [label for label, count in lead.size.classes.items() if count < 10]
            claim = phrase("some classes had few $cases")
            return add_evidence(claim, phrase("{labels}", labels=abridge(small))) if small else None

        yield Statement("Small classes", Priority.MEDIUM, describe_each_cohort(report, describe))

It may read "Some classes had few slides in the internal cohort (Ovary) and the external cohort (Kidney)."
A sentence gives one result, in the past tense and the field's own terms, in at most about 35 words.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from clineval.questions import load_questions
from clineval.report.blocks import Paragraph
from clineval.report.phrases import Phrase, Value, abridge, name_cohort, phrase, walk_values
from clineval.report.report import Report, Subject
from clineval.results.doubts import Finding, FindingKind
from clineval.results.estimates import Estimate

_WITH_EVIDENCE = "{claim} ({label}{evidence}{note})"
_WITH_VALUE = "{claim} {evidence}"
_MAX_PARALLEL = 2  # results in one sentence; more belong in a table
_MAX_COHORTS = 3  # that get sentences of their own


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
    NOT_UPHELD_BY_STANDARD_METHODS = auto()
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
    CLEARER_BY_STANDARD_METHODS = auto()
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
    MOST_FREQUENT_ERROR = auto()
    CLIPPED_PROBABILITIES = auto()
    AGREEMENT = auto()
    DIFFERING_ERRORS = auto()


class Statement(NamedTuple):
    """What is said on one topic, for all the classes, models and cohorts to which it applies.

    Attributes:
        topic: A few words that can lead the sentences.
        priority: Its place among the findings.
        sentences: What a paper's main text would say, each without its full stop.
        advice: What to do about it, for the author alone.
        shown_in: The names of the tables and figures that a paper would cite for it. The appendix prints
            the statement in the section of the first.
        details: Further sentences, which the main text leaves to the appendix.
    """

    topic: str
    priority: Priority
    sentences: Sequence[Phrase]
    advice: str = ""
    shown_in: tuple[str, ...] = ()
    details: Sequence[Phrase] = ()

    @property
    def all_sentences(self) -> list[Phrase]:
        """The sentences and then the details. With none, the statement is dropped."""
        return [*self.sentences, *self.details]

    def render(self, report: Report) -> str:
        """Return all the sentences as finished text."""
        return report.write(self.all_sentences)

    def build_paragraph(self, report: Report) -> Paragraph:
        """Return the statement as a paragraph that its topic leads."""
        return Paragraph(self.render(report), lead=report.words(self.topic) + ".")


def collect_statements(report: Report) -> list[Statement]:
    """Return what every question has to say, the most important first."""
    statements = [
        statement
        for question in load_questions()
        for describe in question.findings
        for statement in describe(report)
        if statement.all_sentences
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


def add_evidence(
    claim: Phrase, evidence: Value, *, label: Value = "", note: Value = "", is_negative: bool = False
) -> Phrase:
    """Return "claim (evidence)". Where cohorts share the claim, `describe_each_cohort` makes it once.

    Args:
        claim: Words after which "in the external cohort" can follow.
        evidence: The numbers.
        label: Words before the first cohort's numbers, such as "difference".
        note: Words after them, such as "margin 0.05".
        is_negative: The claim has a "not", so cohorts are joined by "or".
    """
    return phrase(
        _WITH_EVIDENCE,
        claim=claim,
        label=phrase("{label} ", label=label) if label else "",
        evidence=evidence,
        note=phrase("; {note}", note=note) if note else "",
        conjunction="or" if is_negative else "and",
    )


def add_value(claim: Phrase, value: Value) -> Phrase:
    """Return a sentence that ends in its result, such as "accuracy was" and an estimate."""
    return phrase(_WITH_VALUE, claim=claim, evidence=value)


def describe_each_cohort(
    report: Report,
    describe: Callable[[Subject], Phrase | Iterable[Phrase] | None],
    most: int = _MAX_COHORTS,
) -> list[Phrase]:
    """Return sentences on every cohort, with those that make the same claim merged into one.

    Args:
        describe: Takes a cohort's leading rater, and returns any sentences, which do not name the cohort.
        most: How many cohorts may add sentences. The rest are left to the tables.
    """
    n_cohorts = len(report.results.cohorts)
    claims: list[Value] = []  # phrases cannot be hashed
    by_claim: dict[int, dict[str, Phrase]] = {}
    for cohort in report.cohorts:
        found = describe(report.get_subject(cohort))
        own = [found] if isinstance(found, Phrase) else list(found or [])
        if len(report.cohorts) == 1:  # only the first sentence names it
            n_named = 0 if report.cohort_is_known else 1
            named = [_merge_sentences({cohort.name: first}, n_cohorts) for first in own[:n_named]]
            return named + own[n_named:]
        for sentence in own:
            claims.append(sentence.values["claim"] if _has_claim(sentence) else sentence)
            by_claim.setdefault(claims.index(claims[-1]), {})[cohort.name] = sentence
    speakers = list(dict.fromkeys(next(iter(group)) for group in by_claim.values()))
    left_out = speakers[most - 1 :] if len(speakers) > most else []
    sentences = [
        _merge_sentences(group, n_cohorts) for group in by_claim.values() if next(iter(group)) not in left_out
    ]
    if left_out:
        rest = abridge(list(map(name_cohort, left_out)), _MAX_COHORTS)
        sentences.append(phrase("the tables give the results for {rest}", rest=rest))
    return sentences


def _has_claim(sentence: Phrase) -> bool:
    return sentence.pattern in (_WITH_EVIDENCE, _WITH_VALUE)


def _merge_sentences(by_cohort: Mapping[str, Phrase], n_cohorts: int) -> Phrase:
    """Return one sentence for the cohorts that make the same claim, out of `n_cohorts` in the study."""
    names = list(by_cohort)
    first = by_cohort[names[0]]
    if names == [""]:
        return first
    where = _name_cohorts(names, n_cohorts, is_negative=first.values.get("conjunction") == "or")
    if not _has_claim(first):
        return phrase("in {where}, {sentence}", where=where, sentence=first)
    evidence = {name: sentence.values["evidence"] for name, sentence in by_cohort.items()}
    are_alike = all(item == first.values["evidence"] for item in evidence.values())
    if first.pattern == _WITH_VALUE:
        pattern = "{claim} {evidence} in {where}"
        if not are_alike:
            pattern = "{claim} {evidence} in {one} and {other_evidence} in {other}"
        if not are_alike and len(names) > _MAX_PARALLEL:
            pattern += ", the lowest and highest of {count:word} cohorts"
            names.sort(key=lambda name: _find_first_number(evidence[name]))
    elif are_alike:
        pattern = "{claim} in {where} ({label}{evidence}{note})"
    elif len(names) > _MAX_PARALLEL:
        pattern = "{claim} in {where} (for example, {label}{evidence} in {one}{note})"
    else:
        pattern = "{claim} in {one} ({label}{evidence}{note}) {conjunction} {other} ({other_evidence})"
    values: dict[str, Value] = {
        "where": where,
        "count": len(names),
        "one": name_cohort(names[0]),
        "other": name_cohort(names[-1]),
        "evidence": evidence[names[0]],
        "other_evidence": evidence[names[-1]],
    }
    return Phrase(pattern, {**first.values, **values})


def _name_cohorts(names: Sequence[str], n_cohorts: int, *, is_negative: bool) -> Phrase:
    if len(names) == n_cohorts == 2:
        return Phrase("either cohort" if is_negative else "both cohorts")
    if len(names) == n_cohorts > 2:
        pattern = "any of the {count:word} cohorts" if is_negative else "all {count:word} cohorts"
        return phrase(pattern, count=n_cohorts)
    return phrase("{names}", names=abridge(list(map(name_cohort, names)), _MAX_COHORTS))


def _find_first_number(evidence: Value) -> float:
    numbers = (item.estimate if isinstance(item, Estimate) else item for item in walk_values(evidence))
    return next((number for number in numbers if isinstance(number, int | float)), 0)
