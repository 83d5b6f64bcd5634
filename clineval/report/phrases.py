"""Build sentences from a pattern and its values, so that numbers and nouns are formatted last.

The `name_` and `describe_` functions return a `Phrase`, for use within a sentence. The `format_` functions
return finished text.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from math import isnan, nan
from string import Formatter

from clineval.report.numbers import POINTS, MetricValue, NumberStyle
from clineval.results.estimates import Estimate, Spread
from clineval.results.finished import Cohort
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, DOCTORS, LONE_MODEL, MAJORITY, UNCORRECTED
from clineval.results.metrics import Metric
from clineval.results.summaries import Size
from clineval.results.wording import Nouns

_PROPER_NAMES = ("Brier", "Cohen", "Fleiss", "Gwet", "Hand", "Krippendorff")
_RATER_WORDS = {
    LONE_MODEL: "model",
    AVERAGE_READER: "average $reader",
    AVERAGE_AIDED: "average aided $reader",
    MAJORITY: "majority vote",
    DOCTORS: "doctors",
}
_NUMBERED_READER = re.compile(r"Reader \d+( aided)?")  # the name that the results give each reader
# These read as "the external cohort". Any other name follows the noun: "the one cohort" would mislead.
_KINDS_OF_COHORT = {
    *("internal", "external", "development", "derivation", "discovery", "train", "training", "tuning"),
    *("validation", "test", "holdout", "prospective", "retrospective"),
}
_UNITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_TEENS = (
    *("ten", "eleven", "twelve", "thirteen", "fourteen"),
    *("fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NUMBER_WORDS = [
    *_UNITS,
    *_TEENS,
    *(f"{tens}-{unit}".removesuffix("-zero") for tens in _TENS for unit in _UNITS),
]
_COHORT_NOUN = re.compile(r"cohort|\bhospital\b", re.IGNORECASE)


@dataclass(frozen=True)
class Phrase:
    """A sentence or a part of one, not yet formatted. `phrase` makes one, and `Report.say` gives its text.

    Attributes:
        pattern: Our own words, starting in lower case, with fields as in `str.format` and placeholders such
            as `$cases`. The user's text, such as a label, must be a value and never part of the pattern.
        values: What each field stands for. How it is printed depends on its type and the field's format:

    | Value | Prints |
    |---|---|
    | `str` | As it is |
    | `Phrase` | Its own text |
    | A number | As a count; or `:mean` (need not be whole), `:exact`, `:share` (of 1), `:points`, `:word` |
    | `Estimate` | With its limits; or `:counted` (with its counts too), `:value` (alone), `:p` (p value) |
    | `MetricValue` | In the metric's units |
    | A list | "a, b and c"; or `:or` ("a, b or c"), `:clauses` ("a; b"), `:sentences` ("A. B.") |

    An estimate inside parentheses gets no further ones, and a number that opens one of `:sentences` is
    spelled out.

    >>> missed = phrase("{count} of {labels} were missed", count=pluralize(3, "$case"), labels=["CUP", "NET"])
    >>> format_phrase(missed, NumberStyle(format=1), Nouns({"case": "slide"}))
    '3 slides of CUP and NET were missed'
    """

    pattern: str
    values: Mapping[str, "Value"] = field(default_factory=dict)


Value = str | int | float | Estimate | MetricValue | Phrase | Sequence["Value"]


def phrase(pattern: str, **values: Value) -> Phrase:
    """Return a `Phrase` whose values are given by keyword."""
    return Phrase(pattern, values)


def abridge(items: Sequence[Value], most: int = 6) -> list[Value]:
    """Return the first `most` items and then "3 others", or all of them if that is no longer."""
    if len(items) <= most + 1:
        return list(items)
    return [*items[:most], phrase("{count} others", count=len(items) - most)]


def pluralize(count: float, noun: str, plural: str = "") -> Phrase:
    """Return a count with its noun, as in "1 $case" or "3 $cases". The default plural adds an s."""
    plural = plural or noun + "s"
    return phrase("{count:mean} " + (noun if count == 1 else plural), count=count)


def count_in_words(count: int, noun: str, plural: str = "") -> Phrase:
    """Return what `pluralize` does, with a count under ten spelled out, as in "two models"."""
    return phrase("{count:word} " + (noun if count == 1 else plural or noun + "s"), count=count)


def describe_range(counts: Sequence[float]) -> Phrase:
    """Return "18 to 24", or "24" if the counts are all alike when rounded."""
    least, most = round(min(counts)), round(max(counts))
    return phrase("{least} to {most}" if least < most else "{most}", least=least, most=most)


def attach_units(spread: Spread, metric: Metric) -> dict[str, MetricValue]:
    """Return a spread's mean, sd, lowest and highest, by those names, as values for a phrase."""
    return {
        name: MetricValue(value, metric, is_difference=name == "sd", digits=3)
        for name, value in spread._asdict().items()
    }


