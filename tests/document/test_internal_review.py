"""The tables on the second page of an internal review."""

import pandas as pd
from sklearn.metrics import roc_auc_score

from tests.document.building import by_name, tables_in
from tests.helpers import simulated
from tests.printed.reading import reads
from tests.printed.textbook import clopper_pearson

TEMPLATE = {"template": "internal-review"}


def staircase(count):
    """Class c07 has 7 of its cases right, out of as many as there are classes. They come in no order."""
    names = [f"c{right:02}" for right in range(count)]
    rows = [
        (names[right], names[right if case < right else right - 1])
        for right in [*range(1, count, 2), *range(0, count, 2)]
        for case in range(count)
    ]
    return pd.DataFrame(rows, columns=["truth", "predicted"]), names


def test_results_by_class_stand_lowest_upper_limit_first(run):
    table = simulated()
    results = run(table, metrics=["sensitivity", "ppv", "auroc", "oe_ratio"], **TEMPLATE)
    rows, right = by_name(tables_in(results, "review")["Results by class"]), table.truth == table.predicted
    assert list(rows) == list(
        right.groupby(table.truth)
        .agg(lambda own: clopper_pearson(own.sum(), len(own))[1])
        .sort_values()
        .index
    )
    for label, row in rows.items():
        own, p = table.truth == label, table[f"p_{label}"]
        for title, among in {"Sensitivity": own, "PPV": table.predicted == label}.items():
            hits, total = right[among].sum(), among.sum()
            assert row[f"{title} n/N"] == f"{hits}/{total}"
            assert reads(row[f"{title} Estimate"], "{ci}", hits / total, clopper_pearson(hits, total))
        for title, metric, value in [
            ("AUROC", "auroc", roc_auc_score(own, p)),
            ("O:E", "oe_ratio", own.sum() / p.sum()),
        ]:
            found = results.estimates.get(metric, "model", label)
            assert reads(row[title], "{ci}", value, found.conf_low, found.conf_high)


def test_a_released_template_keeps_the_worst_marks_and_the_weakest_classes_on_one_page(run, tmp_path):
    (template := tmp_path / "own.toml").write_text('format = 1\nsections = ["summary", "review"]')
    table, names = staircase(40)
    marks = {"pass_marks": {"sensitivity:*": 0.25}, "accept": "mismatched_classes"}
    results = run(table, metrics="sensitivity", template=template, **marks)
    tables = tables_in(results, "review")
    weakest = list(by_name(tables["Results by class"]))
    assert 5 < len(weakest) < 40 and weakest == names[: len(weakest)]
    assert f"Only the weakest {len(weakest)} are shown" in tables["Results by class"].caption

    failed = {
        f"Sensitivity for {names[right]}" for right in range(40) if clopper_pearson(right, 40)[1] < 0.25
    }
    marks = by_name(tables["Pass marks"])
    assert set(list(marks)[:5]) == failed
    assert [row["Verdict"] for row in marks.values()] == ["Not met"] * 5 + ["Too few cases to say"] * 3
    assert "The first 8 of 40 are shown" in tables["Pass marks"].caption
