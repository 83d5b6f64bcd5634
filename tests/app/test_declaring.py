"""The page lists what is undeclared, and declares only what the user has confirmed."""

import pandas as pd

from tests.app.studies import csv

TRUTH = ["Anus", "ask Novak", *["Lung", "Colon"] * 19]
TABLE = pd.DataFrame({"truth": TRUTH}).assign(
    pred_UNI=["Lung"] * 4 + TRUTH[4:],
    pred_Okafor=["Colon"] * 8 + TRUTH[8:],
    pred_TOAD=["Lung"] * 12 + TRUTH[12:],
    sex=["F"] * 20 + ["M"] * 20,
)


def test_one_button_declares_what_is_ticked(app):
    app.drop(cases__csv=csv(TABLE))
    rows = app.page("report").one(id="undeclared").rows
    assert rows[1:4] == [["Anus", "label", "1"], ["ask Novak", "label", "1"], ["UNI", "rater", "40"]]
    assert app.save_study().keys().isdisjoint({"publish", "models"})
    assert not app.post("report/declare", text=["Anus", "UNI", "TOAD"])
    assert app.save_study()["publish"] == ["Anus", "UNI", "TOAD"]
    boxes = app.page("report").one(id="undeclared").all("input", type="checkbox")
    assert [(box.attributes["value"], "checked" in box.attributes) for box in boxes] == [
        ("ask Novak", False),
        ("Okafor", False),
    ]
    app.set_option("formats", "text")
    sent = b" ".join(app.write().values()).decode()
    assert "Anus" in sent and "UNI" in sent and "Novak" not in sent and "Okafor" not in sent


def test_nothing_is_asked_where_the_data_settle_it(app):
    app.drop(cases__csv=csv(TABLE[2:][["truth", "pred_UNI"]]))
    assert not app.page("report").all(id="undeclared")


def test_no_edit_of_the_columns_declares_a_recognised_name(app):
    app.drop(cases__csv=csv(TABLE))
    app.set_role("sex", "by")
    app.set_role("pred_TOAD", "ignore")
    assert not app.problems and "models" not in app.save_study()
    assert [rater.name for rater in app.workspace.reading.study.cases.raters] == ["UNI", "Okafor"]
    assert not app.post("columns/rename_model", model="UNI", name="UNI 2")
    assert list(app.save_study()["models"]) == ["UNI 2", "Model 2"]
    app.post("common/undo")
    app.set_role("sex", "confidence:Okafor")
    assert list(app.save_study()["models"]) == ["Model 1", "Model 2"]