def describe_size(size: Size) -> Phrase:
    """Return "120 cases", or "120 cases from 80 patients" if some patients have several."""
    pattern = "{cases} from {patients}" if size.patients < size.cases else "{cases}"
    return phrase(pattern, cases=pluralize(size.cases, "$case"), patients=pluralize(size.patients, "patient"))


def name_rater(rater: str) -> Phrase:
    """Return a rater's name within a sentence, such as "the average reader"."""
    if rater == UNCORRECTED:  # "the results of none" would mislead
        return Phrase("the uncorrected model")
    if rater in _RATER_WORDS:
        return Phrase(f"the {_RATER_WORDS[rater]}")
    return Phrase(f"${rater}") if _NUMBERED_READER.fullmatch(rater) else phrase("{name}", name=rater)


def format_rater(rater: str, nouns: Nouns) -> str:
    """Return a rater's name for a table or a legend. Sections call `Report.title_of_rater`."""
    if rater in _RATER_WORDS:
        return nouns.fill(_RATER_WORDS[rater].capitalize())
    return nouns.fill(f"${rater}") if _NUMBERED_READER.fullmatch(rater) else rater


def name_cohort(name: str) -> Phrase:
    """Return a cohort's name within a sentence, such as "the external cohort" or "cohort Leeds"."""
    if name.lower() in _KINDS_OF_COHORT:
        return phrase("the {name} cohort", name=name)
    return phrase("{name}" if _COHORT_NOUN.search(name) else "cohort {name}", name=name)


def describe_tuning_use(name: str) -> Phrase:
    """Return the sentence that the cohort of this name is no test set."""
    return phrase("{cohort} is not a test set, since it was used for tuning", cohort=name_cohort(name))


def format_cohort(name: str) -> str:
    """Return a cohort's name for a table or a legend. The only cohort of a study may have none."""
    if name.lower() in _KINDS_OF_COHORT:
        return f"{name[0].upper()}{name[1:]} cohort"
    return name if not name or _COHORT_NOUN.search(name) else f"Cohort {name}"


def format_marked_cohort(cohort: Cohort) -> str:
    """Return a cohort's name for a table or a legend, with "(not a test)" after the tuning cohort's."""
    return format_cohort(cohort.name) + (" (not a test)" if cohort.is_tuning and cohort.name else "")


def lower_metric_title(metric: Metric) -> str:
    """Return a metric's title as part of a pattern: in lower case, unless it is a name or an abbreviation."""
    title = metric.title
    if title.startswith("$"):
        return title[:2].lower() + title[2:]
    is_common_noun = title[1:2].islower() and not (metric.is_custom or title.startswith(_PROPER_NAMES))
    return title[0].lower() + title[1:] if is_common_noun else title


def name_metric(metric: Metric) -> Phrase:
    """Return a metric's name within a sentence, such as "balanced accuracy"."""
    return Phrase(lower_metric_title(metric))


def name_estimate(row: Estimate) -> Phrase:
    """Return an estimate's metric with any class, such as "sensitivity for Lung"."""
    metric = name_metric(row.metric)
    return phrase("{metric} for {label}", metric=metric, label=row.key.label) if row.key.label else metric


def join_words(items: Sequence[str], conjunction: str = "and") -> str:
    """Return "a, b and c", with semicolons where an item has a comma of its own outside parentheses."""
    if len(items) < 2:
        return "".join(items)
    if len(items) > 2 and any(", " in re.sub(r"\(.*?\)", "", item) for item in items):
        return "; ".join(items[:-1]) + f"; {conjunction} " + items[-1]
    return ", ".join(items[:-1]) + f" {conjunction} " + items[-1]


