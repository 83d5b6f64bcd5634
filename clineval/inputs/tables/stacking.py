"""Stack several files of one layout into one table, so that none is lost and none is pooled by mistake.

What differs between their paths, such as the fold, becomes a column. These columns are the files' fields.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from clineval.core.cases import Ints
from clineval.core.errors import Answer, InputError
from clineval.core.labels import (
    format_count,
    format_list,
    format_quoted,
    natural_sort_key,
    normalise_label,
    strip_common_ends,
)
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.study import FIRST_TABLE
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.files import (
    find_tool_by_name,
    is_table_file,
    is_unsupported_file,
    list_folder,
)
from clineval.inputs.tables.table import NamedTable, Table, is_generated_name, unwrap_series
from clineval.results.doubts import Informs

FileFields = Sequence[Mapping[str, str]]  # for each file, the value of each field
ColumnsByKey = Mapping[str, Column]  # a table's columns by the `normalise_label` of their names

SOURCE_FILE = "source_file"  # the field for whatever else differs between the files' paths
_EPOCH = "epoch"
_NUMBERED_FIELDS = {
    "fold": re.compile(r"(?<![a-z])(?:k?fold|split|patient-preds)[-_= ]?(\d+)", re.IGNORECASE),
    "run": re.compile(r"(?<![a-z])(?:seed|run|rep|repeat|trial)[-_= ]?(\d+)", re.IGNORECASE),
    _EPOCH: re.compile(r"(?<![a-z])epoch[-_= ]?(\d+)", re.IGNORECASE),
}
_NO_NEW_CASE = "as holding no prediction for another case"
_UNREADABLE = "as not being readable as a table"


# Stacking


def stack_tables(parts: Sequence[NamedTable], fields: FileFields, log: Log) -> Table:
    """Return the rows of all the tables as one, with a column for each field."""
    tables = [_add_fields(part.table, values) for part, values in zip(parts, fields, strict=True)]
    if len(tables) == 1:
        return tables[0]
    layouts = [{normalise_label(name): table.column(name) for name in table.names} for table in tables]
    _check_same_columns(parts, layouts, log)
    lengths = [len(table) for table in tables]
    rows = np.concatenate([table.rows for table in tables])
    files = np.repeat(np.array([part.file for part in parts], dtype=object), lengths)
    keys = dict.fromkeys(key for layout in layouts for key in layout)
    columns = [_stack_column([layout.get(key) for layout in layouts], lengths, rows, files) for key in keys]
    log.note(Informs.NOTE, f"The rows of {len(tables):,} tables were stacked.")
    return Table(tuple(columns), rows)


def _add_fields(table: Table, fields: Mapping[str, str]) -> Table:
    """Add a constant column for each field. One with the name of a column must agree with that."""
    columns = (
        Column(name, np.full(len(table), value, dtype=object), table.rows) for name, value in fields.items()
    )
    return table.with_columns(*columns)


def _stack_column(parts: list[Column | None], lengths: list[int], rows: Ints, files: Any) -> Column:
    """Return one column from its part in each table. A part is None where a table lacks the column."""
    present = [part for part in parts if part is not None]
    first = present[0]
    has_same_codes = all(part.codes == first.codes for part in present)
    arrays = []
    for part, length in zip(parts, lengths, strict=True):
        if part is None:
            arrays.append(np.full(length, None))
        elif has_same_codes:
            arrays.append(part.get_cells())
        else:
            arrays.append(np.array(part.to_labels().decode(), dtype=object))
    file_codes = [part.file_codes for part in present if part.file_codes]
    # Labels can be written out file by file, but scores would be taken for another class's.
    if any(codes != file_codes[0] for codes in file_codes) or (not has_same_codes and first.holds_fractions):
        raise InputError("Files that are stacked must list the same classes, in the same order.")
    return Column(
        first.name,
        _concatenate(arrays),
        rows,
        files,
        codes=first.codes if has_same_codes else None,
        file_codes=file_codes[0] if file_codes else None,
    )


def _concatenate(arrays: list[Any]) -> Any:
    """Join arrays end to end. Those of one type need no pandas, which is slow for thousands of columns."""
    if all(array.dtype == arrays[0].dtype for array in arrays):
        if isinstance(arrays[0], np.ndarray):
            return np.concatenate(arrays)
        if isinstance(arrays[0], pd.arrays.ArrowExtensionArray):
            chunks = [chunk for array in arrays for chunk in array.__arrow_array__().chunks]
            return pd.arrays.ArrowExtensionArray(pa.concat_arrays(chunks))
    return unwrap_series(pd.concat(map(pd.Series, arrays), ignore_index=True))


def _check_same_columns(parts: Sequence[NamedTable], layouts: Sequence[ColumnsByKey], log: Log) -> None:
    """Allow models to score different classes. Any other difference is a stray file or a slip."""
    shared = set(layouts[0]).intersection(*layouts)
    unshared = {key for layout in layouts for key in layout.keys() - shared if not is_generated_name(key)}
    for part, layout in zip(parts, layouts, strict=True):
        extra = [column for key, column in layout.items() if key in unshared]
        is_mostly_shared = 2 * len(shared) > len(layout)
        if not extra or (is_mostly_shared and all(column.holds_fractions for column in extra)):
            continue
        key = normalise_label(extra[0].name)
        lacking = next(other for other, columns in zip(parts, layouts, strict=True) if key not in columns)
        raise ask(
            f"Tables that are stacked must have the same columns, but {part.file} has "
            f"{format_quoted(column.name for column in extra)}, and {lacking.file} has not. Name only the "
            "files of predictions, as in fold_*.csv; a table of diagnoses or reads goes in join.",
            "table",
            *_offer_to_join(parts, layouts, log),
        )
    if unshared:
        log.note(
            Informs.WARNING,
            f"Some of the stacked tables lack {format_count(len(unshared), 'column')}, read there as blank.",
        )


def _offer_to_join(parts: Sequence[NamedTable], layouts: Sequence[ColumnsByKey], log: Log) -> list[Answer]:
    """Offer to join the files whose columns are not those of most files."""
    key_sets = [frozenset(layout) for layout in layouts]
    usual = max(key_sets, key=lambda keys: (key_sets.count(keys), len(keys)))
    odd_parts = [part for part, keys in zip(parts, key_sets, strict=True) if keys != usual]
    odd_paths = [path for part in odd_parts for path in part.paths]
    if not odd_paths or parts[0].role != FIRST_TABLE:
        return []
    to_join = [path.as_posix() for path in (*log.given.join, *odd_paths)]
    return [Answer("diagnoses or reads of the same cases", {"join": to_join})]


# Which files of a folder hold cases


def find_side_files(files: Sequence[Path], read: Callable[[Path], Table]) -> list[Path]:
    """Return a folder's READMEs, training logs and summaries, which share no column with its cases."""
    series = defaultdict(list)  # fold_0.csv and fold_1.csv are judged as one
    for path in files:
        series[re.sub(r"\d+", "", path.name)].append(path)
    if len(series) == 1:
        return []
    case_columns: set[str] = set()
    suspects: dict[Path, set[str]] = {}
    for paths in series.values():
        for path in paths:
            columns, can_be_side_file = _inspect_file(path, read)
            if not can_be_side_file:
                case_columns |= columns
                break
            suspects[path] = columns
    if not case_columns:
        return []
    return [path for path, columns in suspects.items() if columns.isdisjoint(case_columns)]


