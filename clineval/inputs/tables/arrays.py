"""Turn arrays given as options into columns, so that the rest of the reading sees only names."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from clineval.core.errors import InputError, blame_option
from clineval.core.labels import clean_text, format_list
from clineval.core.option_group import Names
from clineval.core.options import COLUMN_OPTIONS, get_traits, get_types
from clineval.inputs.tables.cell_values import cell_to_text
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.predictions import (
    convert_classes,
    convert_tensor,
    drop_name_unless_class,
    holds_scores,
    list_labels,
    name_matrix_columns,
    name_vector,
)
from clineval.inputs.tables.table import Table, strip_conventional_prefix, unwrap_series

# The order of the columns enters the table's hash, which output folders store. So these keep theirs, and
# any other option follows them.
_HASH_ORDER = (
    "truth",
    "predicted",
    "case",
    "patient",
    "count",
    "cohort",
    "rater",
    "confidence",
    "fold",
    "run",
    "readers",
    "by",
    "characteristics",
    "aided",
    "reader_confidence",
    "reading_time",
    "probabilities",
    "models",
)
_BY_POSITION = "(position)"  # names the index of a converted table, which has none to compare


class ArrayColumns:
    """The arrays among a study's options, each under the name of the column that it becomes."""

    def __init__(self) -> None:
        self._arrays: dict[str, Any] = {}
        self._indexes: dict[str, pd.Index[Any]] = {}  # of those that were pandas Series
        self._rows = np.arange(0)
        self._list_truth_labels: Callable[[], Sequence[str]] = tuple

    def take_from(self, given: Mapping[str, Any], table: Any = None) -> dict[str, Any]:
        """Collect the arrays, and return the options with the name of a column in place of each.

        `table` is the DataFrame, if there is one, whose column of the truth may number a matrix's columns.
        """
        options = dict(given)
        if "classes" in given:
            options["classes"] = convert_tensor(given["classes"])

        @cache
        def list_truth_labels() -> list[str]:
            name = options.get("truth")
            if isinstance(table, pd.DataFrame) and name not in self._arrays and name in list(table):
                return list_labels(table[name])
            return list_labels(self._arrays.get(str(name), []))

        self._list_truth_labels = list_truth_labels
        for option in dict.fromkeys([*_HASH_ORDER, *COLUMN_OPTIONS]):
            if given.get(option) is not None:
                with blame_option(option):
                    value = _convert_to_pandas(given[option])
                    options[option] = self._add_option(option, value, options.get("classes"))
        return options

    def add_column(self, name: str, values: Any) -> Column:
        """Collect one array, and return it as a column. Call `check_alignment` after the last."""
        values = self._arrays[self._add_array(name, values)]
        if len(values) != len(self._rows):
            self._rows = np.arange(1, len(values) + 1)
        return Column(name, values, self._rows)

    def check_alignment(self) -> None:
        """Raise unless the arrays have the same cases, in the same order as far as pandas can tell."""
        if not self._find_common_length(None):
            raise InputError("There are no cases: the arrays are empty.")
        self._check_indexes()

    def add_to(self, table: Table | None) -> Table:
        """Return the table with the arrays as columns. They replace its columns of the same name."""
        if table is not None and not self._arrays:
            return table
        length = self._find_common_length(table)
        self._check_indexes()
        if table is None:
            table = Table((), np.arange(1, length + 1))
        kept = [column for column in table.columns if column.name not in self._arrays]
        added = [Column(name, values, table.rows) for name, values in self._arrays.items()]
        return Table((*kept, *added), table.rows)

    def _find_common_length(self, table: Table | None) -> int:
        lengths = {name: len(values) for name, values in self._arrays.items()}
        if table is not None:
            lengths = {"the table": len(table), **lengths}
        if not lengths:
            raise InputError("Give a table, or arrays such as truth=y and predicted=calls.", option="table")
        if len(set(lengths.values())) > 1:
            first_of_length = {length: name for name, length in reversed(lengths.items())}
            sizes = format_list(f"{length:,} for {name}" for length, name in first_of_length.items())
            raise InputError(f"The arrays must have one entry for each case, got lengths {sizes}.")
        return max(lengths.values())

    def _check_indexes(self) -> None:
        """Refuse Series that pandas would align differently from their positions."""
        if not self._indexes:
            return
        (first_name, first_index), *others = self._indexes.items()
        for name, index in others:
            if not index.equals(first_index) and set(index) == set(first_index):
                raise InputError(
                    f"{first_name} and {name} have the same pandas index in different orders. "
                    "Arrays are matched by "
                    "position: put them in one order, or pass .to_numpy() if their positions already match."
                )

    def _add_option(self, option: str, value: Any, classes: Any) -> Any:
        """Collect the arrays in one option's value, and return the value with names in their place."""
        if option == "truth" and _has_several_columns(value):
            for label, values in _split_by_class(value, classes, tuple).items():
                self._add_array(f"truth.{label}", values)
            return "truth.{}"
        if option == "models" and isinstance(value, Mapping):
            return {
                name: self._add_model(cell_to_text(name), model, classes) for name, model in value.items()
            }
        if option == "probabilities":
            return self._add_probabilities(value, classes, prefix="")
        if get_traits(option).names is Names.PATTERN:
            return value
        return self._add_named_columns(option, value)

    def _add_named_columns(self, option: str, value: Any) -> Any:
        """Collect the arrays that stand where the option takes a name, a list, or a name for each key."""
        types = get_types(option)
        if tuple in types:
            if isinstance(value, pd.Series):
                value = {option if value.name is None else value.name: value}
            if isinstance(value, Mapping | pd.DataFrame):
                return [self._add_array(cell_to_text(name), values) for name, values in value.items()]
        elif isinstance(value, Mapping) and types.get(dict) == dict[str, str]:
            return {name: self._add_if_array(f"{name} ({option})", reads) for name, reads in value.items()}
        elif str in types:
            return self._add_if_array(option, value)
        return value

    def _add_model(self, name: str, model: Any, classes: Any) -> Any:
        if _is_array(model):
            is_scores = holds_scores(convert_array(name, model), self._list_truth_labels)
            field = "probabilities" if is_scores else "predicted"
            model = {field: model}
        if not isinstance(model, Mapping):
            return model
        model = dict(model)
        for field in ("predicted", "confidence"):
            if field in model:
                model[field] = self._add_if_array(f"{name} {field}", model[field])
        if model.get("probabilities") is not None:
            model["probabilities"] = self._add_probabilities(model["probabilities"], classes, f"{name} ")
        return model

    def _add_probabilities(self, value: Any, classes: Any, prefix: str) -> Any:
        if _is_array(value):
            value = _split_by_class(value, classes, self._list_truth_labels)
        if not isinstance(value, Mapping):
            return value
        return {
            label: self._add_if_array(f"{prefix}probabilities[{cell_to_text(label)}]", values)
            for label, values in value.items()
        }

    def _add_if_array(self, name: str, value: Any) -> Any:
        return self._add_array(name, value) if _is_array(value) else value

    def _add_array(self, name: str, values: Any) -> str:
        """Collect one array, and return the name of its column. A string already names a column."""
        if isinstance(values, str):
            return values
        name = clean_text(name)
        if name in self._arrays:
            raise InputError(f'Two arrays are called "{name}". Give one another name.')
        if isinstance(values, pd.Series):
            if values.index.name != _BY_POSITION:
                self._indexes[name] = values.index
            values = unwrap_series(values)
        elif not isinstance(values, pd.api.extensions.ExtensionArray):
            values = _convert_to_numpy(values)
        if values.ndim != 1:
            raise InputError(
                f"{name} must have one value for each case, got an array of shape {values.shape}."
            )
        self._arrays[name] = values
        return name


