"""List what changed between two output folders: the headline, the settings, then numbers by size of change.

`pairs` is always a table of the results that both folders have, with each value in two columns, such as
estimate_old and estimate_new.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clineval.report.blocks import AlignedText, Block, Cell, Heading, Paragraph, ReportColumn, ReportTable
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, MAJORITY
from clineval.results.metrics import FEW_CASES, HEADLINES
from clineval.writers.diff_settings import compare_settings
from clineval.writers.keys import match_placeholders, match_readers
from clineval.writers.record import GroupKey, Record, infer_groups, read_record
from clineval.writers.results_csv import read_results

# Columns of results.csv.
_KEYS = ["group", "view", "rater", "versus", "metric", "label", "threshold"]
_UNIQUE_KEYS = [*_KEYS, "repeat"]  # "repeat" numbers the rows that share all their keys
_LIMITS = ["conf_low", "conf_high"]
_ESTIMATE_AND_LIMITS = ["estimate", *_LIMITS]
_NUMBERS = [*_ESTIMATE_AND_LIMITS, "p_value", "numerator", "denominator"]
_TEXTS = ["method", "note"]
_COMPARED = [*_NUMBERS, "run_sd", *_TEXTS]

# Each kind of row is ranked on its own, so that the numerous and the jumpy do not bury the headline.
_KIND_TITLES = {
    "overall": "Overall results",
    "class": "Results by class",
    "further": "Subgroups, other views and differences",
    "unbounded": "Ratios and other unbounded measures, by relative change",
    "threshold": "Results at thresholds",
}
# What is said to have changed where the estimate has not: the first of these that did.
_OTHER_CHANGES = {
    "counts": ["numerator", "denominator"],
    "interval": _LIMITS,
    "p value": ["p_value"],
    "SD of runs": ["run_sd"],
    "method": ["method"],
    "note": ["note"],
}
_KEY_TITLES = {
    "rater": "Rater",
    "versus": "Comparison with",
    "group": "Group",
    "view": "View",
    "label": "Class",
    "metric": "Metric",
    "threshold": "Threshold",
}
_CHANGE_COLUMNS = [ReportColumn("", "left"), ReportColumn("Old"), ReportColumn("New"), ReportColumn("Change")]
_MAX_NAMES_LISTED = 8
_PLACEHOLDER_IN_GROUP = re.compile(r"\(withheld \w+ \d+\)")


def compare_folders(old: Path, new: Path, *, show_all: bool = False, limit: int = 12) -> Sequence[Block]:
    """Return blocks on what differs, with the `limit` largest changes of each kind unless `show_all`."""
    old_record, new_record = read_record(old), read_record(new)
    settings = compare_settings(old, new, old_record, new_record)
    reader_matches = match_readers(old, new)
    new_names = match_placeholders(old, new) | _rename_readers(reader_matches or {})
    old_results = _read_for_matching(old, old_record, new_names)
    new_results = _read_for_matching(new, new_record, {})
    pairs = _pair_results(old_results, new_results, find_groups(new_record, new_results))
    changed = pairs[_has_changed(pairs, _COMPARED)]

    unmatched = [
        *_tabulate_unmatched("gone", "Results only in the old folder", old_results, new_results, show_all),
        *_tabulate_unmatched("added", "Results only in the new folder", new_results, old_results, show_all),
    ]
    if reader_matches is None:
        reader_notes = _warn_of_unmatched_readers(old_record, new_record, changed)
    else:
        reader_notes = _describe_reader_changes(reader_matches, new_record)
    if not settings and not reader_notes and not unmatched and changed.empty:
        return [Paragraph(f"Nothing changed: the same versions, inputs, options and {len(pairs)} results.")]

    headline = []
    if not changed.empty:
        headline = _tabulate_headline(pairs, find_lead(new_record, new_results), new_record)
    count = Paragraph(f"{len(changed) or 'None'} of the {len(pairs)} results in both folders changed.")
    changes = _tabulate_changes(pairs, changed, None if show_all else limit)
    return [*headline, *settings, *reader_notes, Heading("Numbers"), count, *changes, *unmatched]


def find_groups(record: Record, results: pd.DataFrame) -> Mapping[str, GroupKey]:
    """Return what each group in a folder's results stands for, inferring it if the record is too old."""
    return record.groups or infer_groups(results["group"], has_cohorts="cohort" in record.options)


