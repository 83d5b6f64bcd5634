"""Families of any depth, however they are written down."""

import pandas as pd
import pytest

import clineval
from clineval import InputError, InputWarning
from clineval.inputs.loading import load
from tests.document.building import figures_in
from tests.helpers import row, simulated
from tests.printed import drawn

LEVELS = [
    {"Gut": ("colon", "kidney"), "lung": ("lung",), "Female": ("breast", "ovary")},
    {"Trunk": ("colon", "kidney", "lung"), "Female": ("breast", "ovary")},
]
FLAT = {"Trunk": ["Gut", "lung"], "Gut": ["colon", "kidney"], "Female": ["breast", "ovary"]}
WIDE = pd.DataFrame(
    [
        ["colon", "Gut", "Trunk"],
        ["kidney", "Gut", "Trunk"],
        ["lung", "", "Trunk"],
        ["breast", "Female", ""],
        ["ovary", "Female", "Female"],
        ["skin", "Other", ""],
    ],
    columns=["class", "family", "system"],
)
PARENTS = pd.DataFrame(
    [(member, family) for family, members in FLAT.items() for member in members], columns=["node", "parent"]
)


def levels(families, **options):
    study, _ = load(simulated(), families=families, **options)
    return [each.list_members(study.cases.classes) for each in study.hierarchy]


@pytest.mark.parametrize(
    "families",
    [
        FLAT,
        {"Trunk": [{"Gut": ["colon", "kidney"]}, "lung"], "Female": ["breast", "ovary"]},
        FLAT | {"Everything": ["Trunk", "Female"]},
        WIDE,
        WIDE.iloc[:, ::-1],
        WIDE.assign(reviewer=["Okafor", "Okafor", "Okafor", "Whitby", "Whitby", "Whitby"]),
        WIDE[1:].set_axis(WIDE.iloc[0], axis=1),
        PARENTS,
        PARENTS.iloc[:, ::-1],
        WIDE.assign(code=[f"C{number}" for number in range(6)])[["code", *WIDE]],
    ],
)
def test_every_way_of_writing_it_gives_the_same_levels(families):
    assert levels(families) == LEVELS


def test_a_study_file_names_the_table_beside_it(tmp_path):
    simulated().to_csv(tmp_path / "cases.csv", index=False)
    WIDE.to_excel(tmp_path / "tree.xlsx", index=False)
    (tmp_path / "study.toml").write_text(
        'table = "cases.csv"\nfamilies = "tree.xlsx"\nmetrics = ["accuracy"]'
    )
    folder = clineval.evaluate(tmp_path / "study.toml", formats=[]).report(tmp_path / "out")
    assert "tree.xlsx" not in (folder / "record.json").read_text()
    assert list(clineval.evaluate(folder / "private" / "study.toml").confusion(view="families_2")) == [
        "Trunk",
        "Female",
    ]


def test_each_level_has_its_matrix_and_measures():
    table = simulated()
    result = clineval.evaluate(table, families=FLAT, replicates=20, metrics=["accuracy"])
    assert list(result.confusion().index) == ["colon", "kidney", "lung", "breast", "ovary"]
    for view, level in zip(("families", "families_2"), LEVELS, strict=True):
        family = {name: family for family, names in level.items() for name in names}
        truth, call = table["truth"].map(family), table["predicted"].map(family)
        assert row(result.tidy(), "accuracy", view=view)["numerator"] == (truth == call).sum()
        assert (result.confusion(view=view) == pd.crosstab(truth, call).loc[list(level), list(level)]).all(
            axis=None
        )
    figure = figures_in(result._results, "families")["Confusion matrix of families (level 2)"]
    assert set(map(str, pd.crosstab(truth, call).to_numpy().ravel())) <= {
        text for text, _, _ in drawn.texts(figure)
    }


def test_a_stated_order_of_classes_stands():
    order = ["ovary", "colon", "breast", "kidney", "lung"]
    assert list(load(simulated(), families=FLAT, classes=order)[0].cases.classes) == order


def test_a_family_may_have_the_name_of_one_of_its_classes():
    assert levels({"colon": ["colon", "kidney"], "Trunk": ["colon", "lung"]})[1]["Trunk"] == (
        "colon",
        "kidney",
        "lung",
    )


def test_a_class_that_the_table_lacks_is_named():
    with pytest.warns(InputWarning, match='gives none for "kidney"'):
        clineval.evaluate(simulated(), families=WIDE.drop(index=1), replicates=20, metrics="accuracy")


@pytest.mark.parametrize(
    ("families", "message"),
    [
        ({"A": ["B", "colon"], "B": ["A"]}, "in a circle"),
        ({"A": ["C"], "B": ["C"], "C": ["colon"]}, '"C" in both "A" and "B"'),
        (WIDE.assign(system="Gut"), 'two different families called "Gut"'),
        (WIDE[["class"]], "needs a column of classes"),
        ("nowhere.csv", "nowhere.csv"),
    ],
)
def test_what_is_no_tree_is_refused(families, message):
    with pytest.raises(InputError, match=message):
        levels(families)
