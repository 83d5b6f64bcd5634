"""Turn arrays given as options into columns, so that the rest of the reading sees only names."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from clineval.errors import InputError, about
from clineval.inputs.tables.cell_values import cell_text
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Table, plain_values, without_conventional_prefix
from clineval.labels import listed, tidy

_ONE_COLUMN = (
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
)
_OF_EACH_READER = ("reader_confidence", "reading_time")
_SEVERAL_COLUMNS = ("readers", "by", "characteristics")
_BY_POSITION = "(position)"  # names the index of a converted table, which has none to compare


def _is_array(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes | Mapping)


def _as_pandas(value: Any) -> Any:
    """Convert a polars, Arrow or structured NumPy table, or a column of one, so that its names are kept."""
    if isinstance(value, Mapping):
        return {key: _as_pandas(each) for key, each in value.items()}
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
    elif list(converted) == [f"column_{place}" for place in range(converted.shape[1])]:
        converted.columns = pd.RangeIndex(converted.shape[1])  # polars made up those names
    return converted.reset_index(drop=True).rename_axis(_BY_POSITION)


class ArrayColumns:
    """Gathers the arrays among the options."""

    def __init__(self) -> None:
        self._arrays: dict[str, Any] = {}
        self._indexes: dict[str, pd.Index[Any]] = {}

    def named(self, raw: Mapping[str, Any]) -> dict[str, Any]:
        """The options, with the name of a column in place of each array."""
        options = dict(raw)
        # In a fixed order, since the order of the columns enters the table's hash.
        for option in (*_ONE_COLUMN, *_SEVERAL_COLUMNS, "aided", *_OF_EACH_READER, "probabilities", "models"):
            if raw.get(option) is not None:
                with about(option):
                    options[option] = self._as_names(option, _as_pandas(raw[option]), raw.get("classes"))
        return options

    def _as_names(self, option: str, value: Any, classes: Any) -> Any:
        if (
            option == "truth"
            and _is_array(value)
            and len(getattr(value, "shape", ())) == 2
            and value.shape[1] > 1
        ):
            for label, values in _by_class(value, classes).items():
                self._add(f"truth.{label}", values)
            return "truth.{}"
        if option in _ONE_COLUMN and _is_array(value):
            return self._add(option, value)
        if option in _SEVERAL_COLUMNS:
            if isinstance(value, pd.Series):
                value = {option if value.name is None else value.name: value}
            if isinstance(value, Mapping | pd.DataFrame):
                return [self._add(cell_text(name), values) for name, values in value.items()]
        if option in ("aided", *_OF_EACH_READER) and isinstance(value, Mapping):
            return {
                name: self._add(f"{name} ({option})", reads) if _is_array(reads) else reads
                for name, reads in value.items()
            }
        if option == "models" and isinstance(value, Mapping):
            return {name: self._model(cell_text(name), model, classes) for name, model in value.items()}
        return self._probabilities(value, classes, "") if option == "probabilities" else value

    def added_to(self, table: Table | None) -> Table:
        """The arrays as columns. They take the place of the table's columns of the same name."""
        if table is not None and not self._arrays:
            return table
        lengths = {name: len(values) for name, values in self._arrays.items()}
        if table is not None:
            lengths = {"the table": len(table), **lengths}
        if not lengths:
            raise InputError("Give a table, or arrays such as truth=y and predicted=calls.", option="table")
        if len(set(lengths.values())) > 1:
            first_of_length = {length: name for name, length in reversed(lengths.items())}
            sizes = listed(f"{length:,} for {name}" for length, name in first_of_length.items())
            raise InputError(f"The arrays must have one entry for each case, got lengths {sizes}.")
        self._check_indexes()
        rows = np.arange(1, max(lengths.values()) + 1) if table is None else table.rows
        kept = (
            [] if table is None else [column for column in table.columns if column.name not in self._arrays]
        )
        return Table((*kept, *(Column(name, values, rows) for name, values in self._arrays.items())), rows)

    def _check_indexes(self) -> None:
        indexes = list(self._indexes.items())
        for name, index in indexes[1:]:
            first_name, first = indexes[0]
            if not index.equals(first) and set(index) == set(first):
                raise InputError(
                    f"{first_name} and {name} have the same pandas index in different orders. "
                    "Arrays are matched by "
                    "position: put them in one order, or pass .to_numpy() if their positions already match."
                )

    def _add(self, name: str, values: Any) -> str:
        if isinstance(values, str):
            return values
        name = tidy(name)
        if name in self._arrays:
            raise InputError(f'Two arrays are called "{name}". Give one another name.')
        if isinstance(values, pd.Series):
            if values.index.name != _BY_POSITION:
                self._indexes[name] = values.index
            values = plain_values(values)
        elif not isinstance(values, pd.api.extensions.ExtensionArray):
            values = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
            values = values[:, 0] if values.shape[1:] == (1,) else values
            values = values.astype(str) if values.dtype.kind in "MS" else values
        if values.ndim != 1:
            raise InputError(
                f"{name} must have one value for each case, got an array of shape {values.shape}."
            )
        self._arrays[name] = values
        return name

    def _model(self, name: str, model: Any, classes: Any) -> Any:
        if _is_array(model):
            model = {"probabilities" if np.ndim(model) == 2 else "predicted": model}
        if not isinstance(model, Mapping):
            return model
        model = dict(model)
        for field in ("predicted", "confidence"):
            if _is_array(model.get(field)):
                model[field] = self._add(f"{name} {field}", model[field])
        if model.get("probabilities") is not None:
            model["probabilities"] = self._probabilities(model["probabilities"], classes, f"{name} ")
        return model

    def _probabilities(self, value: Any, classes: Any, owner: str) -> Any:
        if _is_array(value):
            value = _by_class(value, classes)
        if not isinstance(value, Mapping):
            return value
        return {
            label: self._add(f"{owner}probabilities[{cell_text(label)}]", values)
            if _is_array(values)
            else values
            for label, values in value.items()
        }


def _by_class(value: Any, classes: Any) -> dict[str, Any]:
    if isinstance(value, pd.Series) and value.name is not None:
        value = value.to_frame()
    if isinstance(value, pd.DataFrame) and not (
        isinstance(value.columns, pd.RangeIndex) and classes is not None
    ):
        names = without_conventional_prefix([cell_text(name) for name in value.columns])
        columns = [series for _, series in value.items()]
    elif len(value) and all(isinstance(name, str) for name in value) and not isinstance(value, pd.DataFrame):
        columns = list(value)
        names = without_conventional_prefix(columns)
    else:
        names, columns = _matrix_columns(value, classes)
    if len(set(names)) < len(names):
        raise InputError(f"Each probability column must have a class of its own, got {listed(names)}.")
    return dict(zip(names, columns, strict=True))


def _matrix_columns(value: Any, classes: Any) -> tuple[list[str], list[Any]]:
    try:
        matrix = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(
            "probabilities must be numbers, with one row for each case, all of one length."
        ) from None
    if matrix.ndim != 2 or matrix.shape[1] == 1:
        raise InputError(
            f"probabilities must have one column for each class, got an array of shape {matrix.shape}. "
            'One score must name its class: probabilities={"stroke": score}.'
        )
    names = [cell_text(name) for name in classes] if _is_array(classes) else []
    if len(names) != matrix.shape[1]:
        raise InputError(
            f"classes must name the {matrix.shape[1]} columns of probabilities in their order, as "
            f"classes=model.classes_ does, got {len(names)} names.",
            option="classes",
        )
    return names, list(matrix.T)
