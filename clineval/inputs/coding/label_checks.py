"""Ask about labels that point to a slip in the file.

`check_doubtful_labels` finds labels that may be no class: codes for missing, dates, errors and misspellings.
`check_classes_match` finds raters who are never right, or whose classes seem to be swapped.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np

from clineval.core.cases import NOT_GIVEN, Cases, Flags, Ints, Rater, count_codes
from clineval.core.errors import Answer, InputError
from clineval.core.flags import PUBLISH_SEPARATOR
from clineval.core.labels import (
    find_intended_label,
    find_label,
    fold_text,
    format_count,
    format_list,
    format_quoted,
    is_date,
    normalise_label,
)
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.coding.classes import WHOLE_NUMBER
from clineval.inputs.layout.columns import ColumnLayout, RaterColumns
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import is_spreadsheet_error
from clineval.inputs.tables.column import Column
from clineval.results.doubts import Doubt, Informs

# For labels that may be no class:
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\u3040-\u9fff]+")  # Chinese and Japanese have no spaces
_MAX_LABELS_LISTED = 40
_MIN_CASES_TO_ASK = 5  # with one label that no model gives, if someone is there to answer
_MIN_STUDY_SIZE = 20  # fewer cases can be checked by eye
_MAX_CODES_FOR_MISSING = 3  # more labels that no model gives are classes that it was not taught
_CODE_LIMIT = 10_000  # among names, a number as large as this is no code for missing
_EXTRA_WORDS = 3  # by which a remark is longer than any label that a model gives
_MAX_SKILL = 0.85  # the highest sensitivity that is expected of a rater for a class that it missed
_MISSED_CLASS_P_VALUE = 0.01

# For classes that do not match:
_MIN_MISMATCHED_CASES = 10
_CASES_ENOUGH_FOR_SWAPS = 50_000  # for one number, a larger study is thinned to about so many
_MIN_GAIN = 3  # times as many right answers
_NEVER_RIGHT_P_VALUE = 0.001  # the chance that guessing gets nothing right
_MIN_IDENTIFIERS = 200
_MIN_IDENTIFIERS_PER_CALL = 5  # different labels of the truth for each different call
_KEEP_AS_IS = Answer("it is right as it is", {"accept": [Doubt.MISMATCHED_CLASSES.key]})


class _SuspectLabel(NamedTuple):
    label: str
    reason: str
    suggestion: str | None = None  # the class that it probably stands for
    is_no_class: bool = False


class _ClassUsage(NamedTuple):
    """How often the truth, the models and the readers use each class, and whether it has a probability."""

    truth: Ints
    models: Ints
    readers: Ints
    has_probability: Flags

    @classmethod
    def from_cases(cls, cases: Cases) -> Self:
        n_classes = len(cases.classes)
        models = np.zeros(n_classes, dtype=np.int64)
        readers = np.zeros(n_classes, dtype=np.int64)
        has_probability = np.zeros(n_classes, dtype=bool)
        for rater in cases.raters:
            counts = models if rater.role == "model" else readers
            for run in rater.runs or (rater,):
                codes = run.calls if run.ranked is None else run.ranked
                counts += count_codes(codes.ravel(), n_classes)
                if run.confidence is not None:  # it has the calls that min_confidence took away
                    top_calls = run.confidence.top_call
                    has_probability[top_calls[(top_calls >= 0) & (run.calls < 0)]] = True
                if run.probabilities is not None:
                    has_probability |= run.probabilities.outputs
        return cls(cases.class_sizes, models, readers, has_probability)

    @property
    def total(self) -> Ints:
        return self.truth + self.models + self.readers

    @property
    def is_confirmed(self) -> Flags:
        """A mask of the classes that have a probability, or that two of the three sides use."""
        return self.has_probability | (np.count_nonzero([self.truth, self.models, self.readers], axis=0) > 1)


def check_doubtful_labels(cases: Cases, options: Options, log: Log) -> None:
    """Raise one question about all labels that may be no class, apart from those that an option declares."""
    usage = _ClassUsage.from_cases(cases)
    is_undeclared = ~_flag_declared_classes(cases, options) & ~usage.has_probability
    trusted = cases.select_classes(usage.is_confirmed | ~is_undeclared)
    suspects = {}
    for index in np.flatnonzero(is_undeclared).tolist():
        if suspect := _inspect_label(index, cases.classes, trusted, usage):
            suspects[index] = suspect
    is_in_truth_alone = is_undeclared & (usage.truth > 0) & (usage.total == usage.truth)
    never_called = []
    if cases.raters[0].makes_calls:
        never_called = [
            index for index in np.flatnonzero(is_in_truth_alone).tolist() if index not in suspects
        ]
    if suspects or (never_called and _can_mean_missing(cases, never_called, log)):
        is_long = _flag_long_labels(cases).tolist()
        for index in never_called:
            reason = "no model gives it; perhaps a remark" if is_long[index] else "no model gives it"
            suspects[index] = _SuspectLabel(cases.classes[index], reason, is_no_class=is_long[index])
        raise _ask_about_suspects(suspects, usage)
    if never_called:
        log.likely["unknown"] = [cases.classes[index] for index in never_called]
    n_readers_alone = int(np.sum(is_undeclared & (usage.total == usage.readers)))
    if usage.truth.any() and n_readers_alone:
        log.note(
            Informs.WARNING,
            f"The readers used {format_count(n_readers_alone, 'label')} that neither the reference nor a "
            "model has. Each is kept as a class.",
            "The options rename and abstain can say what it means.",
            in_print=f"The $readers gave {format_count(n_readers_alone, 'answer')} that neither the "
            "reference standard nor a model uses. Each was kept as a class of its own, and counts as an "
            "error.",
        )


def _flag_declared_classes(cases: Cases, options: Options) -> Flags:
    labels = [*options.classes, *options.rename.values()]
    for item in options.publish:
        labels += [item, *item.split(PUBLISH_SEPARATOR)]
    if cases.ordered:
        labels += cases.classes
    keys = set(map(normalise_label, labels))
    return np.array([normalise_label(name) in keys for name in cases.classes])


def _can_mean_missing(cases: Cases, never_called: list[int], log: Log) -> bool:
    """Return whether labels that no model gives look like remarks or codes for missing, not rare classes."""
    if log.can_ask and cases.class_sizes[never_called].max() >= _MIN_CASES_TO_ASK:
        return True
    if len(never_called) > _MAX_CODES_FOR_MISSING or len(cases) < _MIN_STUDY_SIZE:
        return False
    # Whoever names the columns of probabilities has seen which classes have one.
    is_unnoticed = any(rater.probabilities for rater in cases.raters) and not log.given.has_model
    has_remark = bool(_flag_long_labels(cases)[never_called].any())
    return (
        is_unnoticed or has_remark or any(_is_unlikely_to_be_missed(cases, index) for index in never_called)
    )


def _flag_long_labels(cases: Cases) -> Flags:
    """Flag the labels with far more words than any that the first rater gives, as remarks have."""
    n_words = np.array([len(_WORD.findall(name)) for name in cases.classes])
    calls = cases.raters[0].calls
    return np.asarray(n_words >= n_words[calls[calls >= 0]].max(initial=1) + _EXTRA_WORDS)


def _is_unlikely_to_be_missed(cases: Cases, index: int) -> bool:
    """Return whether the first rater finds classes of this size too often to have missed it by chance."""
    sizes, calls = cases.class_sizes, cases.raters[0].calls
    called = np.intersect1d(calls, np.flatnonzero(sizes))
    if len(called) < 2:
        return False
    peers = called[sizes[called] <= max(sizes[index], sizes[called].min())]
    is_peer = np.isin(cases.truth, peers)
    n_by_luck = sum(sizes[peer] * np.mean(calls == peer) for peer in peers.tolist())
    n_by_skill = np.sum(calls[is_peer] == cases.truth[is_peer]) - n_by_luck
    skill = n_by_skill / (is_peer.sum() - n_by_luck + 1)  # shrunk, as the peers may be tiny
    return bool((1 - np.clip(skill, 0, _MAX_SKILL)) ** sizes[index] < _MISSED_CLASS_P_VALUE)


def _inspect_label(
    index: int, classes: Sequence[str], trusted: Collection[str], usage: _ClassUsage
) -> _SuspectLabel | None:
    """Return why a class's label is suspect, or None if it is not."""
    label = classes[index]
    if is_spreadsheet_error(label):
        return _SuspectLabel(label, "a spreadsheet's error", is_no_class=True)
    if is_date(label) and not (usage.is_confirmed[index] and all(map(is_date, classes))):
        return _SuspectLabel(
            label, "a date, perhaps made by a spreadsheet", _find_grade_of_date(label, classes)
        )
    is_plus_or_minus = any("+" in name for name in classes) and set(label) <= set("+-/()")
    if not any(map(str.isalnum, label)) and not is_plus_or_minus:
        return _SuspectLabel(label, "perhaps a mark for missing", is_no_class=True)
    if usage.is_confirmed[index]:
        return None
    if WHOLE_NUMBER.fullmatch(label):
        if _is_outlying_number(int(label), trusted):
            return _SuspectLabel(label, "perhaps a code for missing", is_no_class=True)
        return None
    sizes = usage.truth if usage.truth.any() else usage.total
    likelier = np.flatnonzero(usage.is_confirmed | (sizes > usage.total[index])).tolist()
    suggestion = find_intended_label(label, (classes[other] for other in likelier))
    if suggestion is None and not usage.truth[index]:
        in_truth = [classes[other] for other in np.flatnonzero(usage.truth).tolist()]
        suggestion = _find_class_within(label, in_truth)
    return _SuspectLabel(label, f'perhaps "{suggestion}"', suggestion) if suggestion else None


