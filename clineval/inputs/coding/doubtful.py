"""Ask once about all labels that may be no class: codes for missing, dates, errors and misspellings."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from clineval.errors import Answer, InputError
from clineval.flag_text import BETWEEN_TEXTS
from clineval.inputs.cases import Cases, Flags, Ints
from clineval.inputs.log import Log
from clineval.inputs.questions import question
from clineval.inputs.tables.cell_values import is_an_error
from clineval.labels import counted, fold, is_a_date, label_key, probably_meant, quoted
from clineval.options import Options
from clineval.results.doubts import Informs

_WHOLE_NUMBER = re.compile(r"-?\d+")
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\u3040-\u9fff]+")  # Chinese and Japanese have no spaces
_MOST_LISTED = 40
_UNLIKELY = 0.01
_COMMON = 5  # cases
_FEWEST_CASES = 20  # fewer can be checked by eye
_MOST_CODES_FOR_MISSING = 3  # more labels that no model gives are classes that it was not taught
_EXTRA_WORDS = 3  # by which a remark is longer than any label that a model gives


class _Doubt(NamedTuple):
    label: str
    why: str
    meant: str | None = None  # the class that it probably stands for
    is_no_class: bool = False


class _Uses(NamedTuple):
    """How often each class is used, and whether a model gives it a probability."""

    truth: Ints
    models: Ints
    readers: Ints
    scored: Flags

    @classmethod
    def of(cls, cases: Cases) -> "_Uses":
        size = len(cases.classes)
        calls = {is_model: np.zeros(size, dtype=np.int64) for is_model in (True, False)}
        scored = np.zeros(size, dtype=bool)
        for rater in (run for each in cases.raters for run in each.runs or (each,)):
            codes = rater.calls if rater.ranked is None else rater.ranked
            calls[rater.role == "model"] += np.bincount(codes[codes >= 0], minlength=size)
            if rater.confidence is not None:  # it has the calls that min_confidence took away
                scored[rater.confidence.top_call[(rater.confidence.top_call >= 0) & (rater.calls < 0)]] = True
            if rater.probabilities is not None:
                scored |= rater.probabilities.outputs
        return cls(cases.class_sizes, calls[True], calls[False], scored)

    @property
    def total(self) -> Ints:
        return self.truth + self.models + self.readers

    @property
    def are_sure(self) -> Flags:
        """Flag the classes that have a probability, or that two of the three sides use."""
        return self.scored | (np.count_nonzero([self.truth, self.models, self.readers], axis=0) > 1)


def check_labels(cases: Cases, options: Options, log: Log) -> None:
    """Raise one question about all the doubtful labels. Those that an option declares are not doubted."""
    uses = _Uses.of(cases)
    released = [text for item in options.publish for text in (item, *item.split(BETWEEN_TEXTS))]
    stated = [
        *options.classes,
        *options.rename.values(),
        *released,
        *(cases.classes if cases.ordered else ()),
    ]
    declared = set(map(label_key, stated))
    is_open = np.array([label_key(name) not in declared for name in cases.classes]) & ~uses.scored
    sure = cases.classes_where(uses.are_sure | ~is_open)
    doubts = {}
    for place in np.flatnonzero(is_open).tolist():
        if doubt := _find_doubt(place, cases.classes, sure, uses):
            doubts[place] = doubt
    never_given = is_open & (uses.truth > 0) & (uses.total == uses.truth) & cases.raters[0].makes_calls
    unexplained = [place for place in np.flatnonzero(never_given).tolist() if place not in doubts]
    if doubts or (unexplained and _may_mark_missing(cases, unexplained, log)):
        for place, is_long in zip(unexplained, _flag_long_labels(cases)[unexplained].tolist(), strict=True):
            why = "no model gives it" + ("; perhaps a remark" if is_long else "")
            doubts[place] = _Doubt(cases.classes[place], why, is_no_class=is_long)
        raise _ask(doubts, uses)
    if unexplained:
        log.likely["unknown"] = [cases.classes[place] for place in unexplained]
    if uses.truth.any() and (strays := int(np.sum(is_open & (uses.total == uses.readers)))):
        log.note(
            Informs.WARNING,
            f"The readers used {counted(strays, 'label')} that neither the reference nor a model has. "
            "Each is kept as a class.",
            "The options rename and abstain can say what it means.",
            in_print=f"The readers gave {counted(strays, 'answer')} that neither the reference "
            "standard nor a model uses. Each was kept as a class of its own, and counts as an error.",
        )


def _may_mark_missing(cases: Cases, never_given: list[int], log: Log) -> bool:
    """Return whether labels that no model gives look like remarks or codes for missing, not rare classes."""
    if log.can_ask and cases.class_sizes[never_given].max() >= _COMMON:
        return True
    if len(never_given) > _MOST_CODES_FOR_MISSING or len(cases) < _FEWEST_CASES:
        return False
    # Whoever names the columns of probabilities has seen which classes have one.
    is_unnoticed = any(each.probabilities for each in cases.raters) and not log.given.has_model
    has_remark = bool(_flag_long_labels(cases)[never_given].any())
    return is_unnoticed or has_remark or any(_should_be_found(cases, place) for place in never_given)


def _flag_long_labels(cases: Cases) -> Flags:
    """Flag the labels with far more words than any that the first rater gives, as remarks have."""
    words = np.array([len(_WORD.findall(name)) for name in cases.classes])
    calls = cases.raters[0].calls
    return np.asarray(words >= words[calls[calls >= 0]].max(initial=1) + _EXTRA_WORDS)


def _should_be_found(cases: Cases, place: int) -> bool:
    """Return whether the first rater finds classes of that size too often to have missed it by chance."""
    sizes, calls = cases.class_sizes, cases.raters[0].calls
    called = np.intersect1d(calls, np.flatnonzero(sizes))
    if len(called) < 2:
        return False
    peers = called[sizes[called] <= max(sizes[place], sizes[called].min())]
    rows = np.isin(cases.truth, peers)
    by_luck = sum(sizes[peer] * np.mean(calls == peer) for peer in peers.tolist())
    found = np.sum(calls[rows] == cases.truth[rows]) - by_luck
    skill = found / (rows.sum() - by_luck + 1)  # shrunk, as the peers may be tiny
    return bool((1 - np.clip(skill, 0, 0.85)) ** sizes[place] < _UNLIKELY)


def _find_doubt(place: int, classes: Sequence[str], sure: Collection[str], uses: _Uses) -> _Doubt | None:
    label = classes[place]
    if is_an_error(label):
        return _Doubt(label, "a spreadsheet's error", is_no_class=True)
    if is_a_date(label) and not (uses.are_sure[place] and all(map(is_a_date, classes))):
        return _Doubt(label, "a date, perhaps made by a spreadsheet", _find_grade(label, classes))
    is_a_sign = any("+" in name for name in classes) and set(label) <= set("+-/()")
    if not any(map(str.isalnum, label)) and not is_a_sign:
        return _Doubt(label, "perhaps a mark for missing", is_no_class=True)
    if uses.are_sure[place]:
        return None
    if _WHOLE_NUMBER.fullmatch(label):
        is_apart = _stands_apart(int(label), sure)
        return _Doubt(label, "perhaps a code for missing", is_no_class=True) if is_apart else None
    sizes = uses.truth if uses.truth.any() else uses.total
    likelier = np.flatnonzero(uses.are_sure | (sizes > uses.total[place])).tolist()
    meant = probably_meant(label, (classes[other] for other in likelier))
    if meant is None and not uses.truth[place]:
        meant = _find_within(label, [classes[other] for other in np.flatnonzero(uses.truth).tolist()])
    return _Doubt(label, f'perhaps "{meant}"', meant) if meant else None


def _find_within(call: str, classes: Iterable[str]) -> str | None:
    """Return the one class that stands as whole words in a call, as yes does in "Answer: yes"."""
    words = _spaced(call)
    found = [name for name in classes if _spaced(name).strip() and _spaced(name) in words]
    return found[0] if len(found) == 1 else None


@lru_cache(maxsize=4096)
def _spaced(label: str) -> str:
    return " {} ".format(" ".join(re.findall(r"[\w+-]+", fold(label))))


def _stands_apart(number: int, sure: Collection[str]) -> bool:
    """Return whether a number is none of the classes' kind, as -100 and 99 are beside 0, 1 and 2."""
    numbers = [int(name) for name in sure if _WHOLE_NUMBER.fullmatch(name)]
    if not numbers:
        return abs(number) < 10_000 and len(sure) > 1 and not any(map(str.isdigit, "".join(sure)))
    are_consecutive = max(numbers) - min(numbers) < 2 * len(numbers)
    is_far_above = are_consecutive and number > max(numbers) + max(2, len(numbers))
    return (
        number < 0 <= min(numbers)
        or is_far_above
        or (number > max(numbers) + 2 and set(str(number)) == {"9"})
    )