def convert_array(name: str, value: Any) -> Any:
    """Return a list, a tensor or any other array as a NumPy or pandas one. A mapping of them stays one."""
    value = _convert_to_pandas(value)
    if isinstance(value, pd.Series | pd.DataFrame | pd.api.extensions.ExtensionArray | Mapping):
        if not (
            isinstance(value, pd.Series) and value.dtype == object and len(value) and _is_array(value.iloc[0])
        ):
            return value
        value = value.tolist()  # a column of vectors
    if not _is_array(value):
        raise InputError(f"{name} must be an array with an entry for each case, got {type(value).__name__}.")
    if isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        value = [convert_tensor(item) for item in value]
    try:
        array = np.asarray(value)
    except ValueError:
        message = f"The entries of {name} differ in length. If they are batches, concatenate them first."
        raise InputError(message) from None
    if array.ndim not in (1, 2):
        raise InputError(f"{name} must have one entry for each case, got an array of shape {array.shape}.")
    return array[:, 0] if array.shape[1:] == (1,) else array


def _is_array(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def _has_several_columns(value: Any) -> bool:
    shape: tuple[int, ...] = getattr(value, "shape", ())
    return _is_array(value) and len(shape) == 2 and shape[1] > 1


def _convert_to_numpy(values: Any) -> Any:
    """Return an array in which a single column is flat, and dates and bytes are text."""
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = convert_array("A list of tensors", values)
    array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    if array.shape[1:] == (1,):
        array = array[:, 0]
    return array.astype(str) if array.dtype.kind in "MS" else array


def _convert_to_pandas(value: Any) -> Any:
    """Convert a polars, Arrow or structured NumPy table, or a column of one, so that its names are kept."""
    value = convert_tensor(value)
    if isinstance(value, Mapping):
        return {key: _convert_to_pandas(item) for key, item in value.items()}
    if isinstance(value, np.ndarray) and value.dtype.names and value.ndim == 1:
        fields = {name: value[name] for name in value.dtype.names}
        if any(field.ndim > 1 for field in fields.values()):
            raise InputError("Each field of a structured array must have one value for each case.")
        converted = pd.DataFrame(
            {name: field.astype(str) if field.dtype.kind == "S" else field for name, field in fields.items()}
        )
    elif _is_array(value) and hasattr(value, "to_pandas"):
        converted = value.to_pandas()
    else:
        return value
    if isinstance(converted, pd.Series):
        if len(converted) and isinstance(converted.iloc[0], np.ndarray):
            return value  # a column of lists is a matrix with no names
        converted.name = converted.name or None
    elif list(converted) == [f"column_{index}" for index in range(converted.shape[1])]:
        converted.columns = pd.RangeIndex(converted.shape[1])  # polars made up those names
    return converted.reset_index(drop=True).rename_axis(_BY_POSITION)


def name_scores(
    scores: Any, classes: Sequence[str], truth_labels: Sequence[str], label: str | None = None
) -> dict[str, Any]:
    """Return each class's column of scores that were passed by position, and so may have any name or none."""
    return _split_by_class(drop_name_unless_class(scores, truth_labels), classes, lambda: truth_labels, label)


def _split_by_class(
    value: Any, classes: Any, list_truth_labels: Callable[[], Sequence[str]], label: str | None = None
) -> dict[str, Any]:
    """Return each class's column of a DataFrame, a mapping, a matrix, a vector, or a list of column names.

    Columns without names are named by `classes`, the labels of the truth or, if there is one, `label`.
    """
    if isinstance(value, pd.Series) and value.name is not None:
        value = value.to_frame()
    is_frame = isinstance(value, pd.DataFrame)
    if isinstance(value, Mapping):
        labels, columns = [cell_to_text(name) for name in value], list(value.values())
    elif is_frame and (classes is None or not isinstance(value.columns, pd.RangeIndex)):
        labels = strip_conventional_prefix([cell_to_text(name) for name in value.columns])
        columns = [series for _, series in value.items()]
    elif not is_frame and len(value) and all(isinstance(name, str) for name in value):
        columns = list(value)
        labels = strip_conventional_prefix(columns)
    else:
        columns = _split_matrix(value)
        declared = convert_classes(classes) if _is_array(classes) else []
        if len(columns) == 1:
            labels = [name_vector(declared, list_truth_labels(), label)]
        else:
            labels = name_matrix_columns(len(columns), declared, list_truth_labels())
    if len(set(labels)) < len(labels):
        raise InputError(f"Each probability column must have a class of its own, got {format_list(labels)}.")
    return dict(zip(labels, columns, strict=True))


def _split_matrix(value: Any) -> list[Any]:
    """Return the columns of a matrix of probabilities, or a vector as the one column."""
    try:
        matrix = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(
            "probabilities must be numbers, with one row for each case, all of one length."
        ) from None
    if matrix.ndim > 2:
        raise InputError(
            f"probabilities must have one column for each class, got an array of shape {matrix.shape}."
        )
    if isinstance(value, pd.DataFrame):  # whose index is to be checked
        return [series for _, series in value.items()]
    if matrix.ndim == 1:
        return [value if isinstance(value, pd.Series) else matrix]
    return list(matrix.T)
