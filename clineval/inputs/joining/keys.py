"""Which column of each of two tables says that their rows belong together."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from clineval.errors import Answer, InputError
from clineval.inputs.cases import Ints
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, has_word, is_named
from clineval.inputs.questions import question
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.extract import compiled, template_of
from clineval.inputs.tables.label_codes import BLANK, Labels
from clineval.inputs.tables.table import Named, Table
from clineval.labels import fold, label_key, quoted
from clineval.options import Options

_MANY = 10  # fewer different values may be kinds of thing, and no identifiers
_TRIED = 20  # identifiers that are looked for inside others


class Key(NamedTuple):
    ours: str
    theirs: str
    extract: dict[str, str] = {}  # noqa: RUF012 (makes one of the two from a longer identifier)


def matched(ours: Labels, theirs: Labels) -> tuple[Ints, int]:
    """For each of our identifiers the place of theirs, and how many match only without leading zeros."""
    our_keys = [fold(text) for text in ours.texts]
    unmatched = {fold(text): place for place, text in enumerate(theirs.texts)}
    match = np.array([unmatched.pop(key, BLANK) for key in our_keys], dtype=np.int64)
    # Excel turns 007 into 7. That is safe to undo only where neither file has both.
    ours_bare = Counter(key.lstrip("0") for key in our_keys if key.isdigit())
    theirs_bare = Counter(text.lstrip("0") for text in theirs.texts if text.isdigit())
    by_number = {key.lstrip("0"): place for key, place in unmatched.items() if key.isdigit()}
    exact = np.count_nonzero(match >= 0)
    for place in np.flatnonzero(match < 0):
        bare = our_keys[place].lstrip("0")
        if ours_bare[bare] == theirs_bare[bare] == 1:
            match[place] = by_number.get(bare, BLANK)
    return match, int(np.count_nonzero(match >= 0) - exact)


def key_of(table: Table, other: Named, options: Options, log: Log) -> Key:
    """The key that the options name, or else the only one that the values bear out."""
    if stated := next(_stated(table, other.table, options), None):
        return stated
    ours, theirs = identifiers(table), identifiers(other.table)
    found = _by_values(ours, theirs)
    sure = [key for key in found if _is_telling(key, ours, theirs)]
    sure = sure or [*_inside(ours, theirs), *_inside(theirs, ours)]
    if sure and all(_links_alike(key, sure[0], ours, theirs) for key in sure[1:]):
        key = sure[0]
        if key.extract:
            log.choose(options, extract=log.chosen.get("extract", options.extract) | key.extract)
        elif label_key(key.ours) != label_key(key.theirs):
            pairs = log.chosen.get("join_on", options.join_on)
            log.choose(options, join_on=pairs | {key.ours: (key.theirs,)})
        return key
    answers = [
        Answer("a key", {"extract": key.extract} if key.extract else {"join_on": {key.ours: key.theirs}})
        for key in sure or found
    ]
    if answers:
        raise question(f"It is not clear on which column to join {other.file}.", "join_on", *answers)
    shared = [name for name in table.names if other.table.has(name)]
    raise InputError(
        f"To join {other.file}, both files need a column with the same identifiers, and none was found. "
        + (f"Both have {quoted(shared)}. " if shared else "")
        + "Name the two with --join-on COLUMN=COLUMN; extract takes one out of a longer identifier.",
        option="join_on",
    )


def options_for_pair(ours: Column, theirs: Column) -> dict[str, Any]:
    """To join on two columns that a user pointed at. One may hold the other within a longer identifier."""
    one, other = {ours.name: ours.distinct()}, {theirs.name: theirs.distinct()}
    if not _overlap(one[ours.name], other[theirs.name]) and (
        key := next(chain(_inside(one, other), _inside(other, one)), None)
    ):
        return {"extract": key.extract, "join_on": {key.ours: [key.theirs]}}
    return {"join_on": {ours.name: [theirs.name]}}


def _stated(ours: Table, theirs: Table, options: Options) -> Iterator[Key]:
    pairs = [(one, other) for one, others in options.join_on.items() for other in others]
    same = [options.case, options.patient or next(iter(ours.conventional("patient")), None)]
    turned = [pair[::-1] for pair in pairs if pair[::-1] not in pairs]
    fitting = [pair for pair in (*pairs, *turned) if ours.has(pair[0]) and theirs.has(pair[1])]
    if len(fitting) == 1 or (fitting and _is_unique(theirs.column(fitting[0][1]))):
        yield Key(*fitting[0])
    elif fitting:  # together they are the key, as a patient and a side are
        yield Key(template_of([one for one, _ in fitting]), template_of([other for _, other in fitting]))
    for name in filter(None, same):
        # A file of slides may also name their patients, and is then not joined on those.
        if ours.has(name) and theirs.has(name) and (name == options.case or _is_unique(theirs.column(name))):
            yield Key(name, name)


def _is_unique(column: Column) -> bool:
    return bool(column.distinct().counts().max(initial=0) == 1)


def identifiers(table: Table) -> dict[str, Labels]:
    """The columns that could be a key: by their names, or by many values that are no measurements."""
    from clineval.inputs.recognition.profile import searched_names  # recognition imports this module

    found, searched = {}, set(searched_names(table))
    for column in (each for each in table.columns if each.name in searched):
        is_row_number = column.name.startswith("(column") and column.holds_numbers
        if not is_row_number and column.holds_plain_values and not column.holds_fractions:
            labels = column.distinct()
            if is_named(column.name, *IDENTIFIERS) or len(labels.texts) >= max(2, min(_MANY, len(table) / 2)):
                found[column.name] = labels
    return found


def _overlap(ours: Labels, theirs: Labels) -> float:
    return np.count_nonzero(matched(ours, theirs)[0] >= 0) / max(1, min(len(ours.texts), len(theirs.texts)))


def _by_values(ours: dict[str, Labels], theirs: dict[str, Labels]) -> list[Key]:
    """Those that tell most rows apart come first."""
    keys = [
        Key(one, other)
        for one in ours
        for other in theirs
        if _overlap(ours[one], theirs[other]) >= (1e-9 if label_key(one) == label_key(other) else 0.5)
        and not (has_word(other, "truth", "call") or is_named(other, "label"))
    ]
    keys.sort(key=lambda key: (-len(theirs[key.theirs].texts), label_key(key.ours) != label_key(key.theirs)))
    return keys


def _is_telling(key: Key, ours: dict[str, Labels], theirs: dict[str, Labels]) -> bool:
    """Any two columns of small numbers overlap, so those need one name, and that an identifier's."""
    if label_key(key.ours) == label_key(key.theirs) and is_named(key.ours, *IDENTIFIERS):
        return True
    texts = theirs[key.theirs].texts
    is_fine = len(texts) >= min(_MANY, theirs[key.theirs].counts().sum())
    return is_fine and not all(re.fullmatch(r"\d{1,4}|[\d./-]{8,10}(?<=\D\d\d)", text) for text in texts)