def _find_class_within(call: str, classes: Iterable[str]) -> str | None:
    """Return the one class that stands as whole words in a call, as yes does in "Answer: yes"."""
    words = _pad_words(call)
    matches = [name for name in classes if _pad_words(name).strip() and _pad_words(name) in words]
    return matches[0] if len(matches) == 1 else None


@lru_cache(maxsize=4096)
def _pad_words(label: str) -> str:
    """Return a label's words with a space before and after each, so that `in` finds only whole words."""
    words = re.findall(r"[\w+-]+", fold_text(label))
    return f" {' '.join(words)} "


def _is_outlying_number(number: int, trusted: Collection[str]) -> bool:
    """Return whether a number is unlike the trusted classes, as -100 and 99 are beside 0, 1 and 2."""
    numbers = [int(name) for name in trusted if WHOLE_NUMBER.fullmatch(name)]
    if not numbers:
        has_digits = any(map(str.isdigit, "".join(trusted)))
        return abs(number) < _CODE_LIMIT and len(trusted) > 1 and not has_digits
    lowest, highest = min(numbers), max(numbers)
    is_only_negative = number < 0 and lowest >= 0
    are_consecutive = highest - lowest < 2 * len(numbers)
    is_far_above = are_consecutive and number > highest + max(2, len(numbers))
    is_all_nines = number > highest + 2 and set(str(number)) == {"9"}
    return is_only_negative or is_far_above or is_all_nines