def find_lead(record: Record, results: pd.DataFrame) -> str:
    """Return the rater that leads a folder's report.

    Where the record does not say, it is the winner of a selection, the first model, or the average reader.
    """
    if record.lead:
        return record.lead
    winners = results.loc[results["view"] == "bias_corrected", "rater"]
    people = (*_list_readers(record), AVERAGE_READER, AVERAGE_AIDED, MAJORITY)
    models = (name for name in [*winners, *results["rater"].unique()] if name not in people)
    return next(models, AVERAGE_READER)


# Readers, whose numbers may differ between the folders.


def _list_readers(record: Record) -> list[str]:
    return [*record.options.get("readers", ()), *record.options.get("aided", {}).values()]


def _rename_readers(matches: Mapping[str, str | None]) -> dict[str, str]:
    """Return the name under which each old reader is compared, where that is not their old name."""
    return {old: new or f"former {old}" for old, new in matches.items() if old != new}


def _describe_reader_changes(matches: Mapping[str, str | None], new_record: Record) -> list[Paragraph]:
    changes = [
        f"old {old} is now {new}" if new else f"old {old} has left"
        for old, new in matches.items()
        if old != new
    ]
    changes += [f"{name} is new" for name in _list_readers(new_record) if name not in matches.values()]
    if not changes:
        return []
    listed = "; ".join(changes)
    return [
        Paragraph(f"The readers changed: {listed}. Each is compared with themselves, under the new number.")
    ]


def _warn_of_unmatched_readers(old: Record, new: Record, changed: pd.DataFrame) -> list[Paragraph]:
    """Warn if need be: without the key, a new order of readers shows only as a change in their results."""
    old_readers, new_readers = _list_readers(old), _list_readers(new)
    if not old_readers or not new_readers:
        return []
    has_changed_results = changed[["rater", "versus"]].isin(new_readers).any(axis=None)
    if old_readers == new_readers and not has_changed_results:
        return []
    text = (
        "The readers or their results changed, and private/readers.xlsx is not in both folders, so readers "
        "with the same number may not be the same people."
    )
    return [Paragraph(text)]


# Matching and comparing the results.


def _read_for_matching(folder: Path, record: Record, new_names: Mapping[str, str]) -> pd.DataFrame:
    """Read a folder's results, giving readers and placeholders the names that they have in the other."""

    def rename(name: str) -> str:
        return new_names.get(name, name)

    def rename_in_group(group: str) -> str:
        return _PLACEHOLDER_IN_GROUP.sub(lambda match: rename(match[0]), group)

    results = read_results(folder / "results.csv")
    raters = results[["rater", "versus"]]
    is_reader_pair = raters.isin(record.options.get("readers", ())).all(axis=1).to_numpy()
    names = raters.map(rename).to_numpy(copy=True)
    # Agreement between two readers has no direction, so their order must not keep it from its match.
    names[is_reader_pair] = np.sort(names[is_reader_pair], axis=1)
    results[["rater", "versus"]] = names
    results["label"] = results["label"].map(rename)
    results["group"] = results["group"].map(rename_in_group)
    results["threshold"] = ["" if np.isnan(value) else f"{value:.10g}" for value in results["threshold"]]
    return results.assign(repeat=results.groupby(_KEYS).cumcount())


def _pair_results(old: pd.DataFrame, new: pd.DataFrame, groups: Mapping[str, GroupKey]) -> pd.DataFrame:
    """Return `pairs`, with the columns has_few_cases and is_whole_cohort added."""
    pairs = old.merge(new, on=_UNIQUE_KEYS, suffixes=("_old", "_new"))
    cohorts = [name for name, key in groups.items() if not (key.is_subgroup or key.between)]
    return pairs.assign(
        has_few_cases=_has_few_cases(pairs, groups), is_whole_cohort=pairs["group"].isin(cohorts)
    )


def _has_few_cases(pairs: pd.DataFrame, groups: Mapping[str, GroupKey]) -> pd.Series:
    """Return a mask of the results of a tiny class, group or view, and of differences from one."""
    sizes = pairs[["denominator_old", "denominator_new"]].min(axis=1)

    group_sizes = sizes[pairs["metric"] == "accuracy"].groupby(pairs["group"]).max()
    tiny_groups = {name for name, size in group_sizes.items() if size < FEW_CASES}
    differences = {name for name, key in groups.items() if tiny_groups.intersection(key.between or ())}
    in_tiny_group = pairs["group"].isin((tiny_groups & groups.keys()) | differences)

    class_keys = [pairs[name] for name in ("group", "view", "rater", "versus", "label")]
    class_sizes = sizes.where(pairs["metric"] == "sensitivity").groupby(class_keys).transform("max")

    # The denominator of a difference between views counts the cases of both.
    view_sizes = sizes.groupby([pairs["group"], pairs["view"]]).max().to_dict()
    first_views = [view.partition(" - ")[0] for view in pairs["view"]]
    first_view_sizes = np.array(
        [view_sizes.get(key, np.nan) for key in zip(pairs["group"], first_views, strict=True)]
    )

    return (sizes < FEW_CASES) | in_tiny_group | (class_sizes < FEW_CASES) | (first_view_sizes < FEW_CASES)


