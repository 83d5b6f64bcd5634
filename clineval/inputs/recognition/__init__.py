"""Give columns the roles that the options left open, by a conventional name or by the structure of the data.

Each step returns the options with what it found, or stops with a question.
"""

from clineval.inputs.layout.derived import with_composed_columns, with_derived_columns
from clineval.inputs.log import Log
from clineval.inputs.recognition.by_class import spread_classes, spread_ranks
from clineval.inputs.recognition.conventions import (
    add_barcode_patients,
    apply_conventions,
    drop_apparent_resample,
    match_true_to_1,
)
from clineval.inputs.recognition.profile import Profile, spoken_for
from clineval.inputs.recognition.raters import choose_raters, expand_readers, find_list_separator
from clineval.inputs.recognition.reads import with_aided_rows, with_columns_named_after_readers
from clineval.inputs.recognition.rows import explain_rows
from clineval.inputs.recognition.score_groups import score_groups
from clineval.inputs.recognition.strays import check_score_columns
from clineval.inputs.recognition.truth import choose_truth
from clineval.inputs.tables.table import Table
from clineval.options import Options


def recognised(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    """Return the table with any derived columns, and the options with every role filled in."""
    for name in options.ignore:
        table.column(name, "ignore")
    table = with_composed_columns(drop_apparent_resample(table, log), options)
    options = expand_readers(table, options, log)
    table, options = spread_classes(table, options, log)
    table, options = apply_conventions(table, options, log)
    table, options = add_barcode_patients(table, options, log)
    table, options = with_aided_rows(table, options, log)
    options = with_columns_named_after_readers(table, options, log)
    profile = Profile(table, options)
    groups = score_groups(profile, options)
    options = choose_truth(profile, groups, options, log)
    if (renaming := match_true_to_1(profile, options, log)) is not options:
        profile, options = Profile(table, renaming), renaming
        groups = score_groups(profile, options)
    if separator := find_list_separator(profile, options):
        profile = Profile(table, options.model_copy(update={"ranked": separator[0]}))
    options = choose_raters(profile, groups, options, log)
    if separator and not options.ranked and not spoken_for(table, options).isdisjoint(separator[1]):
        options = log.choose(options, ranked=separator[0])
    options = check_score_columns(profile, options, log)
    if (ranked := spread_ranks(profile, options, log)) is not None:
        table, profile = ranked, Profile(ranked, options)
    options = explain_rows(profile, options, log)
    options = with_columns_named_after_readers(table, options, log)
    return with_derived_columns(table, options)
