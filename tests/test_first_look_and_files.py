"""The first look is a part of the whole analysis, and a folder has the files that its study calls for."""

import json

import pandas as pd
import pytest

import clineval
from clineval import InputError
from clineval.api import pipeline
from clineval.inputs.loading import load
from tests.document.spelled import spelled, with_probabilities

TABLE = with_probabilities(
    spelled(sex="FFFFFF MMMMMM", truth="aaabbb aaaabb", Kim="aabbb- aaaba-", Lee="aaaabb ab-abb"),
    "aabbba aaabbb",
    top=[0.9, 0.6, 0.8, 0.7, 0.55, 0.95, 0.65, 0.85, 0.62, 0.75, 0.58, 0.99],
)


def test_the_first_look_has_the_headlines_and_the_primary_measure_of_every_rater_and_subgroup():
    study, options = load(TABLE, readers=["Kim", "Lee"], by="sex", primary_metric="mcc", replicates=20)
    results = pipeline.analyse_first_look(study, options, lambda step, share: None, resample=False)
    assert results.options is options
    wanted = "balanced_accuracy accuracy macro_auroc scaled_brier macro_f1 kappa mcc no_information_rate"
    wanted += " sensitivity specificity ppv npv auroc confident_accuracy confident_share"
    assert results.computed_metrics == set(wanted.split())
    rows = results.estimates.to_frame().query("view == '' and versus == ''").set_index("metric")
    accuracy = rows.loc["accuracy"].set_index(["group", "rater"])["estimate"]
    assert accuracy["sex=M"].to_dict() == pytest.approx(
        {"model": 5 / 6, "Reader 1": 3 / 5, "Reader 2": 4 / 5, "readers": 0.7}
    )
    assert {(str(place.group), place.rater) for place in results.matrices} >= {
        (group, rater) for group in ("", "sex=F", "sex=M") for rater in ("model", "Reader 1", "Reader 2")
    }


def names_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*.*")}


ALWAYS = {
    "00_READ_ME.txt",
    "results.csv",
    "record.json",
    "private/study.toml",
    "private/notes.txt",
    "private/published.txt",
}


def test_a_study_of_agreement_has_a_key_to_its_readers_and_no_list_of_errors(tmp_path):
    result = clineval.evaluate(TABLE[["Kim", "Lee"]], readers=["Kim", "Lee"], replicates=20, formats=[])
    assert names_in(result.report(tmp_path)) == ALWAYS | {"private/readers.xlsx"}


def test_a_lock_is_written_where_it_is_made_and_answers_also_where_it_is_applied(tmp_path):
    options = {"replicates": 20, "metrics": ["accuracy"], "formats": []}
    table = TABLE[["truth", "p_a", "p_b"]]
    made = clineval.evaluate(table, aim={"accuracy": 0.1}, **options).report(tmp_path / "made")
    applied = clineval.evaluate(table, locked=made, **options).report(tmp_path / "applied")
    lists = {"private/errors.xlsx", "private/answers.xlsx"}
    assert names_in(made) == ALWAYS | lists | {"locked.toml", "private/tuning_patients.json"}
    assert names_in(applied) == ALWAYS | lists
    assert "locked.toml" in json.loads((made / "record.json").read_text())["outputs"]
    assert len(pd.read_excel(applied / "private" / "answers.xlsx", engine="openpyxl")) == 12


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("results.csv", {"formats": []}),
        ("appendix.pdf", {"formats": ["pdf"]}),
        ("appendix.docx", {"formats": ["docx"]}),
        ("tables.xlsx", {"formats": ["xlsx"]}),
        ("methods.txt", {"formats": ["text"]}),
        ("abstract.txt", {"formats": ["text"]}),
        ("locked.toml", {"formats": [], "aim": {"accuracy": 0.1}}),
    ],
)
def test_a_users_file_that_would_be_replaced_stops_the_run_before_the_analysis(tmp_path, name, options):
    (tmp_path / name).write_text("mine")
    steps = set()
    with pytest.raises(InputError, match=name):
        table = TABLE[["truth", "p_a", "p_b"]]
        pipeline.run(table, options, folder=tmp_path, progress=lambda step, share: steps.add(step))
    assert steps == {"Reading"}
