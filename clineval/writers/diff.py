"""What changed between two output folders: the headline, the settings, then numbers by size of change."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clineval.analyses.readers import AVERAGE_AIDED, AVERAGE_READER, MAJORITY
from clineval.analyses.selection import CORRECTED
from clineval.document.blocks import Block, Column, Heading, Paragraph, Table
from clineval.writers.reader_key import READER, same_readers
from clineval.writers.record import Record, read_record
from clineval.writers.results_csv import read_results

_KEYS = ["group", "view", "rater", "versus", "metric", "label", "threshold"]
_NUMBERS = ["estimate", "conf_low", "conf_high", "p_value", "numerator", "denominator"]
_WORDS = ["method", "note"]
_NOISE = {"rtol": 1e-9, "atol": 1e-12}  # two machines differ in the last digits
_NAMES_LISTED = 8
_HEADLINES = ("accuracy", "balanced_accuracy", "macro_auroc")
_TINY = 10  # with fewer cases than this, a result jumps with each one

# Each kind of row is ranked on its own, so that the numerous and the jumpy do not bury the headline.
_KINDS = {
    "overall": "Overall results",
    "class": "Results by class",
    "further": "Subgroups, other views and differences",
    "unbounded": "Ratios and other unbounded measures, by relative change",
    "threshold": "Results at thresholds",
}
_CHANGE_COLUMNS = [Column("", "left"), Column("Old"), Column("New"), Column("Change")]
_NOUNS = {"rater": "Rater", "versus": "Comparison with", "group": "Group", "view": "View", "label": "Class"}
_NOUNS |= {"metric": "Metric", "threshold": "Threshold"}


def compare_folders(old: Path, new: Path, *, show_all: bool = False, limit: int = 12) -> Sequence[Block]:
    """The differences, with the `limit` largest changes of each kind unless `show_all`."""
    records = read_record(old), read_record(new)
    settings = _setting_tables(*records)
    people = same_readers(old, new)
    renumbered = {was: now or f"former {was}" for was, now in (people or {}).items() if was != now}
    before, after = _results(old, renumbered), _results(new, {})
    pairs = before.merge(after, on=[*_KEYS, "repeat"], suffixes=("_old", "_new"))
    pairs["tiny"] = _rests_on_few(pairs)
    changed = pairs[_differs(pairs, _NUMBERS) | _differs(pairs, _WORDS)]
    membership = [
        *_unmatched("gone", "Results only in the old folder", before, after, show_all),
        *_unmatched("added", "Results only in the new folder", after, before, show_all),
    ]
    readers = _unsure_readers(before, after, changed) if people is None else _moved_readers(people, after)
    if not settings and not readers and not membership and changed.empty:
        return [Paragraph(f"Nothing changed: the same versions, inputs, options and {len(pairs)} results.")]
    count = Paragraph(f"{len(changed) or 'None'} of the {len(pairs)} results in both folders changed.")
    kinds = _kinds(pairs).loc[changed.index]
    several_raters = pairs["rater"].nunique() > 1
    tables = [
        _changes(kind, changed[kinds == kind], None if show_all else limit, several_raters)
        for kind in _KINDS
        if (kinds == kind).any()
    ]
    headline = [] if changed.empty else _headline(pairs, _lead(after), records[1])
    return [*headline, *settings, *readers, Heading("Numbers"), count, *tables, *membership]


def _readers(results: pd.DataFrame) -> list[str]:
    return [
        name for name in pd.unique(results[["rater", "versus"]].to_numpy().ravel()) if READER.fullmatch(name)
    ]


def _moved_readers(people: Mapping[str, str | None], after: pd.DataFrame) -> list[Paragraph]:
    moves = [
        f"old {was} is now {now}" if now else f"old {was} has left"
        for was, now in people.items()
        if was != now
    ]
    moves += [f"{name} is new" for name in _readers(after) if name not in people.values()]
    text = f"The readers changed: {'; '.join(moves)}. Each is compared with themselves, under the new number."
    return [Paragraph(text)] if moves else []


def _unsure_readers(before: pd.DataFrame, after: pd.DataFrame, changed: pd.DataFrame) -> list[Paragraph]:
    """Without the key, a new order of readers shows only as a change in their results."""
    old, new = set(_readers(before)), set(_readers(after))
    text = (
        "The readers or their results changed, and private/readers.xlsx is not in both folders, so readers "
        "with the same number may not be the same people."
    )
    return [Paragraph(text)] if old and new and (old != new or _readers(changed)) else []


def _lead(results: pd.DataFrame) -> str:
    """The winner of a selection, else the first model, else the average reader."""
    names = [*results.loc[results["view"] == CORRECTED, "rater"], *results["rater"].unique()]
    panel = (AVERAGE_READER, AVERAGE_AIDED, MAJORITY)
    return next((name for name in names if name not in panel and not READER.fullmatch(name)), AVERAGE_READER)


def _headline(pairs: pd.DataFrame, lead: str, record: Record) -> list[Table]:
    metrics = dict.fromkeys(
        [record.options.get("primary_metric"), *_HEADLINES, "fleiss_kappa" * (lead == AVERAGE_READER)]
    )
    depth = pairs["group"].str.count("=")
    main = pairs[(depth == depth.min()) & (pairs["rater"] == lead) & (pairs["view"] + pairs["label"] == "")]
    rows = [
        _row(row | {"p_value_old": np.nan, "p_value_new": np.nan}, several_raters=True)  # to fit the screen
        for versus in ("", AVERAGE_READER)
        for metric in metrics
        for row in main[(main["metric"] == metric) & (main["versus"] == versus)].to_dict("records")
    ]
    return [Table("headline", "Headline results", _CHANGE_COLUMNS, rows, numbered=False)] if rows else []


def _rests_on_few(pairs: pd.DataFrame) -> pd.Series:
    """Results of a tiny class or group, and differences from such a group."""
    sizes = pairs[["denominator_old", "denominator_new"]].min(axis=1)
    of_groups = sizes[pairs["metric"] == "accuracy"].groupby(pairs["group"]).max()
    tiny = [group for group, size in of_groups.items() if size < _TINY]
    sides = {
        group: any(f" - {each} - " in f" - {group} - " for each in tiny) for group in pairs["group"].unique()
    }
    few_of_class = (pairs["note_old"] + pairs["note_new"]).str.contains(r"only \d case")
    return (sizes < _TINY) | pairs["group"].map(sides).astype(bool) | few_of_class


def _results(folder: Path, renumbered: Mapping[str, str]) -> pd.DataFrame:
    results = read_results(folder / "results.csv")
    raters = results[["rater", "versus"]].map(lambda name: renumbered.get(name, name)).to_numpy(copy=True)
    # Agreement between two readers has no direction, so their order must not keep it from its match.
    mutual = np.array(
        [all(re.fullmatch(r"Reader \d+", name) for name in pair) for pair in raters], dtype=bool
    )
    raters[mutual] = np.sort(raters[mutual], axis=1)
    results[["rater", "versus"]] = raters
    results["threshold"] = ["" if np.isnan(value) else f"{value:.10g}" for value in results["threshold"]]
    return results.assign(repeat=results.groupby(_KEYS).cumcount())


def _setting_tables(old: Record, new: Record) -> list[Table]:
    def options(record: Record) -> dict[str, str]:
        # The order of a mapping's keys means nothing.
        values = record.options | {"seed": record.seed}
        return {name: json.dumps(value, ensure_ascii=False, sort_keys=True) for name, value in values.items()}

    def inputs(record: Record) -> dict[str, str]:
        return {source.role: source.sha256[:16] for source in record.inputs}

    tables = [
        _setting_table("versions", "Changed versions", old.versions, new.versions),
        _setting_table("inputs", "Changed inputs (start of SHA-256)", inputs(old), inputs(new)),
        _setting_table("options", "Changed options", options(old), options(new)),
    ]
    return [table for table in tables if table.rows]


def _setting_table(anchor: str, title: str, old: Mapping[str, str], new: Mapping[str, str]) -> Table:
    rows = [
        [name, old.get(name, "not given"), new.get(name, "not given")]
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    ]
    return Table(anchor, title, [Column(name, "left") for name in ("", "Old", "New")], rows, numbered=False)


def _differs(pairs: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    old, new = (pairs[[f"{name}_{side}" for name in columns]].to_numpy() for side in ("old", "new"))
    same = old == new if columns[0] in _WORDS else np.isclose(old, new, equal_nan=True, **_NOISE)
    return ~same.all(axis=1)


def _kinds(pairs: pd.DataFrame) -> pd.Series:
    values = pairs[[f"{name}_{side}" for name in _NUMBERS[:3] for side in ("old", "new")]]
    unbounded = (values.abs() > 1 + 1e-9).any(axis=1).groupby(pairs["metric"]).transform("any")
    # With cohorts no row is for all cases, and the main rows are those with the fewest conditions.
    depth = pairs["group"].map(lambda group: group.count("="))
    further = (depth > depth.min()) | (pairs["view"] != "") | (pairs["versus"] != "")
    conditions = [pairs["threshold"] != "", unbounded, further, pairs["label"] != ""]
    kinds = ["threshold", "unbounded", "further", "class"]
    return pd.Series(np.select([each.to_numpy(bool) for each in conditions], kinds, "overall"), pairs.index)


def _size(changed: pd.DataFrame, column: str, *, relative: bool) -> pd.Series:
    """A value that becomes or stops being undefined or infinite has changed as much as one can."""
    old, new = changed[f"{column}_old"], changed[f"{column}_new"]
    scale = np.maximum(1, np.maximum(old.abs(), new.abs())) if relative else 1
    return ((new - old).abs() / scale).fillna(np.inf).where(_differs(changed, [column]), 0)


def _changes(kind: str, changed: pd.DataFrame, limit: int | None, several_raters: bool) -> Table:
    estimate, low, high = (_size(changed, name, relative=kind == "unbounded") for name in _NUMBERS[:3])
    shown = changed.iloc[np.lexsort((-(low + high), -estimate, changed["tiny"]))[:limit]]
    rows = [_row(row, several_raters) for row in shown.to_dict("records")]
    hidden = len(changed) - len(shown)
    order = f"results of under {_TINY} cases come last" if changed["tiny"].any() else "none changed by more"
    footnote = f"{hidden} more not shown; {order}." if hidden else ""
    return Table(kind, _KINDS[kind], _CHANGE_COLUMNS, rows, footnote=footnote, numbered=False)


def _row(row: Mapping[str, Any], several_raters: bool) -> list[str]:
    return [_describe(row, several_raters), _value(row, "old"), _value(row, "new"), _change(row)]


def _describe(row: Mapping[str, Any], several_raters: bool) -> str:
    rater = " v ".join(filter(None, [row["rater"], row["versus"]])) if several_raters or row["versus"] else ""
    metric = f"{row['metric']} at {row['threshold']}" if row["threshold"] else row["metric"]
    return ", ".join(filter(None, [metric, row["label"], rater, row["group"], row["view"]]))


def _value(row: Mapping[str, Any], side: str) -> str:
    estimate, low, high, p_value, numerator, denominator = (row[f"{name}_{side}"] for name in _NUMBERS)
    parts = [_number(estimate)]
    if not np.isnan([low, high]).all():
        parts.append(f"({_number(low)}, {_number(high)})")
    if not np.isnan([numerator, denominator]).any():
        parts.append(f"{numerator:.8g}/{denominator:.8g}")
    if not np.isnan(p_value):
        parts.append(f"p={p_value:.2g}")
    return " ".join(parts)


def _number(value: float) -> str:
    return "NA" if np.isnan(value) else f"{value:.{3 if abs(value) < 10 else 1}f}"


def _change(row: Mapping[str, Any]) -> str:
    """The change in the estimate or, where that stayed, the name of what did change."""

    def moved(*names: str) -> bool:
        old, new = ([row[f"{name}_{side}"] for name in names] for side in ("old", "new"))
        return not np.allclose(old, new, equal_nan=True, **_NOISE)

    if moved("estimate"):
        change = row["estimate_new"] - row["estimate_old"]
        return "NA" if np.isnan(change) else f"{change:+.3f}" if abs(change) >= 0.001 else f"{change:+.1e}"
    others = {
        "counts": moved("numerator", "denominator"),
        "interval": moved("conf_low", "conf_high"),
        "p value": moved("p_value"),
        "method": row["method_old"] != row["method_new"],
        "note": row["note_old"] != row["note_new"],
    }
    return next((name for name, differs in others.items() if differs), "none")


def _unmatched(
    anchor: str, title: str, these: pd.DataFrame, others: pd.DataFrame, show_all: bool
) -> list[Table]:
    """Rows without a counterpart, each counted under the first of its keys that the other folder lacks."""
    keys = [*_KEYS, "repeat"]
    left = these[~these.set_index(keys).index.isin(others.set_index(keys).index)]
    rows: list[list[str | int]] = []
    for key, noun in _NOUNS.items():
        absent = (left[key] != "") & ~left[key].isin(others[key])
        if absent.any():
            rows.append([noun, _listed(left.loc[absent, key], show_all), int(absent.sum())])
        left = left[~absent]
    if not left.empty:
        described = pd.Series([_describe(row, several_raters=True) for row in left.to_dict("records")])
        rows.append(["Other", _listed(described, show_all), len(left)])
    columns = [Column("", "left"), Column("Which", "left"), Column("Results")]
    return [Table(anchor, title, columns, rows, numbered=False)] if rows else []


def _listed(names: pd.Series, show_all: bool) -> str:
    distinct = list(names.unique())
    shown = distinct if show_all else distinct[:_NAMES_LISTED]
    return " | ".join(shown) + (f" and {len(distinct) - len(shown)} more" if shown != distinct else "")
