"""The set of classes: one spelling for each, their order, and doubts about labels that look alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from clineval.errors import Answer, InputError, Problem
from clineval.inputs.cases import Cases, Ints
from clineval.inputs.layout.columns import RaterColumns
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.questions import question
from clineval.inputs.tables.column import Labels
from clineval.labels import (
    counted,
    find_label,
    label_key,
    listed,
    natural_order,
    quoted,
    tidy,
    usual_spelling,
)
from clineval.results.doubts import Informs
from clineval.results.quotes import quotes

# From a message and some labels to a problem with the cells that hold them.
Locator = Callable[[str, Sequence[str]], Problem]

_PLACEHOLDERS = frozenset({"-", "--", ".", "?", "null", "n.a"})


def spellings(
    declared: Iterable[str], truth: Labels, headers: Iterable[str], calls: Iterable[Labels], log: Log
) -> dict[str, str]:
    """Each class's name by its key: as declared, else as most cells have it."""
    cells: Counter[str] = Counter()
    for found in (truth, *calls):
        cells.update(dict(zip(found.texts, found.counts().tolist(), strict=True)))
    with_headers = cells.copy()
    with_headers.update(headers)
    names: dict[str, str] = {}
    for source in (Counter(declared), with_headers):
        by_key: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for text, count in source.items():
            if label_key(text) not in names:
                by_key[label_key(text)][tidy(text)] += count
        names |= {key: usual_spelling(counts) for key, counts in by_key.items()}
    if len(names) > MAX_CLASSES:
        raise InputError(
            f"There are {len(names):,} different labels, and the limit is {MAX_CLASSES} classes."
        )
    if respelled := sum(count for text, count in cells.items() if text != names[label_key(text)]):
        log.note(
            Informs.NOTE,
            f"In {counted(respelled, 'cell')}, a label differed from its class only in letter case, spaces, "
            "a full stop or the form of a character or number, and was merged with it.",
        )
    return names


def refuse_readers_names(
    names: Mapping[str, str], stated: Sequence[str], readers: Iterable[str], locate: Locator
) -> None:
    """As from a repeated header. A number or a single letter names nobody, and may well be a grade too."""
    keys = set(map(label_key, readers)) - set(map(label_key, stated))
    if found := [name for key, name in names.items() if key in keys and len(key) > 1 and not key.isdigit()]:
        message = (
            f"{quoted(found)} is a reader's name, but also stands among the diagnoses or calls, so it would "
            "be taken for a class. Remove that cell or row; or, if it is a class, list it in classes."
        )
        raise InputError(locate(message, found))


def display_order(
    names: Mapping[str, str],
    stated: Sequence[str],
    sizes: Mapping[str, int],
    ordered: bool,
    locate: Locator,
    log: Log,
) -> tuple[str, ...]:
    """The stated classes, then the rest from the commonest down. `sizes` are by key."""
    if ordered and not stated:
        raise InputError(
            "ordered needs the order of the grades. List them from lowest to highest with the classes "
            f"option: they are {quoted(sorted(names.values(), key=natural_order), 12)}.",
            option="classes",
        )
    first = dict.fromkeys(map(label_key, stated))
    keys = sorted(
        names.keys() - first.keys(), key=lambda key: (-sizes.get(key, 0), natural_order(names[key]))
    )
    rest = [names[key] for key in keys]
    if ordered and rest:
        message = (
            f"classes gives no place among the grades to {quoted(rest)}. Add, rename or list it in abstain."
        )
        raise InputError(replace(locate(message, rest), option="classes"))
    if stated and rest:
        log.note(
            Informs.WARNING,
            f"{counted(len(rest), 'label')} not listed in classes had to be added, at the end of the order.",
        )
    return (*(names[key] for key in first), *rest)


def coded(found: Labels, classes: Sequence[str]) -> Ints:
    places = {label_key(name): place for place, name in enumerate(classes)}
    return found.recode([places[label_key(text)] for text in found.texts])