def format_without_limits(row: Estimate, style: NumberStyle, digits: int = 0) -> str:
    """Format an estimate alone, with at least so many decimals."""
    without_limits = row._replace(conf_low=nan, conf_high=nan)
    return style.format_interval(without_limits, max(digits, row.metric.digits), points=POINTS)


def has_plain_counts(row: Estimate) -> bool:
    """Return whether a sentence can give an estimate as "23 of 25". A mean over runs is no such count."""
    return row.numerator >= 0 and row.metric.is_share and not row.is_over_runs


def walk_values(value: Value) -> Iterator[Value]:
    """Yield the estimates, numbers and texts that a phrase holds at any depth, in order."""
    if isinstance(value, Phrase):
        yield from walk_values(list(value.values.values()))
    elif isinstance(value, list):
        for item in value:
            yield from walk_values(item)
    else:
        yield value


def list_estimates(sentences: Sequence[Phrase]) -> list[Estimate]:
    """Return the estimates that the sentences give, in order."""
    return [value for value in walk_values(list(sentences)) if isinstance(value, Estimate)]


def format_phrase(phrase: Phrase, style: NumberStyle, nouns: Nouns, level: str = "") -> str:
    """Return the text of a phrase. With a `level`, such as "95%", its first interval says "95% CI"."""
    return _PhraseFormatter(style, nouns, level).format(phrase, "", _Position.START)


class _Position(Enum):
    """Where a value stands in the text."""

    INSIDE = auto()
    START = auto()  # our own first letter becomes a capital, and never a label's
    SENTENCE_START = auto()  # and a count is spelled out


@dataclass
class _PhraseFormatter:
    """Formats one phrase from left to right."""

    style: NumberStyle
    nouns: Nouns
    level: str  # until an interval has stated it
    open_parentheses: int = 0

    def format(self, value: Value, spec: str, position: _Position) -> str:
        match value:
            case str():
                return value
            case Phrase():
                return self._format_pattern(value, position)
            case Estimate():
                return self._format_estimate(value, spec)
            case MetricValue():
                return self.style.format_value(value)
            case int() | float():
                return self._format_number(value, spec, position)
        if spec == "sentences":
            return " ".join(self.format(item, "", _Position.SENTENCE_START) + "." for item in value)
        texts = [
            self.format(item, "", _Position.INSIDE if index else position) for index, item in enumerate(value)
        ]
        return "; ".join(texts) if spec == "clauses" else join_words(texts, "or" if spec == "or" else "and")

    def _format_pattern(self, phrase: Phrase, position: _Position) -> str:
        text = ""
        for words, name, spec, _ in Formatter().parse(phrase.pattern):
            self.open_parentheses += words.count("(") - words.count(")")
            words = self.nouns.fill(words)
            is_first = not text and position is not _Position.INSIDE
            text += words[:1].upper() + words[1:] if is_first else words
            if name is not None:
                text += self.format(phrase.values[name], spec or "", _Position.INSIDE if text else position)
        return text

    def _format_estimate(self, row: Estimate, spec: str) -> str:
        if spec == "value":
            return format_without_limits(row, self.style)
        if spec == "p":
            return self.style.format_p_statement(row.p_value)
        parts = self.style.format_interval_parts(
            row,
            # In a sentence, a comma between the limits would be lost among the others.
            signed=row.is_difference or "," in self.style.between_limits,
            level=self.level,
            points=POINTS,
            counts=self.style.format_fraction(row).replace("/", " of ")
            if spec == "counted" and has_plain_counts(row)
            else "",
            percent_on_limits=self.style.percent_on_limits,
            inline=self.open_parentheses > 0,
        )
        # "0.8; 0.6 to 0.9" would be hard to read, so a style with such a semicolon always names the level.
        if not isnan(row.conf_low) and "," not in self.style.after_ci:
            self.level = ""
        return "".join(parts)

    def _format_number(self, number: float, spec: str, position: _Position) -> str:
        if spec in ("exact", "share"):
            return self.style.format_exact(number, is_share=spec == "share")
        if spec == "points":
            return f"{self.style.format_number(100 * number, 1)} {POINTS}"
        text = self.style.format_mean_count(number) if spec == "mean" else self.style.format_count(number)
        word = _NUMBER_WORDS[int(text)] if text.isdigit() and int(text) < len(_NUMBER_WORDS) else ""
        if position is _Position.SENTENCE_START:
            return word.capitalize() or f"A total of {text}"
        return word if spec == "word" and word in _UNITS else text
