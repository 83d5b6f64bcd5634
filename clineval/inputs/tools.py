"""How well-known tools lay out their predictions. What the general rules find is not repeated."""

import re
from collections.abc import Mapping
from typing import NamedTuple


class Tool(NamedTuple):
    name: str
    columns: tuple[str, ...]  # by which its tables are known
    # Each option's columns, of which the first that has several values is taken.
    roles: Mapping[str, tuple[str, ...]] = {}
    extract: Mapping[str, str] = {}  # used where every cell fits
    files: tuple[str, ...] = ()  # regular expressions; in each folder, the first that fits any name is used
    same_cases: str | None = None  # and that of the files that hold those cases at another level
    # Any column that varies and has no role, other than these, is a setting that tells models apart.
    no_settings: tuple[str, ...] | None = None


TOOLS = (
    Tool(
        "CLAM or TOAD",
        ("slide_id", "Y", "Y_hat"),
        {"truth": ("Y",), "predicted": ("Y_hat",)},
        files=(r"fold_\d+\.csv",),
    ),
    Tool(
        "STAMP",
        ("PATIENT", "pred", "loss"),
        files=(
            r"patient-preds-\d+\.csv",
            r"patient-preds\.csv",
            r"patient-preds_95_confidence_interval\.csv",
        ),
    ),
    Tool(
        "Slideflow",
        ("slide", "y_true", "y_pred0"),
        files=tuple(rf"{level}predictions(_eval|_val_epoch\d+)?\..*" for level in ("slide_", "patient_", "")),
        same_cases=r"(patient|tile)_predictions.*",
    ),
    Tool(
        "caret",
        ("pred", "obs", "rowIndex"),
        {"case": ("rowIndex",), "fold": ("fold", "Resample"), "run": ("repeat",)},
        {"Resample": "{fold}.{repeat}"},
        no_settings=("weights", "Resample"),
    ),
    Tool(
        "tidymodels",
        (".row", ".config"),
        {
            "case": (".row",),
            "fold": ("id2", "fold", "id"),
            "run": ("id",),
            "rater": ("wflow_id", ".iter", ".config"),
        },
    ),
)

# The resample in which a tool scores the model on its own training data: caret's, and tidymodels'.
APPARENT_RESAMPLES = {"Resample": "AllData", "id": "Apparent"}

# Identifiers that hold their patient: the column that is made from them, and the part that goes into it.
BARCODES = {
    "tcga_patient": re.compile(r"TCGA[-._][0-9A-Z]{2}[-._][0-9A-Z]{4}", re.IGNORECASE),
    "patient_in_name": re.compile(r"(?<![a-z])patient[-_]?\d+", re.IGNORECASE),  # as in CAMELYON17
}
