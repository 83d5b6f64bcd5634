# MOVED
from clineval.inputs.layout.columns import find_score_columns as score_columns, match_longer_patterns as fit_better_elsewhere, find_score_pattern as pattern_of, expand_column_range as range_of, decode_header_label as header_label, match_score_pattern as columns_fitting, ScoreColumns  # noqa