def check_common_labels(
    truth: Sequence[str],
    calls: Sequence[str],
    headers: Sequence[str],
    stated: Sequence[str],
    rater: RaterColumns,
    likely_codes: str | list[str] | None,
) -> None:
    """Numbers on one side and names on the other would pass for a model that is always wrong."""
    truth_keys, call_keys, header_keys, stated_keys = (
        {label_key(text) for text in texts} for texts in (truth, calls, headers, stated)
    )
    known = truth_keys | (stated_keys if truth_keys & stated_keys else set())
    used = header_keys or call_keys
    if likely_codes and truth and used and not used & known and all(map(str.isdigit, used)):
        raise question(
            f'The classes of "{rater.private_name}" are numbered, and the truth holds '
            f"{quoted(sorted(truth), 5)}. Say what the numbers stand for with codes: the labels in order, or "
            "a sheet or a file.",
            "codes",
            Answer("this sheet lists the model's own codes", {"codes": likely_codes}),
        )
    if truth and headers and not header_keys & known:
        remedy = (
            "Say which class the score is for, as CLASS=COLUMN."
            if len(headers) == 1
            else "Say what the numbers stand for with codes, or match them with rename, as in 0=Lung."
        )
        raise InputError(
            f'The probability columns of "{rater.private_name}" are for {quoted(headers, 5)}, and the truth '
            f"holds {quoted(sorted(truth), 5)}: they have no label in common. {remedy}",
            option=rater.scores[0][1].option if len(headers) == 1 else "codes",
        )
    if truth and calls and not call_keys & (known | header_keys):
        message = (
            f'The calls of "{rater.private_name}" hold {quoted(sorted(calls), 5)}, '
            f"and the truth holds {quoted(sorted(truth), 5)}: "
            "they have no label in common. Check the columns, say what numbers stand for with codes "
            "(for a joined file, FILE=CODES), or match the labels with rename, as in 0=Lung."
        )
        raise InputError(rater.choices[0].problem(message))


def _resembled(label: str, others: Iterable[str]) -> str | None:
    """The nearest class, unless they differ as Grade 1 and Grade 2 or ER+ and ER- do."""

    def stem(text: str) -> str:
        return re.sub(r"[\d+-]|\b[ivx]+[abc]?$", "", text.casefold())

    by_key = {
        label_key(other): other
        for other in others
        if stem(other) != stem(label) or find_label(label, [other]) == 0
    }
    nearest = get_close_matches(label_key(label), by_key, n=1, cutoff=0.8)
    return by_key[nearest[0]] if nearest else None


def point_out_doubts(cases: Cases, stated: Sequence[str], log: Log) -> None:
    """A label that only resembles a class may be a real one, so it is kept, and pointed out.

    The verdict tests for itself whether such a label could decide a mark.
    """
    size = len(cases.classes)

    def uses(codes: Iterable[Ints]) -> Ints:
        return sum(
            (np.bincount(each[each >= 0], minlength=size) for each in codes), np.zeros(size, dtype=np.int64)
        )

    models = cases.with_role("model")
    in_truth, by_models = cases.class_sizes, uses(model.calls for model in models)
    by_readers = uses(
        rater.calls if rater.ranked is None else rater.ranked
        for rater in cases.raters
        if rater.role != "model"
    )
    outputs = [model.probabilities.outputs for model in models if model.probabilities is not None]
    sides = np.count_nonzero([in_truth, by_models, by_readers], axis=0)
    sure = np.logical_or.reduce(outputs) if outputs else sides > 1
    sure = sure | np.isin(cases.classes, stated)
    total = in_truth + by_models + by_readers
    alike, strays = [], []
    for place in np.flatnonzero(~sure).tolist():
        label = cases.classes[place]
        likelier = [
            name
            for other, name in enumerate(cases.classes)
            if other != place and (sure[other] or (total[other], name) > (total[place], label))
        ]
        near = _resembled(label, likelier)
        if not (in_truth[place] or by_models[place]) and in_truth.any():
            strays.append(near)
        elif near is not None:
            alike.append(f"{quotes('label', [label])} ({total[place]:,}) resembles {quotes('label', [near])}")
    if alike:
        log.note(
            Informs.WARNING,
            f"Kept as classes of their own: {listed(alike)}.",
            "If they are the same, merge them with rename.",
            in_print=f"Labels that look alike were analysed as separate classes: {listed(alike)}.",
        )
    if strays:
        near_ones = sorted({near for near in strays if near is not None})
        hint = f", some of them close to {quotes('label', near_ones)}" if near_ones else ""
        log.note(
            Informs.WARNING,
            f"The readers used {counted(len(strays), 'label')} that neither the reference nor a model "
            f"has{hint}. "
            "Each is kept as a class.",
            "The options rename and abstain can say what it means.",
            in_print=f"The readers gave {counted(len(strays), 'answer')} that neither the reference "
            "standard nor a model uses. Each was kept as a class of its own, and counts as an error.",
        )
    # Datasets mark an unlabelled case with -1, which no model then calls.
    marks = _PLACEHOLDERS | {"-1"}.intersection(cases.classes_where(~sure))
    if odd := [name for name in cases.classes if label_key(name) in marks and name not in stated]:
        log.note(
            Informs.WARNING,
            f"{quotes('label', odd)} was read as a class.",
            "If it marks a blank, list it in unknown or abstain.",
            in_print=f"{quotes('label', odd)} was analysed as a class, and not as a missing value.",
        )