def _find_grade_of_date(date: str, classes: Iterable[str]) -> str | None:
    """Return the one class, such as 3-4, whose two numbers are the date's day and month."""
    day_and_month = sorted(int(part) for part in re.findall(r"\d+", date)[:3] if len(part) < 3)
    if len(day_and_month) != 2:
        return None
    grades = [name for name in classes if not is_date(name)]
    matches = [name for name in grades if sorted(map(int, re.findall(r"\d+", name))) == day_and_month]
    return matches[0] if len(matches) == 1 else None


def _ask_about_suspects(suspects: Mapping[int, _SuspectLabel], usage: _ClassUsage) -> InputError:
    """Return the question about the suspect labels, which are given by the index of their class."""
    lines = [f"{format_count(len(suspects), 'label')} may be no class:"]
    for index, suspect in list(suspects.items())[:_MAX_LABELS_LISTED]:
        lines.append(
            f"    {format_quoted([suspect.label])} ({_format_usage(index, usage)}): {suspect.reason}"
        )
    if len(suspects) > _MAX_LABELS_LISTED:
        lines.append(f"    and {len(suspects) - _MAX_LABELS_LISTED:,} more")
    lines.append(
        "  Each goes in unknown (no diagnosis), abstain (no call) or rename. A class is renamed to itself."
    )
    return ask("\n".join(lines), "rename", *_list_answers(suspects, usage))