def _inspect_file(path: Path, read: Callable[[Path], Table]) -> tuple[set[str], bool]:
    """Return a file's columns, and whether it could be prose, a training log or a one-row summary."""
    is_txt = path.suffix.lower() == ".txt"
    try:
        table = read(path)
    except InputError as error:  # it is reported when the file is read as cases
        return set(), is_txt and error.problems[0].option != "encoding"
    is_log = len(table) == 1 or any(is_named(name, "step") for name in table.names)
    has_only_numbers = all(column.holds_numbers for column in table.columns)
    can_be_side_file = (is_txt or (is_log and has_only_numbers)) and not table.find_conventional_names(
        "predicted"
    )
    return {normalise_label(name) for name in table.names if not is_generated_name(name)}, can_be_side_file


def find_files_with_more_cases(
    folder: Path,
    chosen: Mapping[Path, Table],
    in_use: Collection[Path],
    read: Callable[[Path], Table],
    log: Log,
) -> list[Path]:
    """Return the other tables of a folder that hold predictions for further cases, and note the rest.

    `chosen` has the tables that were read from the folder, and `in_use` all other files of the study.
    """
    taken = {path.resolve() for path in (*chosen, *in_use)}
    files = sorted(path for path in list_folder(folder) if path.resolve() not in taken)
    if not files:
        return []
    first_path, first_table = next(iter(chosen.items()))
    tool = find_tool_by_name(first_path)
    key = _get_first_name(first_table)
    known_cases = set().union(*(_read_identifiers(table, key) for table in chosen.values()))

    def find_reason_to_skip(path: Path) -> str | None:
        if not is_table_file(path):
            return _UNREADABLE
        if tool and tool.same_cases and re.fullmatch(tool.same_cases, path.name):
            return _NO_NEW_CASE
        try:
            table = read(path)
        except InputError as error:
            # A log need not be a table, but a damaged file of the tool's own format may hold cases.
            if path.suffix == first_path.suffix and (error.problems[0].option or error.problems[0].rows):
                raise
            return _UNREADABLE
        cases = _read_identifiers(table, key)
        # Plain numbers may start again in each file, unless the tool wrote them.
        if (
            cases
            and cases <= known_cases
            and (find_tool_by_name(path) or not table.column(key).holds_numbers)
        ):
            return _NO_NEW_CASE
        is_alike = 2 * sum(map(table.has, first_table.names)) > len(first_table.names)
        return None if is_alike or table.find_conventional_names("predicted") else _NO_NEW_CASE

    reasons = {
        path: find_reason_to_skip(path) for path in files if is_table_file(path) or is_unsupported_file(path)
    }
    for reason in (_NO_NEW_CASE, _UNREADABLE):
        if names := [path.relative_to(folder).as_posix() for path in reasons if reasons[path] == reason]:
            text = f"Passed over in the folder, {reason}: {format_count(len(names), 'file')}."
            log.note(Informs.NOTE, text, f"See {format_list(names)}.")
    return [path for path, reason in reasons.items() if reason is None]


