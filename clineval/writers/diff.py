"""What changed between two output folders: the headline, the settings, then numbers by size of change."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clineval.report.blocks import Block, Column, Heading, Paragraph, Table
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, MAJORITY
from clineval.results.methods import FEW_CASES
from clineval.results.metrics import HEADLINES
from clineval.writers.changed_options import compare_options, full_options
from clineval.writers.keys import same_placeholders, same_readers
from clineval.writers.record import GroupKey, Record, groups_from_names, read_record
from clineval.writers.results_csv import read_results

_KEYS = ["group", "view", "rater", "versus", "metric", "label", "threshold"]
_NUMBERS = ["estimate", "conf_low", "conf_high", "p_value", "numerator", "denominator"]
_SPREAD = ["run_sd"]
_WORDS = ["method", "note"]
_LIMITS = ("conf_low", "conf_high")
_NAMES_LISTED = 8
_IN_A_GROUP = re.compile(r"\(withheld \w+ \d+\)")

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
    settings = _setting_tables((old, new), *records)
    people = same_readers(old, new)
    renumbered = {was: now or f"former {was}" for was, now in (people or {}).items() if was != now}
    before = _results(old, records[0], same_placeholders(old, new) | renumbered)
    after = _results(new, records[1], {})
    groups = groups_in(records[1], after)
    pairs = before.merge(after, on=[*_KEYS, "repeat"], suffixes=("_old", "_new"))
    pairs["tiny"] = _rests_on_few(pairs, groups)
    pairs["main"] = pairs["group"].isin(
        [name for name, key in groups.items() if not (key.is_subgroup or key.between)]
    )
    changed = pairs[_differs(pairs, [*_NUMBERS, *_SPREAD, *_WORDS])]
    membership = [
        *_unmatched("gone", "Results only in the old folder", before, after, show_all),
        *_unmatched("added", "Results only in the new folder", after, before, show_all),
    ]
    was, now = map(_readers, records)
    readers = _unsure_readers(was, now, changed) if people is None else _moved_readers(people, now)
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
    headline = [] if changed.empty else _headline(pairs, lead_in(records[1], after), records[1])
    return [*headline, *settings, *readers, Heading("Numbers"), count, *tables, *membership]


def _readers(record: Record) -> list[str]:
    return [*record.options.get("readers", ()), *record.options.get("aided", {}).values()]


def groups_in(record: Record, results: pd.DataFrame) -> Mapping[str, GroupKey]:
    return record.groups or groups_from_names(results["group"], has_cohorts="cohort" in record.options)


def _moved_readers(people: Mapping[str, str | None], readers: Sequence[str]) -> list[Paragraph]:
    moves = [
        f"old {was} is now {now}" if now else f"old {was} has left"
        for was, now in people.items()
        if was != now
    ]
    moves += [f"{name} is new" for name in readers if name not in people.values()]
    text = f"The readers changed: {'; '.join(moves)}. Each is compared with themselves, under the new number."
    return [Paragraph(text)] if moves else []


def _unsure_readers(old: Sequence[str], new: Sequence[str], changed: pd.DataFrame) -> list[Paragraph]:
    """Without the key, a new order of readers shows only as a change in their results."""
    moved = changed[["rater", "versus"]].isin(new).any(axis=None)
    text = (
        "The readers or their results changed, and private/readers.xlsx is not in both folders, so readers "
        "with the same number may not be the same people."
    )
    return [Paragraph(text)] if old and new and (old != new or moved) else []


def lead_in(record: Record, results: pd.DataFrame) -> str:
    """Where the record does not say: the winner of a selection, the first model, or the average reader."""
    names = [*results.loc[results["view"] == "bias_corrected", "rater"], *results["rater"].unique()]
    people = (*_readers(record), AVERAGE_READER, AVERAGE_AIDED, MAJORITY)
    return record.lead or next((name for name in names if name not in people), AVERAGE_READER)


def _headline(pairs: pd.DataFrame, lead: str, record: Record) -> list[Table]:
    # A model has no Fleiss' kappa; readers with no reference standard have little else.
    metrics = dict.fromkeys([record.options.get("primary_metric"), *HEADLINES[:3], "fleiss_kappa"])
    main = pairs[pairs["main"] & (pairs["rater"] == lead) & (pairs["view"] + pairs["label"] == "")]
    rows = [
        _row(row | {"p_value_old": np.nan, "p_value_new": np.nan}, several_raters=True)  # to fit the screen
        for versus in ("", AVERAGE_READER)
        for metric in metrics
        for row in main[(main["metric"] == metric) & (main["versus"] == versus)].to_dict("records")
    ]
    return [Table("headline", "Headline results", _CHANGE_COLUMNS, rows, numbered=False)] if rows else []


def _rests_on_few(pairs: pd.DataFrame, groups: Mapping[str, GroupKey]) -> pd.Series:
    """Results of a tiny class or group, and differences from such a group."""
    sizes = pairs[["denominator_old", "denominator_new"]].min(axis=1)
    of_groups = sizes[pairs["metric"] == "accuracy"].groupby(pairs["group"]).max()
    tiny = {name for name, size in of_groups.items() if size < FEW_CASES}
    in_tiny_group = pairs["group"].isin(
        [name for name, key in groups.items() if tiny & {name, *(key.between or ())}]
    )
    class_keys = [pairs[name] for name in ("group", "view", "rater", "versus", "label")]
    of_class = sizes.where(pairs["metric"] == "sensitivity").groupby(class_keys).transform("max")
    of_views = sizes.groupby([pairs["group"], pairs["view"]]).max().to_dict()
    # The denominator of a difference between views counts the cases of both.
    firsts = zip(pairs["group"], (view.partition(" - ")[0] for view in pairs["view"]), strict=True)
    of_first_view = np.array([of_views.get(each, np.nan) for each in firsts])
    return (sizes < FEW_CASES) | in_tiny_group | (of_class < FEW_CASES) | (of_first_view < FEW_CASES)


def _results(folder: Path, record: Record, renamed: Mapping[str, str]) -> pd.DataFrame:
    """`renamed` gives readers and placeholders the names that they have in the other folder."""
    results = read_results(folder / "results.csv")
    # Agreement between two readers has no direction, so their order must not keep it from its match.
    mutual = results[["rater", "versus"]].isin(record.options.get("readers", ())).all(axis=1).to_numpy()
    raters = results[["rater", "versus"]].map(lambda name: renamed.get(name, name)).to_numpy(copy=True)
    raters[mutual] = np.sort(raters[mutual], axis=1)
    results[["rater", "versus"]] = raters
    results["label"] = results["label"].map(lambda name: renamed.get(name, name))
    results["group"] = results["group"].map(
        lambda group: _IN_A_GROUP.sub(lambda found: renamed.get(found[0], found[0]), group)
    )
    results["threshold"] = ["" if np.isnan(value) else f"{value:.10g}" for value in results["threshold"]]
    return results.assign(repeat=results.groupby(_KEYS).cumcount())


def _setting_tables(folders: tuple[Path, Path], old: Record, new: Record) -> list[Block]:
    # The full options say all that a study file can.
    passed_over = "study file" if all(map(full_options, folders)) else None

    def inputs(record: Record) -> dict[str, str]:
        return {source.role: source.sha256[:16] for source in record.inputs if source.role != passed_over}

    options, unknown = compare_options(folders, (old, new))
    changes = {
        ("versions", "Changed versions"): _changed(old.versions, new.versions),
        ("inputs", "Changed inputs (start of SHA-256)"): _changed(inputs(old), inputs(new)),
        ("options", "Changed options"): options,
    }
    columns = [Column(name, "left") for name in ("", "Old", "New")]
    blocks: list[Block] = [
        Table(anchor, title, columns, [[name, *values] for name, values in changed.items()], numbered=False)
        for (anchor, title), changed in changes.items()
        if changed
    ]
    if unknown:
        text = f"Not compared, since private/study.toml is not in both folders: {', '.join(unknown)}."
        blocks.append(Paragraph(text))
    return blocks


def _changed(old: Mapping[str, str], new: Mapping[str, str]) -> Mapping[str, tuple[str, str]]:
    return {
        name: (old.get(name, "not given"), new.get(name, "not given"))
        for name in {**old, **new}
        if old.get(name) != new.get(name)
    }


def _moved(column: str, old: Any, new: Any) -> Any:
    """Two machines differ in the last digits, and limits are resampled in single precision."""
    if column in _WORDS:
        return old != new
    noise = (1e-5, 1e-6) if column in _LIMITS else (1e-9, 1e-12)
    return ~np.isclose(old, new, *noise, equal_nan=True)


def _differs(pairs: pd.DataFrame | Mapping[str, Any], columns: Sequence[str]) -> np.ndarray:
    return np.any([_moved(name, pairs[f"{name}_old"], pairs[f"{name}_new"]) for name in columns], axis=0)


def _kinds(pairs: pd.DataFrame) -> pd.Series:
    values = pairs[[f"{name}_{side}" for name in _NUMBERS[:3] for side in ("old", "new")]]
    unbounded = (values.abs() > 1 + 1e-9).any(axis=1).groupby(pairs["metric"]).transform("any")
    further = ~pairs["main"] | (pairs["view"] != "") | (pairs["versus"] != "")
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
    order = (
        f"results of under {FEW_CASES} cases come last" if changed["tiny"].any() else "none changed by more"
    )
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
    if _differs(row, ["estimate"]):
        change = row["estimate_new"] - row["estimate_old"]
        return "NA" if np.isnan(change) else f"{change:+.3f}" if abs(change) >= 0.001 else f"{change:+.1e}"
    others = {
        "counts": ["numerator", "denominator"],
        "interval": _LIMITS,
        "p value": ["p_value"],
        "SD of runs": _SPREAD,
        "method": ["method"],
        "note": ["note"],
    }
    return next((name for name, columns in others.items() if _differs(row, columns)), "none")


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
