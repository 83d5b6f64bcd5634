"""One column as it was read, which can be had as labels, identifiers or numbers."""

import operator
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from clineval.errors import InputError, Problem
from clineval.inputs.cases import Flags, Floats, Ints
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import (
    cast_to_floats,
    cell_text,
    is_a_failed_formula,
    is_an_error,
    parse_number,
)
from clineval.inputs.tables.label_codes import BLANK, Labels
from clineval.labels import MISSING, counted, fold, listed, quoted, tidy, usual_spelling
from clineval.results.doubts import Informs
from clineval.results.quotes import quotes

Result = TypeVar("Result")
_OF_LABELS = ("truth", "predicted", "models", "readers", "aided", "reads", "ranked")
_TEXT = pa.large_string()
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[, '.]\d{3})+")


@lru_cache(maxsize=8)
def _some_places(size: int, most: int) -> Ints:
    return np.sort(np.random.default_rng(0).choice(size, most, replace=False))


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: Any  # a NumPy or pandas array; never written to
    rows: Ints  # of each value, as the user's spreadsheet numbers them
    file: Any = ""  # named in messages, where there are several; of a stack, an array with each value's
    picks: Ints | None = None  # the values in use, by place; negative where the file has no such row
    option: str | None = None  # that asked for it
    codes: Mapping[str, str] | None = None  # what its numbers stand for, as in {"1": "Lung"}
    file_codes: Mapping[str, str] | None = None  # likewise, but only if the column proves to hold classes
    source: str = ""  # the role of its table, where several were joined
    joined_on: str = ""  # the key by which its table was joined
    of_read: tuple["Column", ...] = ()  # of a reader's calls: the other columns of the table that held them
    # Its copies share what was last worked out from its cells. See `_remember`.
    _memo: dict[str, Any] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.values if self.picks is None else self.picks)

    def _remember(self, work: Callable[[], Result]) -> Result:
        """Return the result of a method, which runs again only if the cells have changed."""
        content = (self.values, self.picks, self.codes)
        known = self._memo.get(work.__name__)
        if known is None or not all(map(operator.is_, content, known[0])):
            known = self._memo[work.__name__] = content, work()
        return known[1]

    def take(self, places: Ints) -> Self:
        """Select, repeat or align rows without copying a value. A negative place is an absent row."""
        return take_rows([self], places)[0]

    def unfiltered(self) -> Self:
        return replace(self, picks=None)

    def renamed(self, name: str) -> Self:
        return replace(self, name=name)

    def as_classes(self) -> Self:
        return replace(self, codes=self.codes or self.file_codes)

    def cells(self) -> Any:
        """The values in use, as they were read."""
        if self.picks is None or self.present.all():
            return self._held()
        return self._spread(pd.Series(self._held()).astype(object).to_numpy(), None)

    def derived(self, name: str, values: Any) -> Self:
        """A column of the same rows with other values, one for each row in use."""
        places = np.arange(len(self)) if self.picks is None else self.picks
        file = self.file if isinstance(self.file, str) else self.file[places]
        picks = None if self.present.all() else np.where(self.present, np.arange(len(self)), BLANK)
        return replace(
            self,
            name=name,
            values=values,
            rows=self.rows[places],
            file=file,
            picks=picks,
            option=None,
            codes=None,
            of_read=(),
        )

    def some(self, most: int) -> Self:
        """Rows from all over it, which are the same for each column of a table."""
        return self if len(self) <= most else self.take(_some_places(len(self), most))

    @property
    def arrow_text(self) -> pa.ChunkedArray | None:
        """Its values, if they are text in Arrow's memory, on which Arrow is far quicker than pandas."""
        if not isinstance(self.values, pd.arrays.ArrowExtensionArray):
            return None
        cells = self.values.__arrow_array__()
        if cells.type == _TEXT:
            return cells
        return cells.cast(_TEXT) if cells.type == pa.string() else None

    @property
    def holds_plain_values(self) -> bool:
        has_objects = isinstance(self.values, np.ndarray) and self.values.dtype == object
        return not has_objects or self._remember(self._are_hashable)

    def _are_hashable(self) -> bool:
        return all(map(pd.api.types.is_hashable, self.some(200).cells()))

    @property
    def holds_numbers(self) -> bool:
        return self._remember(self._judge_numbers)[0]

    @property
    def holds_fractions(self) -> bool:
        return self._remember(self._judge_numbers)[1]

    def _judge_numbers(self) -> tuple[bool, bool]:
        """Tell from a sample whether it holds numbers, and whether any is a fraction."""
        numbers = self.some(200).numbers_or_none()
        return numbers is not None, numbers is not None and bool((numbers > np.floor(numbers)).any())

    def numbers_or_none(self) -> Floats | None:
        """To judge what it holds. A few slips are blanks here, and are reported if the column is used."""
        numbers = self._cast_to_numbers()
        if numbers is None:
            try:
                found = self._as_typed()
            except InputError:
                return None
            values = [parse_number(text) for text in found.texts]
            counts = found.counts()
            if counts[[value is None for value in values]].sum() > counts.sum() / 10:
                return None
            numbers = np.array([*values, None], dtype=float)[found.codes]
        return None if np.isnan(numbers).all() else numbers

    @property
    def present(self) -> Flags:
        return np.ones(len(self), dtype=bool) if self.picks is None else self.picks >= 0

    @property
    def categories(self) -> list[str]:
        """The levels of an ordered pandas Categorical; otherwise none."""
        ordered = isinstance(self.values, pd.Categorical) and self.values.ordered
        return [cell_text(level) for level in self.values.categories] if ordered else []

    def rows_of(self, flagged: Flags) -> tuple[int, ...]:
        places = np.flatnonzero(flagged) if self.picks is None else self.picks[flagged & self.present]
        return tuple(np.unique(self.rows[places]).tolist())

    def problem(self, message: str, flagged: Flags | None = None) -> Problem:
        """A problem with the flagged cells, or with the column as a whole."""
        return Problem(message, self.option, self.name, () if flagged is None else self.rows_of(flagged))

    def locate(self, flagged: Flags) -> str:
        """Where the flagged cells are, for a message: 'column "p_a" (rows 3, 7)'."""
        file, others = self.file, ""
        if not isinstance(file, str):
            files = np.where(self.present, file if self.picks is None else file[self.picks], "")
            file, *rest = [name for name in dict.fromkeys(files[flagged].tolist()) if name] or [""]
            flagged, others = flagged & (files == file), f"; also in {listed(rest, 3)}" if rest else ""
        rows = self.rows_of(flagged)
        of_file = f" of {file}" if file else ""
        return f'"{self.name}"{of_file} ({"row" if len(rows) == 1 else "rows"} {listed(rows)}{others})'

    def _as_typed(self) -> Labels:
        """Return the cells as text, with no codes applied. Two values may have the same text."""
        if (text := self._held_text()) is not None:
            encoded = text.dictionary_encode()
            codes = encoded.indices.fill_null(BLANK) if text.null_count else encoded.indices
            return Labels(encoded.dictionary.tolist(), self._spread(codes.to_numpy().astype(np.int64), BLANK))
        try:
            codes, distinct = pd.factorize(self._held())
        except (TypeError, pa.ArrowException):
            message = f'Column "{self.name}" must hold one plain value in each cell.'
            raise InputError(self.problem(message)) from None
        texts = [cell_text(value) for value in (distinct if distinct.dtype == "f4" else distinct.tolist())]
        return Labels(texts, self._spread(codes.astype(np.int64, copy=False), BLANK))

    def labels(self) -> Labels:
        """The cells as typed. Only empty ones are BLANK: whether NA is a label depends on the study."""
        texts, codes = self._as_typed()
        if self.codes:
            texts = [self.codes.get(tidy(text), text) for text in texts]
        found = Labels(texts, codes)
        self._refuse_errors(found)
        if len(set(texts)) == len(texts) and all(map(str.strip, texts)):
            return found
        return found.relabel([text if text.strip() else BLANK for text in texts])

    def _refuse_errors(self, found: Labels) -> None:
        """Stop at a spreadsheet's error in a column in use. A label's failed lookup is asked about later."""
        if not self.option:
            return
        is_wrong = is_a_failed_formula if self.option in _OF_LABELS else is_an_error
        wrong = {text for text in found.texts if text[:1] in "#E" and is_wrong(text) and text != "#N/A"}
        if not wrong:
            return
        flagged = found.among([text in wrong for text in found.texts])
        errors = sorted(wrong - {"#NO VALUE!"})
        message = (
            f"holds {quoted(errors)}, from a formula that failed. Mend the formula, or clear the cell."
            if errors
            else "holds formulas with no stored value. Open the workbook in Excel, and save it again."
        )
        raise InputError(self.problem(f"Column {self.locate(flagged)} {message}", flagged))

    def distinct(self, log: Log | None = None) -> Labels:
        """Identifiers or levels: NA is BLANK, and each has its commonest spelling, in any order of rows."""
        found, merged = self._remember(self._distinct)
        self._refuse_errors(found)
        if log is not None and merged:
            log.note(
                Informs.NOTE,
                f"In column {quotes('column', [self.name])}, {counted(merged, 'spelling')} differed from "
                "another only in letter case or spaces, and merged with it.",
            )
        return Labels(*found)

    def _distinct(self) -> tuple[Labels, int]:
        """With the number of spellings that merged with another."""
        found = self.labels()
        shown = [tidy(text) for text in found.texts]
        keys = [text.lower() if text.isascii() else fold(text) for text in shown]
        spelling = dict(sorted(zip(keys, shown, strict=True), reverse=True))
        if len(spelling) < len(keys):
            cells: defaultdict[str, Counter[str]] = defaultdict(Counter)
            for key, text, count in zip(keys, shown, found.counts().tolist(), strict=True):
                cells[key][text] += count
            spelling |= {key: usual_spelling(counts) for key, counts in cells.items()}
        places = {
            key: place for place, key in enumerate(key for key in reversed(spelling) if key not in MISSING)
        }
        codes = found.recode([places.get(key, BLANK) for key in keys])
        merged = sum(key in places for key in keys) - len(places)
        return Labels([spelling[key] for key in places], codes), merged

    def numbers(self) -> Floats:
        """The cells as numbers, NaN where missing. A comma is a decimal mark, and 7% is 0.07."""
        numbers = self._cast_to_numbers()
        return self._parsed(replace(self, codes=None).labels()) if numbers is None else numbers

    def _cast_to_numbers(self) -> Floats | None:
        """Convert all cells in one step, or return None if any needs a closer look."""
        text = self._held_text()
        if text is None and self.values.dtype.kind in "fiub":
            held = self._held()
            plain = held if isinstance(held, np.ndarray) else held.to_numpy(np.float64, na_value=np.nan)
            return self._spread(plain.astype(np.float64), np.nan)
        try:
            text = pa.array(self._held(), _TEXT) if text is None else text
            if len(text) and parse_number(text[0].as_py() or "") is None:
                return None  # Arrow takes long to fail
            return self._spread(cast_to_floats(text), np.nan)
        except (pa.ArrowException, OverflowError):
            return None

    def amounts(self, whole: bool = False) -> Floats:
        """Numbers that may run into thousands, so that 1,250 can mean two things unless they are whole."""
        if self.values.dtype.kind in "fiub":
            return self.numbers()
        found = self.labels()
        texts = [text.strip().replace("\u00a0", " ").replace("\u202f", " ") for text in found.texts]
        marked = [text for text in texts if "," in text]
        if whole:
            unsure = [text for text in texts if re.fullmatch(r"[1-9]\d{0,2}[.,]000", text)]
        else:
            unsure = marked if all(_THOUSANDS.fullmatch(text) for text in marked) else []
        if unsure:
            message = (
                f'Column "{self.name}" holds {quoted(unsure, 3)}, '
                "where the mark could stand for thousands or "
                "for decimals. Write the numbers without a thousands separator, and with a decimal point."
            )
            raise InputError(self.problem(message, found.among(pd.Index(texts).isin(unsure))))
        if whole:
            texts = [re.sub(r"\D", "", text) if _THOUSANDS.fullmatch(text) else text for text in texts]
        return self._parsed(Labels(texts, found.codes))

    def _parsed(self, found: Labels) -> Floats:
        values = [parse_number(text) for text in found.texts]
        if None in values:
            strays = [text for text, value in zip(found.texts, values, strict=True) if value is None]
            flagged = found.among([value is None for value in values])
            is_a_score = self.option in ("probabilities", "models")
            or_else = "clear all the scores of that case" if is_a_score else "leave the cell blank"
            message = (
                f"Column {self.locate(flagged)} must hold numbers, got {quoted(strays, 3)}. "
                f"Write a number there, or {or_else}."
            )
            raise InputError(self.problem(message, flagged))
        return np.array([*values, np.nan])[found.codes]

    def _held(self) -> Any:
        return self.values if self.picks is None else self.values.take(self.picks[self.picks >= 0])

    def _held_text(self) -> pa.Array | None:
        if (text := self.arrow_text) is None:
            return None
        whole = text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
        return whole if self.picks is None else whole.take(self.picks[self.picks >= 0])

    def _spread(self, held: Any, absent: float | None) -> Any:
        if len(held) == len(self):
            return held
        spread = np.full(len(self), absent, dtype=held.dtype)
        spread[self.present] = held
        return spread