def _has_changed(pairs: pd.DataFrame | Mapping[str, Any], columns: Sequence[str]) -> np.ndarray:
    """Return whether any of these columns changed, for each pair or for a single one.

    Two machines differ in the last digits, and limits are resampled in single precision.
    """
    masks = []
    for column in columns:
        old, new = pairs[f"{column}_old"], pairs[f"{column}_new"]
        if column in _TEXTS:
            masks.append(old != new)
        elif column in _LIMITS:
            masks.append(~np.isclose(old, new, rtol=1e-5, atol=1e-6, equal_nan=True))
        else:
            masks.append(~np.isclose(old, new, rtol=1e-9, atol=1e-12, equal_nan=True))
    return np.any(masks, axis=0)


def _classify_pairs(pairs: pd.DataFrame) -> pd.Series:
    """Return each pair's key in `_KIND_TITLES`."""
    values = pairs[[f"{column}_{side}" for column in _ESTIMATE_AND_LIMITS for side in ("old", "new")]]
    exceeds_one = (values.abs() > 1 + 1e-9).any(axis=1)
    masks = {  # the first that holds decides
        "threshold": pairs["threshold"] != "",
        "unbounded": exceeds_one.groupby(pairs["metric"]).transform("any"),
        "further": ~pairs["is_whole_cohort"] | (pairs["view"] != "") | (pairs["versus"] != ""),
        "class": pairs["label"] != "",
    }
    kinds = np.select([mask.to_numpy(bool) for mask in masks.values()], list(masks), "overall")
    return pd.Series(kinds, pairs.index)


def _measure_change(pairs: pd.DataFrame, column: str, *, relative: bool) -> pd.Series:
    """Return the size of each change: infinite where a value becomes or stops being undefined or infinite."""
    old, new = pairs[f"{column}_old"], pairs[f"{column}_new"]
    scale = np.maximum(1, np.maximum(old.abs(), new.abs())) if relative else 1
    return ((new - old).abs() / scale).fillna(np.inf).where(_has_changed(pairs, [column]), 0)


def _sort_by_change(pairs: pd.DataFrame, *, relative: bool) -> pd.DataFrame:
    """Return the pairs by falling change in the estimate and then the limits; those of few cases last."""
    estimate, low, high = (
        _measure_change(pairs, column, relative=relative) for column in _ESTIMATE_AND_LIMITS
    )
    return pairs.iloc[np.lexsort((-(low + high), -estimate, pairs["has_few_cases"]))]


# The tables.


def _tabulate_headline(pairs: pd.DataFrame, lead: str, record: Record) -> list[ReportTable]:
    # A model has no Fleiss' kappa; readers with no reference standard have little else.
    metrics = dict.fromkeys([record.options.get("primary_metric"), *HEADLINES[:3], "fleiss_kappa"])
    is_overall = pairs["is_whole_cohort"] & (pairs["view"] == "") & (pairs["label"] == "")
    overall = pairs[is_overall & (pairs["rater"] == lead)]
    overall = overall.assign(p_value_old=np.nan, p_value_new=np.nan)  # left out, to fit the screen
    rows = []
    for versus in ("", AVERAGE_READER):
        for metric in metrics:
            matches = overall[(overall["metric"] == metric) & (overall["versus"] == versus)]
            rows += _format_rows(matches, show_rater=True)
    return (
        [ReportTable("headline", "Headline results", _CHANGE_COLUMNS, rows, numbered=False)] if rows else []
    )


