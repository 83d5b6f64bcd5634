"""Phrases and findings as text, in a number style."""

import re
from collections.abc import Sequence
from string import Formatter

from clineval.analyses.estimates import Estimate
from clineval.analyses.findings.phrases import Phrase, Remark, Value
from clineval.document.numbers import NumberStyle

_OF_A_CLASS = {
    **dict.fromkeys(("specificity", "npv", "auroc", "brier", "net_benefit", "ici", "ici_if_calibrated"), 3),
    **dict.fromkeys(("lr_positive", "alerts_per_case_found"), 1),
}
_OVERALL = {"top_call_oe_ratio": 2, "expected_cost": 2, "constant_call_cost": 2}


def digits_of(row: Estimate) -> int:
    """Three decimals over all classes and two within one, unless a measure's usual size needs otherwise."""
    return _OF_A_CLASS.get(row.metric, 2) if row.label else _OVERALL.get(row.metric, 3)


def say(phrase: Phrase, style: NumberStyle, *, capital: bool = True) -> str:
    """The text of a finding or a phrase. Only our own first letter becomes a capital, never a label's."""
    text = ""
    for words, name, form, _ in Formatter().parse(phrase.pattern):
        text += words[:1].upper() + words[1:] if capital and not text else words
        if name is not None:
            text += _value(phrase.values[name], form or "", style, capital and not text)
    return text


def joined(items: Sequence[str]) -> str:
    """As in "a, b and c"; with semicolons where an item has a comma of its own."""
    if len(items) < 2:
        return "".join(items)
    if len(items) > 2 and any(", " in re.sub(r"\(.*?\)", "", item) for item in items):
        return "; ".join(items[:-1]) + "; and " + items[-1]
    return ", ".join(items[:-1]) + " and " + items[-1]


def _value(value: Value, form: str, style: NumberStyle, capital: bool) -> str:
    match value:
        case str():
            return value
        case Phrase():
            return say(value, style, capital=capital)
        case Remark():
            return style.restyled(*value)
        case Estimate():
            return _estimate(value, form, style)
        case int() | float():
            return _number(value, form, style)
    if form == "sentences":
        return " ".join(_value(each, "", style, True) + "." for each in value)
    items = [_value(each, "", style, capital and not place) for place, each in enumerate(value)]
    return "; ".join(items) if form == "clauses" else joined(items)


def _estimate(row: Estimate, form: str, style: NumberStyle) -> str:
    digits = digits_of(row)
    if form.startswith("value"):
        digits = max(digits, int(form.removeprefix("value") or 0))
        row = row._replace(conf_low=float("nan"), conf_high=float("nan"))
    return style.interval(row, digits, signed=form == "signed")


def _number(value: float, form: str, style: NumberStyle) -> str:
    if form == "exact":
        return style.exact(value)
    if form == "points":
        return f"{style.number(100 * value, 1)} percentage points"
    return style.count(value)
