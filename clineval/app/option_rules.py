"""The options by the step and the control of the page that sets them, from their declarations."""

from clineval.core.option_group import PageStep, StudyOutline
from clineval.core.options import COLUMN_OPTIONS, PATH_OPTIONS, get_traits, get_types, select_options


def _list_step(step: PageStep) -> tuple[str, ...]:
    return select_options(lambda traits: traits.page is step)


# A problem with an option is shown on the step that sets it.
FILES_STEP_OPTIONS = ("table", *_list_step(PageStep.FILES))
COLUMNS_STEP_OPTIONS = _list_step(PageStep.COLUMNS)
LABELS_STEP_OPTIONS = _list_step(PageStep.LABELS)
REPORT_STEP_OPTIONS = tuple(sorted(_list_step(PageStep.REPORT), key=lambda name: name != "title"))
FILE_LAYOUT_OPTIONS = ("reads", "read_by", "matrix")  # listed under Options, but mended under Files
# These have no box. A path is chosen among the files, and only families can also be typed.
NEVER_TYPED_OPTIONS = (*(name for name in PATH_OPTIONS if name != "families"), "checklist", "require_pass")

# The roles that a column's menu offers.
MODEL_COLUMN_OPTIONS = ("predicted", "probabilities", "confidence")
COLUMN_LIST_OPTIONS = tuple(
    name for name in COLUMNS_STEP_OPTIONS if tuple in get_types(name) and name != "ignore"
)
SINGLE_COLUMN_OPTIONS = tuple(
    name for name in COLUMNS_STEP_OPTIONS if str in get_types(name) and name not in MODEL_COLUMN_OPTIONS
)
# The other options that name columns, each with the title that the column's menu then shows.
OTHER_COLUMN_OPTIONS = {
    name: get_traits(name).title or name
    for name in COLUMN_OPTIONS
    if name not in (*COLUMNS_STEP_OPTIONS, *FILE_LAYOUT_OPTIONS)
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


def is_option_relevant(option: str, study: StudyOutline) -> bool:
    """Tell whether the step Options shows this option without being asked for all."""
    traits = get_traits(option)
    if traits.page is not PageStep.OPTIONS or option in NEVER_TYPED_OPTIONS:
        return False
    if option in study.options:  # so that nothing acts unseen
        return True
    return traits.shown_if is None or bool(traits.shown_if(study))
