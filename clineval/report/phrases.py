"""Sentences as a pattern and its values, and their text in a number style."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import nan
from string import Formatter
from typing import cast

from clineval.report.numbers import POINTS, Bare, NumberStyle
from clineval.results.counts import Size
from clineval.results.estimates import Estimate, Spread
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, DOCTORS, LONE_MODEL, MAJORITY, UNCORRECTED
from clineval.results.metrics import Metric
from clineval.results.nouns import Nouns

MOST_NAMED = 6

_PROPER_NAMES = ("Brier", "Cohen", "Fleiss", "Gwet", "Hand", "Krippendorff")
_IN_WORDS = {
    LONE_MODEL: "model",
    AVERAGE_READER: "average reader",
    AVERAGE_AIDED: "average aided reader",
    MAJORITY: "majority vote",
    DOCTORS: "doctors",
}
# These read as "the external cohort". Any other name follows the noun: "the one cohort" would mislead.
_KINDS_OF_COHORT = {
    *("internal", "external", "development", "derivation", "discovery", "train", "training", "tuning"),
    *("validation", "test", "holdout", "prospective", "retrospective"),
}
_SAYS_WHAT_IT_IS = re.compile(r"cohort|\bhospital\b", re.IGNORECASE)


@dataclass(frozen=True)
class Phrase:
    """The pattern is ours, starts in lower case, and has fields as in `str.format`.

    It may have the placeholders of `Nouns`, such as `$cases`.
    A str value is printed as it is, and a number is a count unless its format is `:mean` (a count that
    need not be whole), `:exact`, `:share` (an exact proportion) or `:points`.
    An Estimate gives its interval; with the format `:counted` its counts too, with `:value` its value
    alone, and with `:p` its p value.
    A list reads "a, b and c", or with a format `:clauses` or `:sentences`.
    """

    pattern: str
    values: Mapping[str, "Value"] = field(default_factory=dict)


Value = str | int | float | Estimate | Bare | Phrase | Sequence["Value"]


def phrase(pattern: str, **values: Value) -> Phrase:
    return Phrase(pattern, values)


def clauses(parts: Sequence[Phrase]) -> Phrase | None:
    return phrase("{parts:clauses}", parts=parts) if len(parts) > 1 else next(iter(parts), None)


def some(items: Sequence[Value], most: int = MOST_NAMED) -> list[Value]:
    if len(items) <= most + 1:
        return list(items)
    return [*items[:most], phrase("{count} others", count=len(items) - most)]


def counted(count: float, noun: str, plural: str = "") -> Phrase:
    return phrase("{count:mean} " + (noun if count == 1 else plural or noun + "s"), count=count)


def ranging(counts: Sequence[float]) -> Phrase:
    """As in "24", or "18 to 24"."""
    least, most = round(min(counts)), round(max(counts))
    return phrase("{least} to {most}" if least < most else "{most}", least=least, most=most)


def varied(spread: Spread, metric: Metric) -> Phrase:
    if not spread.sd:
        return Phrase("did not vary")
    return phrase("ranged from {lowest} to {highest} (SD {sd})", **in_units(spread, metric))


def in_units(spread: Spread, metric: Metric) -> dict[str, Bare]:
    return {name: Bare(value, metric, name == "sd", digits=3) for name, value in spread._asdict().items()}


def size_in_words(size: Size) -> Phrase:
    pattern = "{cases} from {patients}" if size.patients < size.cases else "{cases}"
    return phrase(pattern, cases=counted(size.cases, "case"), patients=counted(size.patients, "patient"))


def who(rater: str) -> Phrase:
    """A rater within a sentence."""
    if rater == UNCORRECTED:  # "the results of none" would mislead
        return Phrase("the uncorrected model")
    return Phrase(f"the {_IN_WORDS[rater]}") if rater in _IN_WORDS else phrase("{name}", name=rater)


def rater_title(rater: str) -> str:
    """A rater in a table or a legend."""
    return _IN_WORDS[rater].capitalize() if rater in _IN_WORDS else rater


def which_cohort(name: str) -> Phrase:
    """A cohort within a sentence."""
    if name.lower() in _KINDS_OF_COHORT:
        return phrase("the {name} cohort", name=name)
    return phrase("{name}" if _SAYS_WHAT_IT_IS.search(name) else "cohort {name}", name=name)


def cohort_title(name: str) -> str:
    """A cohort in a table or a legend."""
    if name.lower() in _KINDS_OF_COHORT:
        return f"{name[0].upper()}{name[1:]} cohort"
    return name if not name or _SAYS_WHAT_IT_IS.search(name) else f"Cohort {name}"


def marked_title(cohort: Cohort) -> str:
    return cohort_title(cohort.name) + (" (not a test)" if cohort.is_tuning and cohort.name else "")


def in_sentence(metric: Metric) -> str:
    title = metric.title
    is_common_noun = title[1:2].islower() and not title.startswith(_PROPER_NAMES)
    return title[0].lower() + title[1:] if is_common_noun else title


def what(row: Estimate) -> Phrase:
    """A row's measure within a sentence, with its class if it has one."""
    title = in_sentence(row.metric)
    return phrase(title + " for {label}", label=row.key.label) if row.key.label else Phrase(title)


