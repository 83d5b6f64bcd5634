"""The page gives the same verdict as the report, and asks the same questions."""

import io
import json

import pandas as pd

from tests.verdict.reviews import is_right, new_patients, stack, tuning

CASES = new_patients(200)


def test_the_results_open_with_the_verdict_and_a_doubt_can_be_accepted(app):
    app.drop(cases__csv=CASES.assign(truth=CASES["truth"].where(is_right(CASES))).to_csv(index=False))
    assert not app.page("results").all(id="verdict")
    app.set_option("pass_marks", "accuracy=0.95")
    card = app.page("results").one(id="verdict")
    assert card.text.startswith("Verdict: not yet known") and "Add the missing diagnoses" in card.text
    assert app.page("options").all("input", value="missing_diagnoses")
    app.set_option("accept", "missing_diagnoses")
    card = app.page("results").one(id="verdict")
    assert card.text.startswith("Verdict: go") and "Accepted without evidence" in card.text
    files = app.write()
    assert json.loads(next(files[name] for name in files if name.endswith("record.json")))["verdict"] == "go"


def test_pooled_training_rows_are_a_question(app):
    app.drop(cases__csv=stack("split", train=tuning(), test=CASES).to_csv(index=False))
    assert "trained or tuned" in app.problems


def test_so_are_several_sheets_that_fit(app):
    with pd.ExcelWriter(content := io.BytesIO(), engine="openpyxl") as book:
        tuning().to_excel(book, sheet_name="Training", index=False)
        CASES.to_excel(book, sheet_name="Test", index=False)
    app.drop(book__xlsx=content.getvalue())
    assert "several sheets" in app.problems
    (button,) = (button for button in app.page("files").all("button", name="answer") if "Test" in button.text)
    app.post("common/answer", answer=button.attributes["value"])
    assert not app.problems and "200 cases" in app.page("results").text
