"""Find the column of each of two tables that says which of their rows belong together.

The left table is the one so far, and the right table is being joined to it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from clineval.core.cases import Ints
from clineval.core.errors import Answer, InputError
from clineval.core.labels import fold_text, format_quoted, normalise_label
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, has_word, is_named
from clineval.inputs.recognition.identifiers import MIN_IDENTIFIERS, find_key_candidates
from clineval.inputs.tables.cell_values import BLANK, Labels
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.splitting import compile_pattern, make_column_template
from clineval.inputs.tables.table import NamedTable, Table

_Candidates = dict[str, Labels]  # the values of each column that could be a key, by its name

_MIN_OVERLAP = 0.5  # of two columns with different names
_PARTS_TRIED = 20  # identifiers that are looked for inside others
_MIN_PART_LENGTH = 4
_SMALL_NUMBER_OR_DATE = re.compile(r"\d{1,4}|[\d./-]{8,10}(?<=\D\d\d)")


class JoinKey(NamedTuple):
    """The column of each table on which two are joined. Either may be a template of several columns."""

    left: str
    right: str
    extract: dict[str, str] = {}  # noqa: RUF012 (makes one of the two from a longer identifier)

    @property
    def has_one_name(self) -> bool:
        """Whether both tables call the column the same."""
        return normalise_label(self.left) == normalise_label(self.right)


def match_identifiers(left: Labels, right: Labels) -> tuple[Ints, int]:
    """Return the index of each left identifier among the right ones, or BLANK.

    Also return how many match only without their leading zeros.
    """
    left_keys = [fold_text(text) for text in left.texts]
    unmatched = {fold_text(text): index for index, text in enumerate(right.texts)}
    matches = np.array([unmatched.pop(key, BLANK) for key in left_keys], dtype=np.int64)
    n_exact = np.count_nonzero(matches >= 0)
    # Excel turns 007 into 7. That is safe to undo only where neither file has both.
    left_counts = Counter(key.lstrip("0") for key in left_keys if key.isdigit())
    right_counts = Counter(text.lstrip("0") for text in right.texts if text.isdigit())
    by_number = {key.lstrip("0"): index for key, index in unmatched.items() if key.isdigit()}
    for index in np.flatnonzero(matches < 0):
        number = left_keys[index].lstrip("0")
        if left_counts[number] == right_counts[number] == 1:
            matches[index] = by_number.get(number, BLANK)
    return matches, int(np.count_nonzero(matches >= 0) - n_exact)


def find_join_key(table: Table, other: NamedTable, options: Options, log: Log) -> JoinKey:
    """Return the key that the options name, or else the only one that the values bear out; or ask."""
    if stated := _find_stated_key(table, other.table, options):
        return stated
    left = find_key_candidates(table)
    right = find_key_candidates(other.table)
    overlapping = _list_overlapping_keys(left, right)
    likely = [key for key in overlapping if _is_distinctive(key, right[key.right])]
    if not likely:
        likely = [*_find_embedded_keys(left, right), *_find_embedded_keys(right, left)]
    if likely and all(_is_consistent(key, likely[0], left, right) for key in likely[1:]):
        _record_key(likely[0], options, log)
        return likely[0]

    answers = [
        Answer("a key", {"extract": key.extract} if key.extract else {"join_on": {key.left: key.right}})
        for key in likely or overlapping
    ]
    if answers:
        raise ask(f"It is not clear on which column to join {other.file}.", "join_on", *answers)
    shared = [name for name in table.names if other.table.has(name)]
    raise InputError(
        f"To join {other.file}, both files need a column with the same identifiers, and none was found. "
        + (f"Both have {format_quoted(shared)}. " if shared else "")
        + "Name the two with --join-on COLUMN=COLUMN; extract takes one out of a longer identifier.",
        option="join_on",
    )


def _record_key(key: JoinKey, options: Options, log: Log) -> None:
    """Log the options that would state the key, beside those of earlier joins."""
    if key.extract:
        log.choose(options, extract=log.chosen.get("extract", options.extract) | key.extract)
    elif not key.has_one_name:
        log.choose(options, join_on=log.chosen.get("join_on", options.join_on) | {key.left: (key.right,)})


def make_join_options(left: Column, right: Column) -> dict[str, Any]:
    """Return the options that join on two columns. One may hold the other within a longer identifier."""
    left_values = {left.name: left.to_levels()}
    right_values = {right.name: right.to_levels()}
    if _measure_overlap(left_values[left.name], right_values[right.name]) == 0:
        keys = chain(
            _find_embedded_keys(left_values, right_values), _find_embedded_keys(right_values, left_values)
        )
        if key := next(keys, None):
            return {"extract": key.extract, "join_on": {key.left: [key.right]}}
    return {"join_on": {left.name: [right.name]}}


def _find_stated_key(left: Table, right: Table, options: Options) -> JoinKey | None:
    """Return the key that join_on states, or else the case or the patient if both tables have it."""
    pairs = [(name, partner) for name, partners in options.join_on.items() for partner in partners]
    pairs += [(partner, name) for name, partner in pairs if (partner, name) not in pairs]
    keys = [JoinKey(name, partner) for name, partner in pairs if left.has(name) and right.has(partner)]
    if len(keys) == 1 or (keys and _is_unique(right.column(keys[0].right))):
        return keys[0]
    if keys:  # together they are the key, as a patient and a side are
        return JoinKey(
            make_column_template([key.left for key in keys]),
            make_column_template([key.right for key in keys]),
        )

    if options.case and left.has(options.case) and right.has(options.case):
        return JoinKey(options.case, options.case)
    patient = options.patient or next(iter(left.find_conventional_names("patient")), None)
    # A file of slides may also name their patients, and is then not joined on those.
    if patient and left.has(patient) and right.has(patient) and _is_unique(right.column(patient)):
        return JoinKey(patient, patient)
    return None


def _is_unique(column: Column) -> bool:
    return bool(column.to_levels().count_cells().max(initial=0) == 1)


def _measure_overlap(left: Labels, right: Labels) -> float:
    """Return the share of the smaller set of identifiers that is in the other."""
    matches, _ = match_identifiers(left, right)
    return np.count_nonzero(matches >= 0) / max(1, min(len(left.texts), len(right.texts)))


def _list_overlapping_keys(left: _Candidates, right: _Candidates) -> list[JoinKey]:
    """Return the pairs of columns that share values, first those that tell most rows apart."""
    keys = []
    for left_name, right_name in product(left, right):
        if has_word(right_name, "truth", "call") or is_named(right_name, "label"):
            continue
        key = JoinKey(left_name, right_name)
        overlap = _measure_overlap(left[left_name], right[right_name])
        if overlap >= _MIN_OVERLAP or (overlap > 0 and key.has_one_name):
            keys.append(key)
    return sorted(keys, key=lambda key: (-len(right[key.right].texts), not key.has_one_name))


def _is_distinctive(key: JoinKey, right: Labels) -> bool:
    """Return whether a key's overlap is unlikely to be chance.

    Any two columns of small numbers or dates overlap, so those need one name, and that an identifier's.
    """
    if key.has_one_name and is_named(key.left, *IDENTIFIERS):
        return True
    has_many_values = len(right.texts) >= min(MIN_IDENTIFIERS, right.count_cells().sum())
    return has_many_values and not all(map(_SMALL_NUMBER_OR_DATE.fullmatch, right.texts))


def _is_consistent(key: JoinKey, best: JoinKey, left: _Candidates, right: _Candidates) -> bool:
    """Return whether a key never disagrees with the best, as the patient does not with the slide."""
    if key.extract and best.extract:
        return key.extract == best.extract or key.right == best.right
    if key.extract or best.extract:
        return False

    def match_rows(pair: JoinKey) -> Ints:
        matches, _ = match_identifiers(left[pair.left], right[pair.right])
        return left[pair.left].recode(matches)

    fine = match_rows(best)
    coarse = match_rows(key)
    coarse_of_fine = np.full(len(right[best.right].texts) + 1, BLANK)  # the last entry takes the blanks
    coarse_of_fine[right[best.right].codes] = right[key.right].codes
    has_both = (fine >= 0) & (coarse >= 0)
    return bool((coarse_of_fine[fine[has_both]] == coarse[has_both]).all())


def _find_embedded_keys(longer: _Candidates, shorter: _Candidates) -> Iterator[JoinKey]:
    """Yield the keys that stand within longer identifiers, as an accession does in the name of a slide."""
    for long_name, cells in longer.items():
        for field, parts in shorter.items():
            if field in longer:
                continue
            patterns = dict.fromkeys(_list_patterns_around(cells, parts, field))
            overlaps = {pattern: _measure_field_overlap(pattern, field, cells, parts) for pattern in patterns}
            if overlaps:
                pattern, overlap = max(overlaps.items(), key=lambda item: item[1])
                if overlap >= _MIN_OVERLAP:
                    yield JoinKey(field, field, {long_name: pattern})


def _measure_field_overlap(pattern: str, field: str, cells: Labels, parts: Labels) -> float:
    """Return the overlap of the parts with the field that a pattern takes from the cells.

    It is 0 unless the pattern fits every cell and cuts no number in two, or S22-10 would be joined to S22-1.
    """
    extractor = compile_pattern(pattern)
    first_group, last_group = extractor.fields[field]
    values = set()
    for cell in cells.texts:
        match = extractor.regex.fullmatch(cell)
        if match is None:
            return 0
        start, end = match.start(first_group), match.end(last_group)
        if cell[end : end + 1].isalnum():
            return 0
        values.add(cell[start:end])
    return _measure_overlap(Labels(sorted(values), cells.codes), parts)


def _list_patterns_around(cells: Labels, parts: Labels, field: str) -> Iterator[str]:
    """Yield the patterns for `extract` that take some of the parts out of the cells, the plainest first."""
    if re.search(r"[{}:]", field):
        return
    lines = "\n".join(cells.texts)
    placeholder = f"{{{field}}}"
    for part in parts.texts[:: max(1, len(parts.texts) // _PARTS_TRIED)]:
        if len(part) < _MIN_PART_LENGTH:
            continue
        # A cell with the part between marks or ends. The groups are the text before it and after it.
        match = re.search(rf"(?im)^(.*(?:[^\w\n]|_))??{re.escape(part)}((?:[^\w\n]|_).*)?$", lines)
        if match is None:
            continue
        before, after = match.groups("")
        start = ("{}" + before[-1]) * before.count(before[-1]) if before else ""
        mark = after[:1]
        if not mark:
            yield start + placeholder
        elif mark not in part:
            yield start + placeholder + mark + "{}"
        yield f"{start}{{{field}:{len(part)}}}"
        if mark:
            yield start + (placeholder + mark) * (part.count(mark) + 1) + "{}"
