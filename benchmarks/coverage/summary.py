"""Runs become coverage and width, and are held against the targets."""

import numpy as np
from matplotlib.figure import Figure

KEYS = ["view", "metric", "class", "threshold"]
COLUMNS = [*KEYS, "true", "estimate", "low", "high"]
LEAST_MEAN, LEAST_ANYWHERE, MOST_WIDTH = 0.93, 0.91, 1.5
# With fewer intervals than this, chance alone often takes a true 95% under 91%.
FEWEST_INTERVALS = 200
HEADLINE = {
    "Accuracy": ("accuracy", "", -1),
    "Balanced accuracy": ("balanced_accuracy", "", -1),
    "Macro F1": ("macro_f1", "", -1),
    "Sensitivity, rarest class": ("sensitivity", "rarest", -1),
    "AUROC, rarest class": ("auroc", "rarest", -1),
    "AUROC, commonest class": ("auroc", "commonest", -1),
    "Net benefit at 0.2, commonest class": ("net_benefit", "commonest", 0.2),
}


def cells(rows):
    """One row for each metric, class and threshold. Width is in units of 3.92 SD of the estimate."""
    rows = rows[np.isfinite(rows["true"])].assign(
        threshold=lambda frame: frame["threshold"].astype(float).fillna(-1)
    )
    given = rows["low"].notna()
    held = (rows["low"] <= rows["true"] + 1e-9) & (rows["true"] - 1e-9 <= rows["high"])
    rows = rows.assign(given=given, held=held.where(given).astype(float), width=rows["high"] - rows["low"])
    with np.errstate(all="ignore"):
        found = rows.groupby(KEYS).agg(
            true=("true", "mean"),
            runs=("given", "size"),
            intervals=("given", "sum"),
            coverage=("held", "mean"),
            width=("width", "mean"),
            spread=("estimate", "std"),
            zero_width=("width", lambda widths: (widths == 0).sum()),
        )
    return found.assign(width=found["width"] / (3.92 * found.pop("spread"))).reset_index()


def pick(frame, key):
    return frame[(frame["view"] == "") & (frame[["metric", "class", "threshold"]] == key).all(axis=1)]


def format_coverage_and_width(frame):
    judged = frame[frame["intervals"] >= np.minimum(FEWEST_INTERVALS, 0.75 * frame["runs"])]
    pooled = (frame["coverage"] * frame["intervals"]).sum() / frame["intervals"].sum()
    widths = frame["width"][frame["true"].between(0.1, 0.9) & np.isfinite(frame["width"])]
    width = f"{widths.median():.2f} ({widths.max():.2f})" if len(widths) else ""
    return f"{100 * pooled:.1f} ({100 * judged['coverage'].min():.1f}) | {width}"


def _figure(default, textbook, path):
    figure = Figure(figsize=(7.5, 3.4), layout="constrained")
    axes = figure.subplots()
    for frame, name, shift, style in (
        (default, "clineval's default", -0.16, {"color": "#0072B2"}),
        (
            textbook,
            "textbook stratified bootstrap",
            0.16,
            {"color": "#D55E00", "marker": "x", "linewidths": 1},
        ),
    ):
        points = [
            (100 * value, place + shift)
            for place, key in enumerate(HEADLINE.values())
            for value in pick(frame, key)["coverage"]
        ]
        axes.scatter(*zip(*points, strict=True), s=16, alpha=0.7, label=name, **style)
    axes.axvline(95, color="0.3", linewidth=0.8, zorder=0)
    axes.set_yticks(range(len(HEADLINE)), HEADLINE)
    axes.set(
        xlabel="Intervals that held the truth (%), one point for each scenario",
        xlim=(0, 101),
        ylim=(len(HEADLINE) - 0.5, -0.5),
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left")
    figure.savefig(path, dpi=130)


def _misses(ours):
    judged = ours[ours["intervals"] >= FEWEST_INTERVALS]
    means = judged.groupby(["view", "metric", "class"])["coverage"].transform("mean")
    overall = judged["metric"].isin(["accuracy", "balanced_accuracy", "macro_f1"])
    benefit = (judged["metric"] == "net_benefit") & (judged["class"] == "commonest")
    # At a low threshold a fixed design leaves the estimate almost no spread, yet one case could be missed.
    benefit &= ~(judged["scenario"].str.endswith("fixed") & (judged["threshold"] <= 0.1))
    bounded = (judged["view"] == "") & (overall | benefit) & judged["true"].between(0.1, 0.9)
    short = (judged["coverage"] < LEAST_ANYWHERE) | (means < LEAST_MEAN) | (judged["zero_width"] > 0)
    return judged[short | (bounded & (judged["width"] > MOST_WIDTH))]


def report(all_cells, folder):
    """Whether every target was met."""
    all_cells.to_csv(folder / "coverage.csv", index=False, float_format="%.3g", lineterminator="\n")
    default, textbook = (all_cells[all_cells["study"] == name] for name in ("default", "textbook"))
    ours = all_cells[all_cells["study"] != "textbook"]
    _figure(default, textbook, folder / "coverage.png")
    for title, key in HEADLINE.items():
        print(
            f"| {title} |",
            *(f"{format_coverage_and_width(pick(study, key))} |" for study in (default, textbook)),
        )
    print()
    for (view, metric), frame in ours[ours["intervals"] > 0].groupby(["view", "metric"]):
        runs = ours[(ours["view"] == view) & (ours["metric"] == metric)]["runs"].sum()
        print(
            f"| {view} | `{metric}` | {format_coverage_and_width(frame)} |",
            f"{1 - frame['intervals'].sum() / runs:.0%} |",
        )
    misses = _misses(ours)
    print(f"\n{len(misses)} of {(ours['intervals'] >= FEWEST_INTERVALS).sum()} cells miss a target")
    print(misses.round(3).to_string(index=False))
    return misses.empty
