"""What the page knows about options beyond their declarations: their kinds, and when each is shown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

# Options that name columns, and that a column's menu offers as its role.
SINGLE_COLUMN_OPTIONS = (
    "truth",
    "case",
    "patient",
    "cohort",
    "rater",
    "fold",
    "run",
    "count",
    "class_column",
    "referred_by",
)
COLUMN_LIST_OPTIONS = ("readers", "by", "characteristics")
MODEL_COLUMN_OPTIONS = ("predicted", "probabilities", "confidence")
# Options that name columns, but are set elsewhere. Each has the title that the column's menu then shows.
OTHER_COLUMN_OPTIONS = {
    "unit": "What is scored",
    "ranked": "A later choice",
    "condition": "Whether a read was aided",
    "reader_confidence": "A reader's confidence",
    "reading_time": "Reading time",
    "reader_scores": "A reader's score",
    "reader_groups": "The reader's group",
}

# Options that name files, each with its title in the menu of a file's uses.
FILE_USE_OPTIONS = {
    "table": "Predictions",
    "join": "Join to the predictions",
    "codes": "List of codes",
    "families": "Families of classes",
    "costs": "Costs of errors",
    "locked": "Locked choices",
    "earlier": "Earlier report",
    "template": "Template",
    "style": "Number style",
    "font": "Font",
}
CASE_TABLE_OPTIONS = ("table", "join")  # each takes several files, and a sheet can be chosen for them
TABLE_FILE_OPTIONS = (*CASE_TABLE_OPTIONS, "codes", "costs", "families")  # with an encoding and a separator
PER_FILE_OPTIONS = ("sheet", "encoding", "separator", "codes")  # whose keys may be the names of files

MODEL_NAME_OPTIONS = ("lead", "aided_by")  # whose value is the name of a model
NON_CLASS_LABEL_OPTIONS = ("unknown", "abstain")  # which list the labels that are no class

ANALYSED_LAYOUT_OPTIONS = ("min_patients",)  # it also decides which groups are in the test between groups
UNANALYSED_INPUT_OPTIONS = ("viewer",)  # a change needs a new reading, but no new analysis

# Options that are set on another step than Options. A problem with one is shown on that step.
FILES_STEP_OPTIONS = (
    "table",
    "join",
    "join_on",
    "sheet",
    "encoding",
    "separator",
    "costs",
    "locked",
    "earlier",
)
COLUMNS_STEP_OPTIONS = (
    *SINGLE_COLUMN_OPTIONS,
    *COLUMN_LIST_OPTIONS,
    *MODEL_COLUMN_OPTIONS,
    "models",
    "aided",
    "ignore",
)
LABELS_STEP_OPTIONS = ("codes", "rename", *NON_CLASS_LABEL_OPTIONS)
REPORT_STEP_OPTIONS = ("title", "template", "style", "paper", "nouns", "checklist")
FILE_LAYOUT_OPTIONS = ("reads", "read_by", "matrix")  # listed under Options, but mended under Files
NEVER_TYPED_OPTIONS = ("join", "costs", "locked", "earlier", "checklist", "require_pass")  # have no field


@dataclass(frozen=True)
class StudyOutline:
    """What a study has, which decides the options to show and the choices to offer for them."""

    options: Mapping[str, Any]  # stated or recognised
    is_readable: bool  # if not, the raters are those that the options name, and there is no class or cohort
    has_scores: bool
    columns: list[str]
    models: list[str]
    readers: list[str]
    aided_readers: list[str]
    classes: list[str]
    cohorts: list[str]

    def has_any(self, *options: str) -> bool:
        """Tell whether any of these options has a value."""
        return any(option in self.options for option in options)


# An option that is not listed here is always shown.
_SHOW_WHEN: dict[str, Callable[[StudyOutline], bool]] = {
    "matrix": lambda study: not study.is_readable,
    "scale": lambda study: study.has_scores,
    "min_confidence": lambda study: study.has_scores,
    "training_mix": lambda study: study.has_scores,
    "thresholds": lambda study: study.has_scores,
    "recalibrate": lambda study: study.has_scores,
    "aim": lambda study: study.has_scores,
    "lead": lambda study: len(study.models) > 1,
    "select_by": lambda study: len(study.models) > 1,
    "reader_groups": lambda study: bool(study.readers),
    "reader_confidence": lambda study: bool(study.readers),
    "reading_time": lambda study: bool(study.readers),
    "reader_scores": lambda study: bool(study.readers),
    "margin": lambda study: bool(study.readers and study.models),
    "condition": lambda study: study.has_any("rater", "read_by", "reads"),
    "aided_by": lambda study: bool(study.aided_readers) and len(study.models) > 1,
    "confidence_levels": lambda study: study.has_any("reader_confidence"),
    "referred_for": lambda study: study.has_any("referred_by"),
    "tune_on": lambda study: len(study.cohorts) > 1,
    "accept": lambda study: study.has_any("pass_marks", "template"),
    "families": lambda study: not study.is_readable or len(study.classes) > 2,
    "ordered": lambda study: not study.is_readable or len(study.classes) > 2,
}
_SHOWN_ONLY_IF_SET = ("reads", "read_by", "font", "metrics", "viewer")
_NOT_ON_OPTIONS_STEP = (
    *FILES_STEP_OPTIONS,
    *COLUMNS_STEP_OPTIONS,
    *LABELS_STEP_OPTIONS,
    *REPORT_STEP_OPTIONS,
    *NEVER_TYPED_OPTIONS,
)


def is_option_relevant(option: str, study: StudyOutline) -> bool:
    """Tell whether the step Options shows this option without being asked for all."""
    if option in _NOT_ON_OPTIONS_STEP:
        return False
    if option in study.options:  # so that nothing acts unseen
        return True
    if option in _SHOW_WHEN:
        return _SHOW_WHEN[option](study)
    return option not in _SHOWN_ONLY_IF_SET