def _get_first_name(table: Table) -> str:
    """Return the first column with a name, which is where tools put the identifier."""
    return next((name for name in table.names if not is_generated_name(name)), "")


def _read_identifiers(table: Table, name: str) -> set[str]:
    """Return the values of a column, or none if they are labels or scores rather than identifiers."""
    if not table.has(name):
        return set()
    column = table.column(name)
    if not column.holds_plain_values or column.holds_fractions:
        return set()
    values = set(column.to_levels().texts)
    return values if 2 * len(values) > len(table) else set()


# The fields in the files' paths


def infer_fields(paths: Sequence[Path]) -> list[dict[str, str]]:
    """Return the fold, run and epoch that each path gives, and what else differs between the paths."""
    stems = [path.resolve().with_name(re.sub(r"(\.\w+)(\.gz|\.gzip)?$", "", path.name)) for path in paths]
    names = ["/".join(parts) for parts in strip_common_ends([list(stem.parts) for stem in stems])]
    columns: dict[str, list[str]] = {}
    for field, pattern in _NUMBERED_FIELDS.items():
        numbers = [_find_last_number(pattern, name) for name in names]
        unnumbered = [path for path, number in zip(paths, numbers, strict=True) if not number]
        if len(set(numbers) - {""}) < 2:
            continue
        if field == _EPOCH and (unnumbered or not columns):  # it counts only beside a fold or a run
            continue
        if not all(map(find_tool_by_name, unnumbered)):
            raise InputError(
                f"Most files have a {field}'s number in their paths, but not "
                f"{format_quoted(path.name for path in unnumbered)}, "
                "which may hold the same cases again, or others. "
                "Name the files to read in a list, with a glob or with fields, as in fold_{fold}.csv."
            )
        columns[field] = numbers
        names = [pattern.sub("", name) for name in names]
    if columns:  # beside a fold, Slideflow's running number and STAMP's one name for its files tell nothing
        names = [re.sub(r"(?<![^/])\d{5}-|/+(patient-preds[^/]*)?$", "", name) for name in names]
    if len(set(names)) > 1:
        columns[SOURCE_FILE] = _keep_differing_words(names)
    return [{field: values[index] for field, values in columns.items()} for index in range(len(paths))]