def _find_grade(date: str, classes: Iterable[str]) -> str | None:
    """Return the one class, such as 3-4, whose two numbers are the date's day and month."""
    parts = sorted(int(part) for part in re.findall(r"\d+", date)[:3] if len(part) < 3)
    fitting = [
        name
        for name in classes
        if not is_a_date(name) and len(numbers := sorted(map(int, re.findall(r"\d+", name)))) == 2
        if numbers == parts
    ]
    return fitting[0] if len(fitting) == 1 else None


def _ask(doubts: dict[int, _Doubt], uses: _Uses) -> InputError:
    def answer(meaning: str, no_class: Collection[int], merges: bool) -> Answer:
        options: dict[str, Any] = {"unknown": [], "abstain": [], "rename": {}}
        for place, doubt in doubts.items():
            if place not in no_class:
                options["rename"][doubt.label] = doubt.meant if merges and doubt.meant else doubt.label
            if place in no_class and uses.truth[place]:
                options["unknown"].append(doubt.label)
            if place in no_class and uses.total[place] > uses.truth[place]:
                options["abstain"].append(doubt.label)
        return Answer(meaning, {name: value for name, value in options.items() if value})

    marks = [place for place, doubt in doubts.items() if doubt.is_no_class]
    unmatched = [place for place, doubt in doubts.items() if not doubt.meant]
    answers = [
        answer("as suggested; any other is a class", marks, merges=True),
        answer("those that resemble no class are no diagnosis", unmatched, merges=True),
        answer("each is a class of its own", (), merges=False),
    ]
    if answers[0].options == answers[2].options:
        answers = answers[:0:-1]
    distinct = [
        each for place, each in enumerate(answers) if not place or each.options != answers[place - 1].options
    ]
    lines = [
        f"    {quoted([doubt.label])} ({_count_uses(place, uses)}): {doubt.why}"
        for place, doubt in list(doubts.items())[:_MOST_LISTED]
    ]
    if len(doubts) > _MOST_LISTED:
        lines.append(f"    and {len(doubts) - _MOST_LISTED:,} more")
    text = [
        f"{counted(len(doubts), 'label')} may be no class:",
        *lines,
        "  Each goes in unknown (no diagnosis), abstain (no call) or rename. A class is renamed to itself.",
    ]
    return question("\n".join(text), "rename", *distinct)


def _count_uses(place: int, uses: _Uses) -> str:
    truth, calls = int(uses.truth[place]), int(uses.total[place] - uses.truth[place])
    parts = [counted(truth, "diagnosis", "diagnoses")] if truth else []
    return ", ".join([*parts, counted(calls, "call")] if calls else parts)