def _tabulate_changes(pairs: pd.DataFrame, changed: pd.DataFrame, limit: int | None) -> list[ReportTable]:
    """Return a table of the largest changes for each kind of result that has any."""
    kinds = _classify_pairs(pairs).loc[changed.index]
    show_rater = pairs["rater"].nunique() > 1
    tables = []
    for kind, title in _KIND_TITLES.items():
        subset = changed[kinds == kind]
        if subset.empty:
            continue
        rows = _format_rows(_sort_by_change(subset, relative=kind == "unbounded").iloc[:limit], show_rater)
        hidden_count = len(subset) - len(rows)
        if not hidden_count:
            footnote = ""
        elif subset["has_few_cases"].any():
            footnote = f"{hidden_count} more not shown; results of under {FEW_CASES} cases come last."
        else:
            footnote = f"{hidden_count} more not shown; none changed by more."
        tables.append(ReportTable(kind, title, _CHANGE_COLUMNS, rows, footnote=footnote, numbered=False))
    return tables


def _tabulate_unmatched(
    anchor: str, title: str, results: pd.DataFrame, others: pd.DataFrame, show_all: bool
) -> list[ReportTable]:
    """Count the results that `others` lacks, each under the first of its keys that is missing there."""
    is_matched = results.set_index(_UNIQUE_KEYS).index.isin(others.set_index(_UNIQUE_KEYS).index)
    unmatched = results[~is_matched]
    rows: list[list[str | int]] = []
    for key, key_title in _KEY_TITLES.items():
        is_absent = (unmatched[key] != "") & ~unmatched[key].isin(others[key])
        if is_absent.any():
            rows.append(
                [key_title, _join_names(unmatched.loc[is_absent, key], show_all), int(is_absent.sum())]
            )
        unmatched = unmatched[~is_absent]
    if not unmatched.empty:
        names = pd.Series([_name_result(row, show_rater=True) for row in unmatched.to_dict("records")])
        rows.append(["Other", _join_names(names, show_all), len(unmatched)])
    columns = [ReportColumn("", "left"), ReportColumn("Which", "left"), ReportColumn("Results")]
    return [ReportTable(anchor, title, columns, rows, numbered=False)] if rows else []


def _join_names(names: pd.Series, show_all: bool) -> str:
    distinct = list(names.unique())
    if show_all or len(distinct) <= _MAX_NAMES_LISTED:
        return " | ".join(distinct)
    return " | ".join(distinct[:_MAX_NAMES_LISTED]) + f" and {len(distinct) - _MAX_NAMES_LISTED} more"


def _format_rows(pairs: pd.DataFrame, show_rater: bool) -> list[list[Cell]]:
    return [
        [
            _name_result(row, show_rater),
            _format_side(row, "old"),
            _format_side(row, "new"),
            _format_change(row),
        ]
        for row in pairs.to_dict("records")
    ]


def _name_result(row: Mapping[str, Any], show_rater: bool) -> str:
    raters = " v ".join(filter(None, [row["rater"], row["versus"]])) if show_rater or row["versus"] else ""
    metric = f"{row['metric']} at {row['threshold']}" if row["threshold"] else row["metric"]
    return ", ".join(filter(None, [metric, row["label"], raters, row["group"], row["view"]]))


def _format_side(row: Mapping[str, Any], side: str) -> Cell:
    """Return the "old" or the "new" estimate, with its limits, counts and p value where it has them."""
    estimate, low, high, p_value, numerator, denominator = (row[f"{name}_{side}"] for name in _NUMBERS)
    parts = [_format_number(estimate)]
    if not np.isnan([low, high]).all():
        parts.append(f"({_format_number(low)}, {_format_number(high)})")
    if not np.isnan([numerator, denominator]).any():
        parts.append(f"{numerator:.8g}/{denominator:.8g}")
    if not np.isnan(p_value):
        parts.append(f"p={p_value:.2g}")
    return _align(" ".join(parts), estimate)


def _format_number(value: float) -> str:
    if np.isnan(value):
        return "NA"
    return f"{value:.3f}" if abs(value) < 10 else f"{value:.1f}"


def _format_change(row: Mapping[str, Any]) -> Cell:
    """Return the change in the estimate or, where that stayed, the name of what did change."""
    if not _has_changed(row, ["estimate"]):
        return next((name for name, columns in _OTHER_CHANGES.items() if _has_changed(row, columns)), "none")
    change = row["estimate_new"] - row["estimate_old"]
    if np.isnan(change):
        return "NA"
    return _align(f"{change:+.3f}" if abs(change) >= 0.001 else f"{change:+.1e}", change)


def _align(text: str, value: float) -> Cell:
    """Return a cell for a text that opens with this value, which has a decimal point if it is finite."""
    return AlignedText(text, text.partition(".")[0]) if np.isfinite(value) else text
