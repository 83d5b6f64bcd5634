"""The tables of select_by, and the ranking of more models than can be compared."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from tests.document.building import by_name, tables_in
from tests.printed.reading import reads
from tests.printed.textbook import clopper_pearson

TRUTH = np.array(list("ab" * 30))


def wrong_on(**cases):
    """A table in which each model is wrong on these cases, and the option that names the models."""
    flipped = np.where(TRUTH == "a", "b", "a")
    calls = {name: np.where(np.isin(np.arange(60), rows), flipped, TRUTH) for name, rows in cases.items()}
    return pd.DataFrame({"truth": TRUTH, **calls}), {name: name for name in cases}


def accuracy(wrong):
    return (60 - wrong) / 60, clopper_pearson(60 - wrong, 60)


def test_ties_share_a_rank_and_the_resamples_that_they_win(run):
    table, models = wrong_on(poor=range(40), twin=range(6), fair=range(25), best=range(6))
    results = run(table, models=models, select_by="accuracy", metrics="accuracy")
    rows = by_name(tables_in(results, "selection")["Ranking of the models"])
    assert [(name, row["Rank"], row["Cases"], row["Best in resamples"]) for name, row in rows.items()] == [
        ("best", "1", "60", "50.0%"),
        ("twin", "1", "60", "50.0%"),
        ("fair", "3", "60", "0.0%"),
        ("poor", "4", "60", "0.0%"),
    ]
    for row, wrong in zip(rows.values(), [6, 6, 25, 40], strict=True):
        assert reads(row["Accuracy"], "{ci}", *accuracy(wrong))


def test_the_correction_lowers_the_winners_value_and_its_lower_limit_alike(run):
    # Five models that are all but equal, and each wrong on cases of its own.
    table, models = wrong_on(v=range(12), w=range(12, 24), x=range(24, 35), y=range(36, 48), z=range(48, 60))
    results = run(table, models=models, select_by="accuracy", metrics="accuracy", replicates=200)
    row = by_name(tables_in(results, "selection")["The chosen model"])["Accuracy of x"]
    (apparent, (low, high)), corrected = accuracy(11), results.selection.corrected.estimate
    assert corrected < apparent - 0.01
    assert row["Cases"] == "60"
    assert reads(row["Apparent"], "{ci}", apparent, low, high)
    assert reads(row["Corrected for the choice"], "{ci}", corrected, low - (apparent - corrected), high)


def test_a_loss_ranks_lowest_first_and_is_corrected_upward(run, simulation):
    table = simulation().probabilities("x_").probabilities("y_").probabilities("z_").table()
    results = run(
        table, models={name: name + "_{}" for name in "xyz"}, select_by="log_loss", metrics="log_loss"
    )
    losses = {
        name: log_loss(table["truth"], table.filter(like=f"{name}_").sort_index(axis=1)) for name in "xyz"
    }
    rows = by_name(tables_in(results, "selection")["Ranking of the models"])
    assert list(rows) == sorted(losses, key=losses.get)
    assert all(reads(row["Log loss"].split()[0], "{}", losses[name]) for name, row in rows.items())
    apparent, corrected = results.selection.apparent, results.selection.corrected
    moved = corrected.estimate - apparent.estimate
    assert moved > 0
    assert (corrected.conf_low, corrected.conf_high) == pytest.approx(
        (apparent.conf_low, apparent.conf_high + moved)
    )


def test_a_long_ranking_keeps_the_first_twenty_the_leading_model_and_the_last(run):
    table, models = wrong_on(
        **{f"m{wrong}": range(wrong) for wrong in [22, *range(25, 22, -1), *range(1, 22)]}
    )
    tables = tables_in(run(table, models=models, metrics="accuracy"), "selection")
    assert list(tables) == ["Ranking of the models"]
    rows = by_name(tables["Ranking of the models"])
    assert list(rows) == [f"m{wrong}" for wrong in [*range(1, 21), 22, 25]]
    for name, row in rows.items():
        assert row["Rank"] == name[1:]
        assert reads(row["Accuracy"], "{ci}", *accuracy(int(name[1:])))