def joined(items: Sequence[str]) -> str:
    """As in "a, b and c"; with semicolons where an item has a comma of its own."""
    if len(items) < 2:
        return "".join(items)
    if len(items) > 2 and any(", " in re.sub(r"\(.*?\)", "", item) for item in items):
        return "; ".join(items[:-1]) + "; and " + items[-1]
    return ", ".join(items[:-1]) + " and " + items[-1]


def say(phrase: Phrase, style: NumberStyle, nouns: Nouns, *, capital: bool = True) -> str:
    """The text of a phrase. Only our own first letter becomes a capital, never a label's."""
    text = ""
    for words, name, form, _ in Formatter().parse(phrase.pattern):
        words = nouns.fill(words)
        text += words[:1].upper() + words[1:] if capital and not text else words
        if name is not None:
            text += _value(phrase.values[name], form or "", style, nouns, capital and not text)
    return text


def value_alone(row: Estimate, style: NumberStyle, digits: int = 0) -> str:
    """Without its limits, and with at least so many decimals."""
    return style.interval(
        row._replace(conf_low=nan, conf_high=nan), max(digits, row.metric.digits), points=POINTS
    )


def with_counts(row: Estimate, style: NumberStyle, level: str = "") -> str:
    """Format an estimate with its limits and any counts, as in "0.92 (0.74, 0.99; 23/25)"."""
    text, counts = style.interval(row, level=level, points=POINTS), style.fraction(row)
    return f"{text[:-1]}; {counts})" if counts and text.endswith(")") else text


def _value(value: Value, form: str, style: NumberStyle, nouns: Nouns, capital: bool) -> str:
    match value, form:
        case str(), _:
            return value
        case Phrase(), _:
            return say(value, style, nouns, capital=capital)
        case Estimate(), "value":
            return value_alone(value, style)
        case Estimate(), "counted":
            return with_counts(value, style)
        case Estimate(), "p":
            return style.p_statement(value.p_value)
        case Estimate(), _:
            return style.interval(value, signed=value.is_difference, points=POINTS)
        case int() | float(), "mean":
            return style.mean_count(value)
        case int() | float(), "exact":
            return style.exact(value)
        case int() | float(), "share":
            return style.exact(value, is_share=True)
        case Bare(), _:
            return style.bare(value)
        case int() | float(), "points":
            return f"{style.number(100 * value, 1)} percentage points"
        case int() | float(), _:
            return style.count(value)
    parts = cast(Sequence[Value], value)
    if form == "sentences":
        return " ".join(_value(each, "", style, nouns, True) + "." for each in parts)
    items = [_value(each, "", style, nouns, capital and not place) for place, each in enumerate(parts)]
    return "; ".join(items) if form == "clauses" else joined(items)
