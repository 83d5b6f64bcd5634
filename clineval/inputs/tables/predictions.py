"""Tell labels from scores in an array of predictions, and find the class of each column of scores.

A column's class is taken for granted only where the labels are numbers that leave no doubt.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from clineval.core.errors import InputError
from clineval.core.labels import MISSING, find_label, find_numbered_pair, format_quoted, natural_sort_key
from clineval.inputs.tables.cell_values import cell_to_text
from clineval.inputs.tables.table import strip_conventional_prefix

_SAMPLE_SIZE = 100  # enough to get past any blanks
_HOW_TO_STATE_ORDER = (
    "Give them in the order of the columns, as classes=model.classes_ does, or pass a DataFrame whose "
    "columns are named by class."
)


def convert_tensor(value: Any) -> Any:
    """Return a PyTorch tensor as a NumPy array, and anything else as it is."""
    if not hasattr(value, "detach"):
        return value
    tensor = value.detach()
    return np.asarray(tensor.float() if str(getattr(tensor, "dtype", "")) == "torch.bfloat16" else tensor)


def convert_classes(classes: Any) -> Any:
    """Return `classes` as labels, where they may name the columns of a matrix, which a set cannot."""
    if isinstance(classes, set | frozenset):
        message = "classes must be in the order of the columns, and a set has none. Give a list."
        raise InputError(message, option="classes")
    classes = convert_tensor(classes)
    if isinstance(classes, str) or not isinstance(classes, Iterable):
        return classes
    return [cell_to_text(convert_tensor(name)) for name in classes]


def list_labels(values: Any) -> list[str]:
    """Return the distinct labels of an array as text, without blanks."""
    distinct = pd.unique(pd.Series(np.ravel(values) if np.ndim(values) > 1 else values).dropna())
    texts = map(cell_to_text, distinct.tolist())
    return [text for text in texts if text.strip().lower() not in MISSING]


def has_text_labels(truth: Any) -> bool:
    """Return whether an array of the truth holds text. Of a file's column, that cannot be told."""
    if truth is None or isinstance(truth, str):
        return False
    return any(isinstance(value, str) for value in np.ravel(convert_tensor(truth))[:_SAMPLE_SIZE])


def _number_columns(labels: Sequence[str], n_columns: int) -> list[str] | None:
    """Return the classes of the columns, if the labels can be numbers for them in only one way."""
    if n_columns == 2 and len(labels) == 2 and (pair := find_numbered_pair(labels)):
        return list(pair)
    if not labels or not all(label.isdecimal() and label == str(int(label)) for label in labels):
        return ["False", "True"] if n_columns == 2 and set(labels) < {"False", "True"} else None
    lowest, highest = min(map(int, labels)), max(map(int, labels))
    if lowest == 0 and highest < n_columns:
        first = 0
    elif lowest > 0 and highest == n_columns:
        first = 1
    elif highest - lowest + 1 == len(labels) == n_columns:
        first = lowest
    else:
        return None
    return [str(first + index) for index in range(n_columns)]


def name_matrix_columns(n_columns: int, classes: Sequence[str], truth_labels: Sequence[str]) -> list[str]:
    """Return the class of each column of a matrix that has no names: by `classes`, or else by number."""
    if classes:
        if len(classes) != n_columns:
            raise InputError(
                f"classes must name the {n_columns} columns of probabilities in their order, as "
                f"classes=model.classes_ does, got {len(classes)} names.",
                option="classes",
            )
        return list(classes)
    if numbered := _number_columns(truth_labels, n_columns):
        return numbered
    message = f"classes must name the {n_columns} columns of probabilities"
    if truth_labels:
        labels = format_quoted(sorted(truth_labels, key=natural_sort_key), 5)
        message += f", since the labels {labels} do not tell which is which"
    message += f". {_HOW_TO_STATE_ORDER}"
    if truth_labels and all(map(str.isdecimal, truth_labels)):
        message += f" If the labels count the columns from 0, that is classes=range({n_columns})."
    raise InputError(message, option="classes")


def name_vector(classes: Sequence[str], truth_labels: Sequence[str], label: str | None = None) -> str:
    """Return the class that a single score speaks for: 1 or True, the second of two `classes`, or `label`."""
    known = classes or truth_labels
    if (pair := find_numbered_pair(known)) and list(classes) != list(reversed(pair)):
        return pair[1]
    if len(classes) == 2 and (label is None or find_label(label, classes) == 1):
        return classes[1]
    if label is not None and len(classes) != 2:
        return label
    if len(known) > 2:
        raise InputError(
            f"There are {len(known)} classes and one score for each case. Give a column for each class.",
            option="probabilities",
        )
    raise InputError(
        f"One score must name its class, which could be either of {format_quoted(sorted(known))}. Pass it as "
        '{"CLASS": score}.',
        option="probabilities",
    )


def drop_name_unless_class(predictions: Any, truth_labels: Sequence[str]) -> Any:
    """Return scores as they are, but a single column without its name, unless that names a class."""
    if isinstance(predictions, pd.DataFrame) and predictions.shape[1] == 1:
        predictions = predictions.iloc[:, 0]
    if isinstance(predictions, pd.Series) and isinstance(predictions.name, str):
        (label,) = strip_conventional_prefix([predictions.name])
        if find_label(label, truth_labels) is not None:
            return predictions
    return predictions.rename(None) if isinstance(predictions, pd.Series) else predictions


def holds_scores(
    predictions: Any,
    list_truth_labels: Callable[[], Sequence[str]],
    scale: str = "probability",
    *,
    expects_scores: bool = False,
) -> bool:
    """Return whether an array, a DataFrame or a mapping of predictions holds scores, and not labels.

    One column holds scores if it has fractions that are no labels or, with `expects_scores`, any floats. On
    another `scale` whole numbers are scores of two classes too, unless they are all labels and no ratings.
    """
    if isinstance(predictions, Mapping) or predictions.shape[1:] not in ((), (1,)):
        return True
    dtype = predictions.dtypes.iloc[0] if isinstance(predictions, pd.DataFrame) else predictions.dtype
    if dtype.kind == "f":
        if expects_scores:
            return True
        numbers = np.asarray(predictions, dtype=float).ravel()
        if len(fractions := numbers[numbers > np.floor(numbers)]):
            fraction_labels = {label for label in list_truth_labels() if "." in label}
            return not (fraction_labels and fraction_labels & set(list_labels(fractions)))
    if dtype.kind not in "iuf" or scale == "probability" or len(labels := list_truth_labels()) > 2:
        return False
    return scale == "score" or not set(list_labels(predictions)) <= {*labels, "0", "1"}
