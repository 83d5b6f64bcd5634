"""Give columns the roles that the options left open, by a conventional name or by the structure of the data.

`recognise_roles` runs the steps in turn. Each returns the options with what it chose, or raises a question.

What the steps judge by:

- `profile`: what each column holds, and which columns have no role yet.
- `score_groups`: the sets of columns that hold a score for each class.

What the columns are:

- `conventions`: the roles that follow from a usual name, a tool's layout or a barcode.
- `truth`: the reference standard.
- `raters`: the calls of the models and the readers.
- `scores`: the models' probabilities, or a single score.
- `reads`: the aid, confidence and time of the readers' reads.

What the rows are:

- `rows`: rows that are one class or rank of a case, or a count of cases.
- `identifiers`: the columns that identify a case, and the patient.
- `dividers`: the columns of the rater, the run and the fold.
- `repeats`: why a case has several rows.
- `pooling`: the rows that must not be pooled unasked, such as training and test rows.

`files` is no step: it guesses, for the page, what each of several files is for.
"""

import numpy as np

from clineval.core.options import Options
from clineval.inputs.layout.derived import POSITION, add_composed_columns, add_derived_columns
from clineval.inputs.log import Log
from clineval.inputs.recognition.conventions import (
    add_barcode_patients,
    apply_conventions,
    drop_apparent_resample,
    match_true_to_1,
)
from clineval.inputs.recognition.dividers import list_dividers
from clineval.inputs.recognition.identifiers import choose_named_patient, choose_unnamed_patient
from clineval.inputs.recognition.pooling import check_blocks, check_splits
from clineval.inputs.recognition.profile import Profile, find_used_columns
from clineval.inputs.recognition.raters import choose_raters, expand_readers, find_list_separator
from clineval.inputs.recognition.reads import (
    choose_read_details_in_long_table,
    choose_read_details_in_wide_table,
    choose_unit_of_reads,
    separate_aided_rows,
)
from clineval.inputs.recognition.repeats import explain_repeats
from clineval.inputs.recognition.rows import choose_count, pivot_classes, pivot_ranks
from clineval.inputs.recognition.score_groups import check_score_columns, find_score_groups
from clineval.inputs.recognition.truth import choose_truth
from clineval.inputs.tables.table import Table


def recognise_roles(table: Table, options: Options, log: Log) -> tuple[Table, Options]:
    """Return the table with any derived columns, and the options with every role filled in."""
    for name in options.ignore:
        table.column(name, "ignore")  # raises if there is no such column
    table = add_composed_columns(drop_apparent_resample(table, log), options)
    options = expand_readers(table, options, log)
    table, options = pivot_classes(table, options, log)
    table, options = apply_conventions(table, options, log)
    table, options = add_barcode_patients(table, options, log)
    table, options = separate_aided_rows(table, options, log)
    options = choose_read_details_in_wide_table(table, options, log)

    profile, options = _choose_truth_and_raters(table, options, log)
    options = check_score_columns(profile, options, log)
    if (pivoted := pivot_ranks(profile, options, log)) is not None:
        table = pivoted
        profile = Profile(table, options)

    options = _explain_rows(profile, options, log)
    options = choose_read_details_in_wide_table(table, options, log)  # of the readers who were found since
    return add_derived_columns(table, options)


def _choose_truth_and_raters(table: Table, options: Options, log: Log) -> tuple[Profile, Options]:
    """Return the options with the truth and the raters, and a profile that reads labels as they say."""
    profile = Profile(table, options)
    groups = find_score_groups(profile, options)
    options = choose_truth(profile, groups, options, log)
    with_renaming = match_true_to_1(profile, options, log)
    if with_renaming is not options:
        options = with_renaming
        profile = Profile(table, options)
        groups = find_score_groups(profile, options)

    separator, list_columns = find_list_separator(profile, options)
    if separator:
        profile = Profile(table, options.model_copy(update={"ranked": separator}))
    options = choose_raters(profile, groups, options, log)
    if separator and not options.ranked and not find_used_columns(table, options).isdisjoint(list_columns):
        options = log.choose(options, ranked=separator)
    return profile, options


def _explain_rows(profile: Profile, options: Options, log: Log) -> Options:
    """Choose the patient, the case, the count and the dividers. Ask about rows that must not be pooled."""
    options = choose_named_patient(profile, options, log)
    check_splits(profile, options, log)
    options = choose_count(profile, options, log)
    options = explain_repeats(profile, options, log)
    check_blocks(profile, options)
    options = choose_read_details_in_long_table(profile, options, log)

    case = options.case if options.case != POSITION and profile.has_column(options.case) else None
    dividers = list_dividers(options)
    if options.case == POSITION and all(map(profile.has_column, dividers)):
        # Each model or run lists the same cases, so the rows of the first show who has several.
        first_part = profile.table.take(np.flatnonzero(profile.group_rows(dividers) == 0))
        options = choose_unnamed_patient(Profile(first_part, options), None, options, log)
    elif case or not options.case:
        options = choose_unnamed_patient(profile, case, options, log)
    return choose_unit_of_reads(profile, case, options, log)