def _list_answers(suspects: Mapping[int, _SuspectLabel], usage: _ClassUsage) -> list[Answer]:
    """Return the ways to settle all suspect labels, the likeliest first, with no two alike."""

    def build_answer(meaning: str, no_class: Collection[int], merge: bool) -> Answer:
        options: dict[str, Any] = {"unknown": [], "abstain": [], "rename": {}}
        for index, (label, _, suggestion, _) in suspects.items():
            if index not in no_class:
                options["rename"][label] = suggestion if merge and suggestion else label
                continue
            if usage.truth[index]:
                options["unknown"].append(label)
            if usage.total[index] > usage.truth[index]:
                options["abstain"].append(label)
        return Answer(meaning, {name: value for name, value in options.items() if value})

    marks = [index for index, suspect in suspects.items() if suspect.is_no_class]
    unmatched = [index for index, suspect in suspects.items() if not suspect.suggestion]
    as_suggested = build_answer("as suggested; any other is a class", marks, merge=True)
    drop_unmatched = build_answer("those that resemble no class are no diagnosis", unmatched, merge=True)
    keep_all = build_answer("each is a class of its own", (), merge=False)
    if as_suggested.options == keep_all.options:
        candidates = [keep_all, drop_unmatched]
    else:
        candidates = [as_suggested, drop_unmatched, keep_all]
    answers = candidates[:1]
    for answer in candidates[1:]:
        if answer.options != answers[-1].options:
            answers.append(answer)
    return answers


def _format_usage(index: int, usage: _ClassUsage) -> str:
    parts = []
    if n_diagnoses := int(usage.truth[index]):
        parts.append(format_count(n_diagnoses, "diagnosis", "diagnoses"))
    if n_calls := int(usage.models[index] + usage.readers[index]):
        parts.append(format_count(n_calls, "call"))
    return ", ".join(parts)


def check_classes_match(cases: Cases, layout: ColumnLayout, options: Options) -> None:
    """Raise a question if a rater would be far better with some classes swapped, or is never right."""
    if layout.truth is None or Doubt.MISMATCHED_CLASSES.key in options.accept:
        return
    _refuse_identifiers_as_truth(cases, layout.truth)
    matrices = {rater.name: _confusion_matrix(cases, rater) for rater in cases.raters}
    swaps = {name: _find_swaps(matrix) for name, matrix in matrices.items()}
    for model in cases.select_raters("model"):
        matrix = matrices[model.name]
        is_all_swapped = len(swaps[model.name]) == np.count_nonzero(matrix.sum(axis=1))
        if _is_never_right(matrix) and not is_all_swapped:
            raise ask(
                f'None of the {matrix.sum():,} calls of "{model.name}" is right, which is worse than '
                "guessing. If the file lists only the errors, add the right calls. Or the column may hold a "
                "second choice.",
                "predicted",
                _KEEP_AS_IS,
            )
    raters = [rater for rater in layout.raters if swaps[rater.name]]
    if raters:
        name = raters[0].name
        suspect_truth = layout.truth if all(swaps.values()) else None
        raise _ask_about_swaps(cases, raters, matrices[name], swaps[name], suspect_truth, options)


def find_swapped_classes(cases: Cases, rater: Rater) -> list[tuple[str, str]]:
    """Return each true class that a rater seems to have swapped, with the call that it gets instead."""
    step = 1 + len(cases) // _CASES_ENOUGH_FOR_SWAPS
    swaps = _find_swaps(_confusion_matrix(cases, rater, slice(None, None, step)))
    return [(cases.classes[truth], cases.classes[call]) for call, truth in swaps.items()]


def _refuse_identifiers_as_truth(cases: Cases, truth: Column) -> None:
    """Refuse a truth in which no label repeats and few are ever called, as is so of an identifier."""
    sizes = cases.class_sizes
    n_called = len(np.unique(np.concatenate([rater.calls for rater in cases.raters])))
    if sizes.max() == 1 and sizes.sum() >= max(_MIN_IDENTIFIERS, _MIN_IDENTIFIERS_PER_CALL * n_called):
        message = (
            f'Column "{truth.name}" has another label for each of {sizes.sum():,} cases. Is it an identifier?'
        )
        raise InputError(truth.make_problem(message))


def _confusion_matrix(cases: Cases, rater: Rater, rows: slice = slice(None)) -> Ints:
    """Return the counts as truth by call, over the cases that have both."""
    n_classes = len(cases.classes)
    # The codes that are no class get the first rows and columns, which are dropped.
    first, size = -NOT_GIVEN, n_classes - NOT_GIVEN
    cells = (cases.truth[rows] + first) * size + rater.calls[rows] + first
    return np.bincount(cells, minlength=size * size).reshape(size, size)[first:, first:]


def _is_never_right(matrix: Ints) -> bool:
    """Return whether no call is right, where guessing would almost surely have got one."""
    n_calls = int(matrix.sum())
    if n_calls < _MIN_MISMATCHED_CASES or np.trace(matrix):
        return False
    chance_accuracy = matrix.sum(axis=0) @ matrix.sum(axis=1) / n_calls**2
    return bool((1 - chance_accuracy) ** n_calls < _NEVER_RIGHT_P_VALUE)


