"""A column of a table, which gives its cells as labels, identifiers or numbers, and locates bad ones."""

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

from clineval.core.cases import Flags, Floats, Ints
from clineval.core.errors import InputError, Problem
from clineval.core.labels import (
    MISSING,
    choose_spelling,
    clean_text,
    fold_text,
    format_count,
    format_list,
    format_quoted,
)
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import (
    BLANK,
    NO_VALUE,
    Labels,
    cast_to_floats,
    cell_to_text,
    is_failed_formula,
    is_spreadsheet_error,
    parse_number,
)
from clineval.results.doubts import Informs
from clineval.results.wording import (
    quote_column,
)

T = TypeVar("T")
NUMERIC_KINDS = "fiub"  # of a dtype: floats, integers and booleans
SAMPLE_SIZE = 200  # cells that are enough to tell what a column holds
_LABEL_OPTIONS = ("truth", "predicted", "models", "readers", "aided", "reads", "ranked")
_ARROW_TEXT = pa.large_string()
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[, '.]\d{3})+")


@dataclass(frozen=True, eq=False)
class Column:
    """The values of one column as they were read, with the row and the file that each came from.

    Selecting rows copies no value: it only sets `picks`. The cells of a column are the values in use.
    """

    name: str
    values: Any  # a NumPy or pandas array; never written to
    rows: Ints  # of each value, as the user's spreadsheet numbers them
    file: Any = ""  # named in messages, where there are several; for stacked files, one for each value
    picks: Ints | None = None  # indices of the values in use; negative where the file has no such row
    option: str | None = None  # the option that asked for the column
    codes: Mapping[str, str] | None = None  # what its numbers stand for, as in {"1": "Lung"}
    file_codes: Mapping[str, str] | None = None  # likewise, but only if the column proves to hold classes
    source: str = ""  # the role of its table, where several were joined
    joined_on: str = ""  # the key by which its table was joined
    of_read: tuple["Column", ...] = ()  # for a reader's calls: the other columns of the table that held them
    _cache: dict[str, Any] = field(default_factory=dict, repr=False)  # shared with the column's copies

    def __len__(self) -> int:
        return len(self.values if self.picks is None else self.picks)

    def _call_cached(self, method: Callable[[], T]) -> T:
        """Return the result of a method, which runs again only if the cells have changed."""
        state = (self.values, self.picks, self.codes)
        if method.__name__ in self._cache:
            cached_state, result = self._cache[method.__name__]
            if all(map(operator.is_, state, cached_state)):
                return result
        result = method()
        self._cache[method.__name__] = state, result
        return result

    # Copies

    def take(self, indices: Ints) -> Self:
        """Select, repeat or align rows without copying a value. A negative index is an absent row."""
        return take_rows([self], indices)[0]

    def sample(self, size: int) -> Self:
        """Return at most `size` rows from all over the column, the same ones for each column of a table."""
        return self if len(self) <= size else self.take(_sample_indices(len(self), size))

    def with_all_rows(self) -> Self:
        """Return the column with all the rows that were read."""
        return replace(self, picks=None)

    def with_name(self, name: str) -> Self:
        """Return the column under another name."""
        return replace(self, name=name)

    def as_classes(self) -> Self:
        """Return the column with its file's codes in force, unless it has codes of its own."""
        return replace(self, codes=self.codes or self.file_codes)

    def derive(self, name: str, values: Any) -> Self:
        """Return a new column for the same rows. `values` has one entry for each cell."""
        indices = np.arange(len(self)) if self.picks is None else self.picks
        file = self.file if isinstance(self.file, str) else self.file[indices]
        picks = None if self.present.all() else np.where(self.present, np.arange(len(self)), BLANK)
        return replace(
            self,
            name=name,
            values=values,
            rows=self.rows[indices],
            file=file,
            picks=picks,
            option=None,
            codes=None,
            of_read=(),
        )

    # The cells as they were read

    @property
    def present(self) -> Flags:
        """A mask of the cells for which the column's file has a row."""
        return np.ones(len(self), dtype=bool) if self.picks is None else self.picks >= 0

    @property
    def arrow_text(self) -> pa.ChunkedArray | None:
        """The values, if they are text in Arrow's memory, on which Arrow is far quicker than pandas."""
        if not isinstance(self.values, pd.arrays.ArrowExtensionArray):
            return None
        values = self.values.__arrow_array__()
        if values.type == _ARROW_TEXT:
            return values
        return values.cast(_ARROW_TEXT) if values.type == pa.string() else None

    @property
    def categories(self) -> list[str]:
        """The levels of an ordered pandas Categorical; otherwise none."""
        is_ordered = isinstance(self.values, pd.Categorical) and self.values.ordered
        return [cell_to_text(level) for level in self.values.categories] if is_ordered else []

    def get_cells(self) -> Any:
        """Return the values in use as they were read, with None for an absent row."""
        values = self._take_present_values()
        if self.picks is None or self.present.all():
            return values
        return self._fill_absent_rows(pd.Series(values).astype(object).to_numpy(), None)

    def _take_present_values(self) -> Any:
        return self.values if self.picks is None else self.values.take(self.picks[self.picks >= 0])

    def _take_present_text(self) -> pa.Array | None:
        chunks = self.arrow_text
        if chunks is None:
            return None
        text = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
        return text if self.picks is None else text.take(self.picks[self.picks >= 0])

    def _fill_absent_rows(self, present_values: Any, filler: float | None) -> Any:
        if len(present_values) == len(self):
            return present_values
        values = np.full(len(self), filler, dtype=present_values.dtype)
        values[self.present] = present_values
        return values

    # What the column holds, judged from a sample

    @property
    def holds_plain_values(self) -> bool:
        """Whether the cells are single values, and not lists or mappings."""
        has_objects = isinstance(self.values, np.ndarray) and self.values.dtype == object
        return not has_objects or self._call_cached(self._is_sample_hashable)

    @property
    def holds_numbers(self) -> bool:
        """Whether the cells are numbers, apart from a few slips."""
        has_numbers, _ = self._call_cached(self._inspect_numbers)
        return has_numbers

    @property
    def holds_fractions(self) -> bool:
        """Whether the cells are numbers, of which some are not whole."""
        _, has_fractions = self._call_cached(self._inspect_numbers)
        return has_fractions

    def _is_sample_hashable(self) -> bool:
        return all(map(pd.api.types.is_hashable, self.sample(SAMPLE_SIZE).get_cells()))

    def _inspect_numbers(self) -> tuple[bool, bool]:
        """Return whether a sample holds numbers, and whether any is a fraction."""
        numbers = self.sample(SAMPLE_SIZE).to_numbers_or_none()
        if numbers is None:
            return False, False
        return True, bool((numbers > np.floor(numbers)).any())

    # The cells as text

    def to_labels(self) -> Labels:
        """Return the cells as typed, or as their codes name them.

        Only empty cells are BLANK: whether NA is a label depends on the study.
        """
        texts, codes = self._factorize()
        if self.codes:
            texts = [self.codes.get(clean_text(text), text) for text in texts]
        labels = Labels(texts, codes)
        self._refuse_spreadsheet_errors(labels)
        if len(set(texts)) == len(texts) and all(map(str.strip, texts)):
            return labels
        return labels.relabel([text if text.strip() else BLANK for text in texts])

    def to_levels(self, log: Log | None = None) -> Labels:
        """Return the cells as identifiers or levels, which do not depend on the order of the rows.

        NA is BLANK. Spellings that differ only in case or spaces merge into the commonest, noted in `log`.
        """
        levels, merged_count = self._call_cached(self._merge_spellings)
        self._refuse_spreadsheet_errors(levels)
        if log is not None and merged_count:
            log.note(
                Informs.NOTE,
                f"In column {quote_column(self.name)}, {format_count(merged_count, 'spelling')} "
                "differed from another only in letter case or spaces, and merged with it.",
            )
        return Labels(*levels)

    def _factorize(self) -> Labels:
        """Return the cells as text, with no codes applied. Two values may have the same text."""
        text = self._take_present_text()
        if text is not None:
            encoded = text.dictionary_encode()
            indices = encoded.indices.fill_null(BLANK) if text.null_count else encoded.indices
            codes = indices.to_numpy().astype(np.int64)
            return Labels(encoded.dictionary.tolist(), self._fill_absent_rows(codes, BLANK))
        try:
            codes, uniques = pd.factorize(self._take_present_values())
        except (TypeError, pa.ArrowException):
            message = f'Column "{self.name}" must hold one plain value in each cell.'
            raise InputError(self.make_problem(message)) from None
        if uniques.dtype != "f4":  # as a Python float, a float32 would print with spurious digits
            uniques = uniques.tolist()
        texts = [cell_to_text(value) for value in uniques]
        return Labels(texts, self._fill_absent_rows(codes.astype(np.int64, copy=False), BLANK))

    def _merge_spellings(self) -> tuple[Labels, int]:
        """Return the sorted levels, and the number of spellings that merged with another."""
        labels = self.to_labels()
        spellings = [clean_text(text) for text in labels.texts]
        keys = [text.lower() if text.isascii() else fold_text(text) for text in spellings]
        spelling_of = dict(zip(keys, spellings, strict=True))
        if len(spelling_of) < len(keys):
            counts_by_key: defaultdict[str, Counter[str]] = defaultdict(Counter)
            for key, spelling, count in zip(keys, spellings, labels.count_cells().tolist(), strict=True):
                counts_by_key[key][spelling] += count
            spelling_of = {key: choose_spelling(counts) for key, counts in counts_by_key.items()}
        level_keys = sorted(key for key in spelling_of if key not in MISSING)
        code_of = {key: code for code, key in enumerate(level_keys)}
        codes = labels.recode([code_of.get(key, BLANK) for key in keys])
        merged_count = sum(key in code_of for key in keys) - len(code_of)
        return Labels([spelling_of[key] for key in level_keys], codes), merged_count

    def _refuse_spreadsheet_errors(self, labels: Labels) -> None:
        """Stop at a spreadsheet's error in a column in use. A label's failed lookup is asked about later."""
        if not self.option:
            return
        is_error = is_failed_formula if self.option in _LABEL_OPTIONS else is_spreadsheet_error
        errors = {text for text in labels.texts if text[:1] in "#E" and is_error(text)} - {"#N/A"}
        if not errors:
            return
        flagged = labels.mask_cells([text in errors for text in labels.texts])
        if failures := sorted(errors - {NO_VALUE}):
            message = (
                f"holds {format_quoted(failures)}, from a formula that failed. Mend the formula, or clear "
                "the cell."
            )
        else:
            message = "holds formulas with no stored value. Open the workbook in Excel, and save it again."
        raise InputError(self.make_problem(f"Column {self.locate(flagged)} {message}", flagged))

    # The cells as numbers

    def to_numbers(self) -> Floats:
        """Return the cells as numbers, NaN where missing. A comma is a decimal mark, and 7% is 0.07."""
        numbers = self._cast_to_numbers()
        if numbers is None:
            return self._parse_numbers(replace(self, codes=None).to_labels())
        return numbers

    def to_numbers_or_none(self) -> Floats | None:
        """Return the cells as numbers, or None if all are blank or over a tenth are something else.

        This is for judging what a column holds. Slips are NaN here, and are reported if the column is used.
        """
        numbers = self._cast_to_numbers()
        if numbers is None:
            try:
                labels = self._factorize()
            except InputError:
                return None
            values = [parse_number(text) for text in labels.texts]
            counts = labels.count_cells()
            if counts[[value is None for value in values]].sum() > counts.sum() / 10:
                return None
            numbers = np.array([*values, None], dtype=float)[labels.codes]
        return None if np.isnan(numbers).all() else numbers

    def to_amounts(self, whole: bool = False) -> Floats:
        """Return the cells as numbers that may run into thousands.

        1,250 could mean two things and is refused, unless the numbers must be `whole`.
        """
        if self.values.dtype.kind in NUMERIC_KINDS:
            return self.to_numbers()
        labels = self.to_labels()
        texts = [text.strip().replace("\u00a0", " ").replace("\u202f", " ") for text in labels.texts]
        if ambiguous := _find_ambiguous_amounts(texts, whole):
            message = (
                f'Column "{self.name}" holds {format_quoted(ambiguous, 3)}, '
                "where the mark could stand for thousands or "
                "for decimals. Write the numbers without a thousands separator, and with a decimal point."
            )
            raise InputError(self.make_problem(message, labels.mask_cells(pd.Index(texts).isin(ambiguous))))
        if whole:
            texts = [re.sub(r"\D", "", text) if _THOUSANDS.fullmatch(text) else text for text in texts]
        return self._parse_numbers(Labels(texts, labels.codes))

    def _cast_to_numbers(self) -> Floats | None:
        """Convert all cells in one step, or return None if any needs a closer look."""
        text = self._take_present_text()
        if text is None and self.values.dtype.kind in NUMERIC_KINDS:
            values = self._take_present_values()
            if not isinstance(values, np.ndarray):
                values = values.to_numpy(np.float64, na_value=np.nan)
            return self._fill_absent_rows(values.astype(np.float64), np.nan)
        try:
            if text is None:
                text = pa.array(self._take_present_values(), _ARROW_TEXT)
            if len(text) and parse_number(text[0].as_py() or "") is None:
                return None  # Arrow takes long to fail
            return self._fill_absent_rows(cast_to_floats(text), np.nan)
        except (pa.ArrowException, OverflowError):
            return None

    def _parse_numbers(self, labels: Labels) -> Floats:
        """Parse each distinct text, and stop at those that are no numbers."""
        values = [parse_number(text) for text in labels.texts]
        if None in values:
            strays = [text for text, value in zip(labels.texts, values, strict=True) if value is None]
            flagged = labels.mask_cells([value is None for value in values])
            is_score = self.option in ("probabilities", "models")
            remedy = "clear all the scores of that case" if is_score else "leave the cell blank"
            message = (
                f"Column {self.locate(flagged)} must hold numbers, got {format_quoted(strays, 3)}. "
                f"Write a number there, or {remedy}."
            )
            raise InputError(self.make_problem(message, flagged))
        return np.array([*values, np.nan])[labels.codes]

    # Messages

    def find_row_numbers(self, flagged: Flags) -> tuple[int, ...]:
        """Return the sorted row numbers of the flagged cells, as the user's spreadsheet shows them."""
        indices = np.flatnonzero(flagged) if self.picks is None else self.picks[flagged & self.present]
        return tuple(np.unique(self.rows[indices]).tolist())

    def make_problem(self, message: str, flagged: Flags | None = None) -> Problem:
        """Return a problem with the flagged cells, or with the column as a whole."""
        return Problem(
            message, self.option, self.name, () if flagged is None else self.find_row_numbers(flagged)
        )

    def locate(self, flagged: Flags) -> str:
        """Say where the flagged cells are, as in '"p_a" of fold_1.csv (rows 3, 7)'."""
        file = self.file
        elsewhere = ""
        if not isinstance(file, str):  # stacked files: give the rows of the first, and name the others
            file_of_cell = np.where(self.present, file if self.picks is None else file[self.picks], "")
            files = [name for name in dict.fromkeys(file_of_cell[flagged].tolist()) if name]
            file = files[0] if files else ""
            flagged = flagged & (file_of_cell == file)
            if len(files) > 1:
                elsewhere = f"; also in {format_list(files[1:], 3)}"
        rows = self.find_row_numbers(flagged)
        of_file = f" of {file}" if file else ""
        noun = "row" if len(rows) == 1 else "rows"
        return f'"{self.name}"{of_file} ({noun} {format_list(rows)}{elsewhere})'


@lru_cache(maxsize=8)
def _sample_indices(length: int, size: int) -> Ints:
    return np.sort(np.random.default_rng(0).choice(length, size, replace=False))


def _find_ambiguous_amounts(texts: list[str], whole: bool) -> list[str]:
    """Return the texts whose comma or point could mark either thousands or decimals."""
    if whole:
        return [text for text in texts if re.fullmatch(r"[1-9]\d{0,2}[.,]000", text)]
    with_comma = [text for text in texts if "," in text]
    return with_comma if all(_THOUSANDS.fullmatch(text) for text in with_comma) else []


def take_rows(columns: Iterable[Column], indices: Ints) -> list[Any]:
    """Take the same rows of several columns. Those that shared their `picks` still do, to save memory."""
    new_picks = {id(None): indices}  # by the identity of the old ones
    taken = []
    for column in columns:
        if column.picks is not None and id(column.picks) not in new_picks:
            new_picks[id(column.picks)] = np.where(indices < 0, BLANK, column.picks[indices])
        of_read = tuple(take_rows(column.of_read, indices)) if column.of_read else ()
        taken.append(replace(column, picks=new_picks[id(column.picks)], of_read=of_read))
    return taken


def make_problem_for_cells(message: str, cells: Iterable[tuple[Column, Flags]]) -> Problem:
    """Return one problem for the flagged cells of several columns. It names the column if there is one."""
    problems = [column.make_problem(message, flagged) for column, flagged in cells if flagged.any()]
    options = {problem.option for problem in problems}
    names = {problem.column for problem in problems}
    return Problem(
        message,
        options.pop() if len(options) == 1 else None,
        names.pop() if len(names) == 1 else None,
        tuple(sorted({row for problem in problems for row in problem.rows})),
    )


def find_repeated_identifiers(column: Column, identifiers: Labels, sequel: str) -> Problem | None:
    """Return a problem if any identifier occurs more than once. Its message ends with `sequel`."""
    is_repeated = identifiers.count_cells() > 1
    if not is_repeated.any():
        return None
    texts = [identifiers.texts[code] for code in np.flatnonzero(is_repeated)]
    flagged = identifiers.mask_cells(is_repeated)
    return column.make_problem(
        f"Column {column.locate(flagged)} repeats {format_quoted(texts, 3)}{sequel}", flagged
    )


def pick_row_per_group(column: Column, group_of: Ints) -> tuple[Ints, Flags]:
    """Return a row of each group that holds its value, and a mask of the rows of groups that disagree.

    `group_of` numbers each row's group. Blanks disagree with nothing, and an all-blank group gets its first
    row.
    """
    codes = column.to_levels().codes
    filled = np.flatnonzero(codes >= 0)
    row_of_group = np.zeros(group_of.max() + 1, dtype=np.int64)
    row_of_group[group_of[::-1]] = np.arange(len(group_of))[::-1]  # the last assignment wins
    groups = group_of[filled]
    row_of_group[groups] = filled
    differs = codes[filled] != codes[row_of_group][groups]
    return row_of_group, np.isin(group_of, groups[differs])
