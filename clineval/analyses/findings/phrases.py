"""Sentences as data: a pattern and its values. The number style is applied when they are said."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clineval.analyses.estimates import Estimate
from clineval.analyses.metrics import describe
from clineval.analyses.readers import AVERAGE_AIDED, AVERAGE_READER, MAJORITY
from clineval.inputs.cases import LONE_MODEL, UNCORRECTED, Cases

MOST_NAMED = 6

_PROPER_NAMES = ("Brier", "Cohen", "Fleiss", "Gwet", "Hand", "Krippendorff")
_IN_WORDS = {
    LONE_MODEL: "model",
    AVERAGE_READER: "average reader",
    AVERAGE_AIDED: "average aided reader",
    MAJORITY: "majority vote",
}


class Remark(NamedTuple):
    """Text that was written elsewhere, and the user's labels that may stand in it."""

    text: str
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Phrase:
    """The pattern is ours, starts in lower case, and has fields as in `str.format`.

    A str value is the user's text, and an int is a count. An Estimate gives its interval, or with a format
    `:value` (`:value4` for 4 decimals or more) or `:signed`.
    A float needs `:exact` or `:points`.
    A list reads "a, b and c", or with a format `:clauses` or `:sentences`.
    """

    pattern: str
    values: Mapping[str, "Value"] = field(default_factory=dict)


Value = str | int | float | Estimate | Remark | Phrase | Sequence["Value"]


@dataclass(frozen=True)
class Finding(Phrase):
    topic: str = ""  # a few words that can lead the sentence
    weight: int = 0  # how much it changes the reading of the results, up to 100
    advice: str = ""  # on our options: for the console alone


def phrase(pattern: str, **values: Value) -> Phrase:
    return Phrase(pattern, values)


def finding(topic: str, weight: int, sentences: Sequence[Phrase | None], advice: str = "") -> list[Finding]:
    """One finding of all these sentences, or none if there is nothing to say."""
    said = [sentence for sentence in sentences if sentence]
    return [Finding("{said:sentences}", {"said": said}, topic, weight, advice)] if said else []


def clauses(parts: Sequence[Phrase]) -> Phrase | None:
    return phrase("{parts:clauses}", parts=parts) if parts else None


def some(items: Sequence[Value], most: int = MOST_NAMED) -> list[Value]:
    if len(items) <= most + 1:
        return list(items)
    return [*items[:most], phrase("{count} others", count=len(items) - most)]


def counted(count: float, noun: str, plural: str = "") -> Phrase:
    return phrase("{count} " + (noun if count == 1 else plural or noun + "s"), count=round(count))


def size_of(cases: Cases) -> Phrase:
    pattern = "{cases} from {patients}" if cases.n_patients < len(cases) else "{cases}"
    return phrase(pattern, cases=counted(len(cases), "case"), patients=counted(cases.n_patients, "patient"))


def who(rater: str) -> Phrase:
    """A rater within a sentence."""
    if rater == UNCORRECTED:  # "the results of none" would mislead
        return Phrase("the uncorrected model")
    return Phrase(f"the {_IN_WORDS[rater]}") if rater in _IN_WORDS else phrase("{name}", name=rater)


def rater_title(rater: str) -> str:
    """A rater in a table or a legend."""
    return _IN_WORDS[rater].capitalize() if rater in _IN_WORDS else rater


def which_cohort(name: str) -> Phrase:
    if len(name) == 1 or name.isdigit():
        return phrase("cohort {name}", name=name)
    return phrase("{name}" if "cohort" in name.lower() else "the {name} cohort", name=name)


def what(row: Estimate) -> Phrase:
    """A row's measure within a sentence, with its class if it has one."""
    title = describe(row.metric, bool(row.label)).title
    if title[1].islower() and not title.startswith(_PROPER_NAMES):
        title = title[0].lower() + title[1:]
    return phrase(title + " for {label}", label=row.label) if row.label else Phrase(title)


def direction(difference: Estimate) -> str:
    """Empty unless the interval leaves out zero."""
    return "higher" if difference.conf_low > 0 else "lower" if difference.conf_high < 0 else ""
