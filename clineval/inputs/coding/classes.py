"""Name and order the classes, and check that the labels of the truth, the calls and the codes fit."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from clineval.core.errors import Answer, InputError, Problem
from clineval.core.labels import (
    choose_spelling,
    clean_text,
    format_count,
    format_quoted,
    natural_sort_key,
    normalise_label,
)
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.coding.label_resolver import LabelResolver
from clineval.inputs.layout.columns import ColumnLayout, RaterColumns
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import Labels
from clineval.results.doubts import Informs

# Given a message and some labels, returns a problem that points to the cells that hold them.
LabelLocator = Callable[[str, Sequence[str]], Problem]

WHOLE_NUMBER = re.compile(r"-?\d+")


def choose_class_names(
    declared: Iterable[str],
    columns: Iterable[Labels],
    headers: Iterable[str],
    resolver: LabelResolver,
    log: Log,
) -> dict[str, str]:
    """Return each class's name by its key: as declared, or else as most cells and headers spell it."""
    cell_counts: Counter[str] = Counter()
    for labels in columns:
        cell_counts.update(dict(zip(labels.texts, labels.count_cells().tolist(), strict=True)))
    all_counts = cell_counts.copy()
    all_counts.update(headers)
    names = _find_usual_spellings(Counter(declared), resolver)
    for key, name in _find_usual_spellings(all_counts, resolver).items():
        names.setdefault(key, name)
    if len(names) > MAX_CLASSES:
        raise InputError(
            f"There are {len(names):,} different labels, and the limit is {MAX_CLASSES} classes."
        )
    n_respelled = sum(count for text, count in cell_counts.items() if text != names[resolver.make_key(text)])
    if n_respelled:
        log.note(
            Informs.NOTE,
            f"In {format_count(n_respelled, 'cell')}, a label differed from its class only in letter case, "
            "spaces, a full stop or the form of a character or number, and was merged with it.",
        )
    return names


def _find_usual_spellings(counts: Mapping[str, int], resolver: LabelResolver) -> dict[str, str]:
    counts_by_key: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, count in counts.items():
        counts_by_key[resolver.make_key(text)][resolver.spell(text)] += count
    return {key: choose_spelling(spellings) for key, spellings in counts_by_key.items()}


def order_classes(
    names: Mapping[str, str],
    declared: Sequence[str],
    sizes: Mapping[str, int],
    ordered: bool,
    resolver: LabelResolver,
    locate: LabelLocator,
    log: Log,
) -> tuple[str, ...]:
    """Return the declared classes, then the rest from the commonest down. `names` and `sizes` are by key.

    Classes that are `ordered` must all be declared.
    """
    if ordered and not declared:
        raise InputError(
            "ordered needs the order of the grades. List them from lowest to highest with the classes "
            f"option: they are {format_quoted(sorted(names.values(), key=natural_sort_key), 12)}.",
            option="classes",
        )
    declared_keys = dict.fromkeys(map(resolver.make_key, declared))
    other_keys = list(names.keys() - declared_keys.keys())
    other_keys.sort(key=lambda key: (-sizes.get(key, 0), natural_sort_key(names[key])))
    others = [names[key] for key in other_keys]
    if ordered and others:
        message = (
            f"classes gives no place among the grades to {format_quoted(others)}. Add, rename or list it "
            "in abstain."
        )
        raise InputError(replace(locate(message, others), option="classes"))
    if declared and others:
        log.note(
            Informs.WARNING,
            f"{format_count(len(others), 'label')} not listed in classes had to be added, "
            "at the end of the order.",
        )
    return (*(names[key] for key in declared_keys), *others)


def refuse_reader_names(
    names: Mapping[str, str], declared: Sequence[str], readers: Iterable[str], locate: LabelLocator
) -> None:
    """Refuse an undeclared class that has a reader's name, as when a header is repeated among the rows.

    A number or a single letter names nobody, and may well be a grade too.
    """
    keys = set(map(normalise_label, readers)) - set(map(normalise_label, declared))
    clashing = [name for key, name in names.items() if key in keys and len(key) > 1 and not key.isdigit()]
    if clashing:
        message = (
            f"{format_quoted(clashing)} is a reader's name, but also stands among the diagnoses or calls, "
            "so it would be taken for a class. Remove that cell or row; or, if it is a class, list it in "
            "classes."
        )
        raise InputError(locate(message, clashing))


