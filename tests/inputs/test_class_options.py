"""Groups, mixes and costs; and what may be published."""

import shutil

import numpy as np
import pandas as pd
import pytest

from clineval.core.data_files import TEMPLATES
from clineval.inputs.loading import load
from tests.helpers import gated

SIZE = 24
FRAME = pd.DataFrame(
    {
        "slide": [f"SECRET-{number}" for number in range(SIZE)],
        "code": [f"SECRET-X{number}" for number in range(SIZE)],
        "truth": list("aaabbc") * 4,
        "p_a": 0.5,
        "p_b": 0.3,
        "p_c": 0.2,
        "site": ["site 10", "Site 2", "site 2", None] * 6,
        "age": [np.nan, *range(40, 63)],
        "Dr SECRET": ["a;b", "b;SECRET remark"] * 12,
    }
)
COSTS = "truth,c,b,a,No call\na,1,2,0,0.5\nb,3,0,4,0.5\nc,0,5,6,0.5\n"


def test_factors():
    study, _ = load(FRAME, cohort="Site", characteristics="age", target_mix="SITE 10")
    site, age = study.cases.factors["site"], study.cases.factors["age"]
    assert site.levels == ("Site 2", "site 10", "(missing)")
    assert site.codes[:4].tolist() == [1, 0, 0, 2]
    np.testing.assert_array_equal(age.numbers, FRAME.age)
    assert (study.cohort, study.target_mix) == ("site", "site 10")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": "slide", "case": "slide"}, "identifies"),
        ({"characteristics": "code"}, "24 different values"),
        ({"by": "age"}, "can go in characteristics"),
        ({"target_mix": {"a": 1, "x": 1}}, "no class of this study"),
        ({"target_mix": {"a": 1, "z": 1}, "classes": list("abcz")}, "no such case"),
        ({"target_mix": "external"}, "No cohort column"),
        ({"training_mix": {"a": 1, "b": 1}}, 'lacks "c"'),
        ({"families": {"x": ["a", "b"], "y": "b"}}, "in both"),
        ({"families": {"c": ["a", "b"]}}, "a class outside it"),
    ],
)
def test_refusals(options, cause, refusal):
    assert cause in refusal(FRAME, **options)


def test_mixes(notes):
    study, _ = load(FRAME, target_mix={"B": 75, "a": 25}, training_mix="balanced")
    assert study.target_mix.tolist() == [0.25, 0.75, 0]
    np.testing.assert_allclose(study.training_mix, 1 / 3)
    assert "sum to 100" in notes(study) and 'leaves out "c"' in notes(study)


def test_rename_reaches_the_settings():
    mix = {"a": 0.5, "b": 0.25, "c": 0.25}
    study, _ = load(
        FRAME, rename={"c": "b"}, target_mix=mix, training_mix="balanced", families={"F": ["b", "c"]}
    )
    assert study.target_mix.tolist() == [0.5, 0.5]
    np.testing.assert_allclose(study.training_mix, [1 / 3, 2 / 3])
    assert [(level.names, level.family_of_class.tolist()) for level in study.hierarchy] == [
        (("a", "F"), [0, 1])
    ]


def test_costs(write, refusal):
    path = write(COSTS, "costs.csv")
    expected = [[0, 2, 1, 0.5], [4, 0, 3, 0.5], [6, 5, 0, 0.5]]
    assert load(FRAME, costs=path)[0].costs.tolist() == expected
    without = load(FRAME, costs=pd.read_csv(path, index_col=0).iloc[:, :3])[0].costs
    assert without[:, :3].tolist() == [row[:3] for row in expected] and np.isnan(without[:, 3]).all()
    assert "rename merges" in refusal(FRAME, costs=path, rename={"c": "b"})
    assert 'no number for calling "b" "a"' in refusal(FRAME, costs=write(COSTS.replace("4", "")))
    assert 'no row for "c"' in refusal(FRAME, costs=write(COSTS[: COSTS.rindex("c,0")]))
    assert "thousands" in refusal(FRAME, costs=write(COSTS.replace("6", '"6,000"')))


def test_nothing_published_names_a_case_a_reader_or_a_file(save, tmp_path):
    published, _ = gated(
        save(FRAME.drop(columns="age"), "SECRET.csv"),
        join=save(FRAME[["slide", "age"]], "SECRET ages.csv"),
        case="slide",
        readers="Dr SECRET",
        ranked=";",
        rename={"SECRET remark": "c"},
        min_patients=7,  # six patients have that remark
        where=["slide!=SECRET-1", "slide!=SECRET-99", "code!=SECRET-X2", "Dr SECRET!=c", "site!=site 2"],
        template=shutil.copy(TEMPLATES / "tripod.toml", tmp_path / "SECRET.toml"),
    )
    public = published.reading.options
    assert "secret" not in str(published.reading).lower()
    assert public["where"] == "(private)"
    assert (public["readers"], public["seed"]) == (["Reader 1"], 1)
    assert "paper" not in public
