"""The set of classes: one spelling for each, their order, and doubts about labels that look alike."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from clineval.errors import Answer, InputError, Problem
from clineval.inputs.coding.meanings import Meanings
from clineval.inputs.layout.columns import RaterColumns
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.questions import question
from clineval.inputs.tables.label_codes import Labels
from clineval.labels import counted, label_key, natural_order, quoted, tidy, usual_spelling
from clineval.results.doubts import Informs

# From a message and some labels to a problem with the cells that hold them.
Locator = Callable[[str, Sequence[str]], Problem]


def spellings(
    declared: Iterable[str],
    truth: Labels,
    headers: Iterable[str],
    calls: Iterable[Labels],
    meanings: Meanings,
    log: Log,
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
            if meanings.key(text) not in names:
                by_key[meanings.key(text)][meanings.spell(text)] += count
        names |= {key: usual_spelling(counts) for key, counts in by_key.items()}
    if len(names) > MAX_CLASSES:
        raise InputError(
            f"There are {len(names):,} different labels, and the limit is {MAX_CLASSES} classes."
        )
    if respelled := sum(count for text, count in cells.items() if text != names[meanings.key(text)]):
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
    meanings: Meanings,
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
    first = dict.fromkeys(map(meanings.key, stated))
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


def check_decimal_codes(names: Mapping[str, str], found: Iterable[Labels], meanings: Meanings) -> None:
    """Ask whether 250.0 and 250.00 are one class, where other labels show that decimals are codes."""
    if not any(re.fullmatch(r"\d+\.\d+", name) and name == tidy(name) for name in names.values()):
        return
    for labels in found:
        texts = sorted({text.strip() for text in labels.texts if "." in text})
        keys = Counter(map(meanings.key, texts))
        alike = [text for text in texts if keys[meanings.key(text)] > 1 and tidy(text).isdigit()]
        if alike and not meanings.is_declared(alike[0]):
            others = [name for key, name in names.items() if key != meanings.key(alike[0])]
            raise question(
                f"The labels {quoted(alike)} are the same as numbers, but may be different codes.",
                "classes",
                Answer("different classes", {"classes": sorted({*alike, *others}, key=natural_order)}),
                Answer("the same", {"rename": {text: tidy(text) for text in alike}}),
            )