def _links_alike(key: Key, best: Key, ours: dict[str, Labels], theirs: dict[str, Labels]) -> bool:
    """A coarser key, such as the patient beside the slide, is no rival if the two never disagree."""
    if key.extract or best.extract:
        return key.extract == best.extract or bool(key.extract and best.extract and key.theirs == best.theirs)
    fine, coarse = (
        ours[each.ours].recode(matched(ours[each.ours], theirs[each.theirs])[0]) for each in (best, key)
    )
    implied = np.full(len(theirs[best.theirs].texts) + 1, BLANK)
    implied[theirs[best.theirs].codes] = theirs[key.theirs].codes
    both = (fine >= 0) & (coarse >= 0)
    return bool((implied[fine[both]] == coarse[both]).all())


def _inside(longer: dict[str, Labels], shorter: dict[str, Labels]) -> Iterator[Key]:
    """An accession within the name of a slide, or a slide's name within the path of its file."""
    for one, cells in longer.items():
        for other, parts in shorter.items():
            if other not in longer:
                patterns = dict.fromkeys(_patterns_around(cells, parts, other))
                fits = {text: _overlap_of_field(text, other, cells, parts) for text in patterns}
                if max(fits.values(), default=0) >= 0.5:
                    yield Key(other, other, {one: max(fits, key=fits.__getitem__)})


def _overlap_of_field(text: str, field: str, cells: Labels, parts: Labels) -> float:
    """A pattern must fit every cell and cut no number in two, or S22-10 would be joined to S22-1."""
    pattern, taken = compiled(text), set()
    for cell in cells.texts:
        found, (first, last) = pattern.regex.fullmatch(cell), pattern.fields[field]
        if found is None or cell[found.end(last) :][:1].isalnum():
            return 0
        taken.add(cell[found.start(first) : found.end(last)])
    return _overlap(Labels(sorted(taken), cells.codes), parts)


def _patterns_around(cells: Labels, parts: Labels, field: str) -> Iterator[str]:
    """Those that fit some of the parts, the plainest first."""
    if re.search(r"[{}:]", field):
        return
    lines = "\n".join(cells.texts)
    for part in (each for each in parts.texts[:: max(1, len(parts.texts) // _TRIED)] if len(each) > 3):
        if found := re.search(rf"(?im)^(.*(?:[^\w\n]|_))??{re.escape(part)}((?:[^\w\n]|_).*)?$", lines):
            before, mark = found[1] or "", (found[2] or "")[:1]
            start = ("{}" + before[-1]) * before.count(before[-1]) if before else ""
            if not mark:
                yield f"{start}{{{field}}}"
            elif mark not in part:
                yield f"{start}{{{field}}}{mark}{{}}"
            yield f"{start}{{{field}:{len(part)}}}"
            if mark:
                yield start + f"{{{field}}}{mark}" * (part.count(mark) + 1) + "{}"
