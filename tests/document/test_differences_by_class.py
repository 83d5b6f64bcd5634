"""What the forests of differences draw, class by class, against the raw table."""

import pytest

from tests.document.building import figures_in
from tests.printed import drawn
from tests.printed.oracle import Key, Oracle
from tests.printed.study import CLASSES, COHORTS, MODELS, READERS, UNKNOWN, full_table


@pytest.fixture(scope="module")
def results(run):
    return run(
        full_table(),
        classes=CLASSES,
        unknown=[UNKNOWN],
        models={name: name + "_{}" for name in MODELS},
        readers=READERS,
        cohort="cohort",
        metrics=["sensitivity", "specificity", "ppv", "auroc"],
    )


@pytest.mark.parametrize(
    ("section", "title", "versus", "series", "measures"),
    [
        ("models", "Differences between models", "old", "new minus old", ["sensitivity", "PPV", "AUROC"]),
        (
            "readers",
            "Model minus the average reader",
            "readers",
            "new minus the average reader",
            ["sensitivity", "specificity"],
        ),
    ],
    ids=["models", "readers"],
)
def test_forest_of_differences(results, section, title, versus, series, measures):
    figure, oracle = figures_in(results, section)[f"{title}, by class"], Oracle(full_table())
    assert [drawn.title(axes) for axes in figure.axes] == [f"Difference in {name}" for name in measures]
    for axes, metric in zip(figure.axes, map(str.lower, measures), strict=True):
        assert [line[:, 0].tolist() for line in drawn.curves(axes)] == [[0, 0]]
        for cohort, each in zip(COHORTS, results.cohorts, strict=True):
            marks = drawn.forest(figure, drawn.title(axes), f"{series}, {cohort}")
            assert [label for label, _, _ in marks] == CLASSES
            for label, _, mark in marks:
                key = Key(metric, "new", cohort, label, versus)
                row = results.estimates.get(metric, "new", label, group=each.group, versus=versus)
                assert mark == pytest.approx([oracle.value(key), row.conf_low, row.conf_high]), key