def _find_swaps(matrix: Ints) -> dict[int, int]:
    """Return the true class that each call would better stand for, among classes that are swapped or shifted.

    Most of a class's cases must get one other call, which is mostly given to that class and is not its own.
    """
    usual_call = matrix.argmax(axis=1)
    classes = np.arange(len(matrix))
    n_usual = matrix[classes, usual_call]
    is_swapped = (usual_call != classes) & (2 * n_usual > matrix.sum(axis=1))
    if not is_swapped.any():
        return {}
    is_swapped &= 2 * n_usual > matrix.sum(axis=0)[usual_call]
    swaps = {int(usual_call[truth]): int(truth) for truth in np.flatnonzero(is_swapped)}
    # One class that is taken for another is an ordinary error, so each needs a second in its chain.
    swaps = {call: truth for call, truth in swaps.items() if truth in swaps or call in swaps.values()}
    truths = list(swaps.values())
    is_clear = n_usual[truths].sum() >= max(_MIN_MISMATCHED_CASES, _MIN_GAIN * np.diag(matrix)[truths].sum())
    return swaps if is_clear else {}


def _ask_about_swaps(
    cases: Cases,
    raters: list[RaterColumns],
    matrix: Ints,
    swaps: Mapping[int, int],
    suspect_truth: Column | None,
    options: Options,
) -> InputError:
    """Return the question about the raters whose classes seem swapped, by the first one's matrix and swaps.

    `suspect_truth` is given if that is so of every rater, since the slip may then be in the truth.
    """
    truth_of_call = {cases.classes[call]: cases.classes[truth] for call, truth in swaps.items()}
    shift = _find_shift(truth_of_call)
    if shift:
        change = "numbered from another start than the truth's"
        truth_of_call = {str(int(name) - shift): name for name in cases.select_classes(cases.class_sizes > 0)}
    else:
        change = "swapped"
        # A weak class may be missing from a ring of swaps, and no two calls may become one.
        chain_ends = [name for name in truth_of_call.values() if name not in truth_of_call]
        chain_starts = [name for name in truth_of_call if name not in truth_of_call.values()]
        truth_of_call |= dict(zip(chain_ends, chain_starts, strict=True))
    indices = {name: index for index, name in enumerate(cases.classes)}
    n_right = sum(matrix[indices[truth_of_call.get(call, call)], index] for call, index in indices.items())

    answers = []
    recoding = _recode_raters(raters, truth_of_call, options)
    if recoding is not None and not (shift and suspect_truth is not None):
        answers.append(Answer("mend the calls", recoding))
    if suspect_truth is not None:
        codes = [f"{truth}={call}" for call, truth in truth_of_call.items()]
        answers.append(Answer("mend the truth", {"codes": {suspect_truth.name: codes}}))
    names = format_quoted(dict.fromkeys(rater.private_name for rater in raters))
    readings = format_list(f"{call} as {truth}" for call, truth in truth_of_call.items())
    return ask(
        f"The classes of {names} seem to be {change}. Reading {readings} would make {n_right:,} of "
        f"{matrix.sum():,} calls right, in place of {np.trace(matrix):,}. Check the order of the classes.",
        "codes",
        *answers,
        _KEEP_AS_IS,
    )


def _find_shift(truth_of_call: Mapping[str, str]) -> int | None:
    """Return by how much numbered classes are all shifted. R counts from 1, and Python from 0."""
    if not all(map(str.isdigit, [*truth_of_call, *truth_of_call.values()])):
        return None
    shifts = {int(truth) - int(call) for call, truth in truth_of_call.items()}
    return shifts.pop() if len(shifts) == 1 else None


def _recode_raters(
    raters: list[RaterColumns], truth_of_call: Mapping[str, str], options: Options
) -> dict[str, Any] | None:
    """Return the options that give the calls and scores their other meaning, or None if no options can."""
    recoding: dict[str, Any] = {}
    calls = list(truth_of_call)
    for rater in raters:
        if rater.scores and (options.models or options.rater or rater.role != "model"):
            return None
        for column in rater.choices:
            name = options.reads if rater.role != "model" and options.reads else column.name
            codes = [f"{call}={truth}" for call, truth in truth_of_call.items()]
            recoding.setdefault("codes", {})[name] = codes
        for label, column in rater.scores:
            index = find_label(label, calls)
            new_label = label if index is None else truth_of_call[calls[index]]
            recoding.setdefault("probabilities", {})[new_label] = column.name
    return recoding