def _find_last_number(pattern: re.Pattern[str], name: str) -> str:
    numbers = pattern.findall(name)
    return numbers[-1] if numbers else ""


def _keep_differing_words(names: list[str]) -> list[str]:
    differing = strip_common_ends([re.split(r"([/_ ])", name) for name in names])
    return ["".join(words).strip("/_-. ") or name for words, name in zip(differing, names, strict=True)]


def _is_in_options(field: str, options: Options) -> bool:
    """Return whether an option says what to do with the column of a field."""
    texts = [options.rater, options.run, options.fold, options.cohort]
    texts += [*options.where, *options.ignore, *options.by]
    return any(re.search(rf"\b{field}\b", text or "", re.IGNORECASE) for text in texts)


def check_epochs(fields: FileFields, options: Options) -> None:
    """Ask which epoch to score, if a fold or a run was saved at several."""
    if _EPOCH not in fields[0] or _is_in_options(_EPOCH, options):
        return
    epochs_by_training = defaultdict(set)
    for file_fields in fields:
        training = tuple(value for field, value in file_fields.items() if field != _EPOCH)
        epochs_by_training[training].add(file_fields[_EPOCH])
    if max(map(len, epochs_by_training.values())) == 1:  # as after early stopping
        return
    shared_epochs = sorted(set.intersection(*epochs_by_training.values()), key=int, reverse=True)
    answers = [
        Answer(f"epoch {epoch} alone", {"where": (*options.where, f"{_EPOCH}={epoch}")})
        for epoch in shared_epochs
    ]
    rater = "{source_file} epoch {epoch}" if SOURCE_FILE in fields[0] else "epoch {epoch}"
    all_epochs = sorted({file_fields[_EPOCH] for file_fields in fields}, key=int)
    raise ask(
        f"The files hold predictions from the epochs {format_list(all_epochs)}. "
        "Say which to score: one that was chosen without looking at these cases.",
        "where",
        *answers,
        Answer("each epoch as a model", {"rater": rater}),
        column=_EPOCH,
    )


def check_disjoint_sets(fields: FileFields, tables: Sequence[Table], options: Options) -> None:
    """Ask about sets of folds or runs that share no case. They are cohorts, and not rival models."""
    is_numbered = "fold" in fields[0] or "run" in fields[0]
    if SOURCE_FILE not in fields[0] or not is_numbered or _is_in_options(SOURCE_FILE, options):
        return
    folds = [file_fields.get("fold") for file_fields in fields]
    if all(folds) and len(set(folds)) == len(folds):  # one cross-validation, kept in several places
        return
    cases_by_file = [_read_identifiers(table, options.case or _get_first_name(table)) for table in tables]
    cases_by_source: defaultdict[str, set[str]] = defaultdict(set)
    for file_fields, cases in zip(fields, cases_by_file, strict=True):
        cases_by_source[file_fields[SOURCE_FILE]] |= cases
    pairs = combinations(cases_by_source.values(), 2)
    if not all(cases_by_file) or not any(first.isdisjoint(second) for first, second in pairs):
        return
    sources = sorted(cases_by_source, key=natural_sort_key)
    answers = [Answer("cohorts, each scored apart", {"cohort": SOURCE_FILE})]
    has_each_case_once = sum(map(len, cases_by_file)) == len(set().union(*cases_by_file))
    if has_each_case_once:
        answers.append(Answer("pooled", {"ignore": (*options.ignore, SOURCE_FILE)}))
    for source in sources:
        answers.append(Answer(f"{source} alone", {"where": (*options.where, f"{SOURCE_FILE}={source}")}))
    raise ask(
        f"The files of {format_quoted(sources)} do not hold the same cases. Say how to score them, or give "
        "a path with fields, as in out/{model}/{cohort}/fold_{fold}.csv.",
        "cohort",
        *answers,
        column=SOURCE_FILE,
    )