def take_rows(columns: Iterable[Column], places: Ints) -> list[Any]:
    """Take the same rows of several columns. Those that shared their `picks` still do, to save memory."""
    picks = {id(None): places}
    taken = []
    for column in columns:
        if column.picks is not None and id(column.picks) not in picks:
            picks[id(column.picks)] = np.where(places < 0, BLANK, column.picks[places])
        of_read = tuple(take_rows(column.of_read, places)) if column.of_read else ()
        taken.append(replace(column, picks=picks[id(column.picks)], of_read=of_read))
    return taken


def problem_in(message: str, cells: Iterable[tuple[Column, Flags]]) -> Problem:
    """A problem with the flagged cells of some columns. It names the column only if there is but one."""
    parts = [column.problem(message, flagged) for column, flagged in cells if flagged.any()]
    options, names = {part.option for part in parts}, {part.column for part in parts}
    return Problem(
        message,
        options.pop() if len(options) == 1 else None,
        names.pop() if len(names) == 1 else None,
        tuple(sorted({row for part in parts for row in part.rows})),
    )


def repeated(column: Column, found: Labels, sequel: str) -> Problem | None:
    """The identifiers that occur more than once, if any, in a message that ends with `sequel`."""
    several = found.counts() > 1
    if not several.any():
        return None
    texts = [found.texts[place] for place in np.flatnonzero(several)]
    flagged = found.among(several)
    return column.problem(f"Column {column.locate(flagged)} repeats {quoted(texts, 3)}{sequel}", flagged)


def one_for_each(column: Column, group_of: Ints) -> tuple[Ints, Flags]:
    """A row of each group that holds its value, and the rows of groups that disagree, blanks apart."""
    codes = column.distinct().codes
    filled = np.flatnonzero(codes >= 0)
    rows = np.zeros(group_of.max() + 1, dtype=np.int64)
    rows[group_of[::-1]] = np.arange(len(group_of))[::-1]
    rows[group_of[filled]] = filled
    return rows, np.isin(group_of, group_of[filled][codes[filled] != codes[rows][group_of[filled]]])