def check_common_labels(
    truth: Sequence[str],
    calls: Sequence[str],
    headers: Sequence[str],
    declared: Sequence[str],
    rater: RaterColumns,
    likely_codes: str | list[str] | None,
) -> None:
    """Refuse a rater whose calls or headers have no label in common with the truth.

    Numbers on one side and names on the other would pass for a model that is always wrong. `likely_codes` is
    a value for the option `codes` that the input suggests.
    """
    if not truth:
        return
    call_keys, header_keys = set(map(normalise_label, calls)), set(map(normalise_label, headers))
    known_keys, declared_keys = set(map(normalise_label, truth)), set(map(normalise_label, declared))
    if known_keys & declared_keys:
        known_keys |= declared_keys
    rater_keys = header_keys or call_keys
    if likely_codes and rater_keys and not rater_keys & known_keys and all(map(str.isdigit, rater_keys)):
        raise ask(
            f'The classes of "{rater.private_name}" are numbered, and the truth holds '
            f"{format_quoted(sorted(truth), 5)}. Say what the numbers stand for with codes: the labels in "
            "order, or a sheet or a file.",
            "codes",
            Answer("this sheet lists the model's own codes", {"codes": likely_codes}),
        )
    if headers and not header_keys & known_keys:
        remedy = (
            "Say which class the score is for, as CLASS=COLUMN."
            if len(headers) == 1
            else "Say what the numbers stand for with codes, or match them with rename, as in 0=Lung."
        )
        raise InputError(
            f'The probability columns of "{rater.private_name}" are for {format_quoted(headers, 5)}, and '
            f"the truth holds {format_quoted(sorted(truth), 5)}: they have no label in common. {remedy}",
            option=rater.scores[0][1].option if len(headers) == 1 else "codes",
        )
    if calls and not call_keys & (known_keys | header_keys):
        message = (
            f'The calls of "{rater.private_name}" hold {format_quoted(sorted(calls), 5)}, '
            f"and the truth holds {format_quoted(sorted(truth), 5)}: "
            "they have no label in common. Check the columns, say what numbers stand for with codes "
            "(for a joined file, FILE=CODES), or match the labels with rename, as in 0=Lung."
        )
        raise InputError(rater.choices[0].make_problem(message))


def check_decimal_codes(names: Mapping[str, str], columns: Iterable[Labels], resolver: LabelResolver) -> None:
    """Ask whether 250.0 and 250.00 are one class, where other labels show that decimals are codes."""
    if not any(re.fullmatch(r"\d+\.\d+", name) and name == clean_text(name) for name in names.values()):
        return
    for labels in columns:
        texts = sorted({text.strip() for text in labels.texts if "." in text})
        key_counts = Counter(map(resolver.make_key, texts))
        alike = [
            text for text in texts if key_counts[resolver.make_key(text)] > 1 and clean_text(text).isdigit()
        ]
        if alike and not resolver.is_declared(alike[0]):
            others = [name for key, name in names.items() if key != resolver.make_key(alike[0])]
            raise ask(
                f"The labels {format_quoted(alike)} are the same as numbers, but may be different codes.",
                "classes",
                Answer("different classes", {"classes": sorted({*alike, *others}, key=natural_sort_key)}),
                Answer("the same", {"rename": {text: clean_text(text) for text in alike}}),
            )


def check_codes(layout: ColumnLayout, options: Options, log: Log) -> None:
    """Log a problem for each column or rater with numbers that its codes lack, which would become classes."""
    declared = set(
        map(normalise_label, (*options.unknown, *options.abstain, *options.rename, *options.classes))
    )

    def is_unexplained(text: str, code_labels: set[str]) -> bool:
        return bool(WHOLE_NUMBER.fullmatch(text)) and text not in code_labels and text not in declared

    columns = {column.name: column.as_classes() for column in layout.label_columns}
    for column in columns.values():
        if not column.codes:
            continue
        cells = column.to_levels()
        code_labels = set(column.codes.values())
        unexplained = [text for text in cells.texts if is_unexplained(text, code_labels)]
        # Labels for only a few of the numbers are not meant as a full list.
        if 0 < len(unexplained) <= len(code_labels):
            mask = cells.mask_cells([text in unexplained for text in cells.texts])
            message = (
                f"Column {column.locate(mask)} holds {format_quoted(unexplained)}, which its codes do not "
                "explain. Check that the list is this column's; or add the number to it, to unknown or to "
                "abstain."
            )
            log.problems.append(replace(column.make_problem(message, mask), option="codes"))
    for rater in layout.raters:
        code_labels = set()
        for _, column in rater.scores:
            code_labels.update((column.as_classes().codes or {}).values())
        unexplained = [column.name for label, column in rater.scores if is_unexplained(label, code_labels)]
        if unexplained and any(label in code_labels for label, _ in rater.scores):
            message = (
                f"The codes do not say which class {format_quoted(unexplained)} is for. Give every number "
                "its label."
            )
            log.problems.append(Problem(message, "codes"))
