"""Third, columns get the roles that the options left open, on evidence that leaves one reading.

Each step returns the options with what it found, or stops with a question.
"""

from clineval.inputs.layout.derived import with_composed_columns, with_derived_columns
from clineval.inputs.log import Log
from clineval.inputs.recognition.by_class import with_one_row_for_all_classes
from clineval.inputs.recognition.conventions import (
    by_convention,
    drop_apparent_resample,
    with_barcodes,
    with_true_as_1,
    without_shared_names,
)
from clineval.inputs.recognition.lists import list_separator
from clineval.inputs.recognition.profile import Profile, spoken_for
from clineval.inputs.recognition.raters import with_raters
from clineval.inputs.recognition.reads import with_aided_rows, with_columns_named_after_readers
from clineval.inputs.recognition.rows import with_rows_explained
from clineval.inputs.recognition.score_groups import score_groups
from clineval.inputs.recognition.strays import without_strays
from clineval.inputs.recognition.truth import with_truth
from clineval.inputs.tables.table import Table
from clineval.options import Options


def recognised(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    for name in options.ignore:
        table.column(name, "ignore")
    table = with_composed_columns(drop_apparent_resample(table, log), options)
    options = without_shared_names(table, options)
    table, options = with_one_row_for_all_classes(table, options, log)
    table, options = by_convention(table, options, log)
    table, options = with_barcodes(table, options, log)
    table, options = with_aided_rows(table, options, log)
    options = with_columns_named_after_readers(table, options, log)
    profile = Profile(table, options)
    groups = score_groups(profile, options)
    options = with_truth(profile, groups, options, log)
    if (renaming := with_true_as_1(profile, options, log)) is not options:
        profile, options = Profile(table, renaming), renaming
        groups = score_groups(profile, options)
    if separator := list_separator(profile, options):
        profile = Profile(table, options.model_copy(update={"ranked": separator[0]}))
    options = with_raters(profile, groups, options, log)
    if separator and not options.ranked and not spoken_for(table, options).isdisjoint(separator[1]):
        options = log.choose(options, ranked=separator[0])
    options = without_strays(profile, options, log)
    options = with_rows_explained(profile, options, log)
    options = with_columns_named_after_readers(table, options, log)
    return with_derived_columns(table, options)
