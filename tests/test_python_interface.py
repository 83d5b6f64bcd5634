"""What a program, a notebook or an editor sees of `evaluate`."""

import inspect
import io
import pickle
import pydoc
import re
import sys
import warnings
from pathlib import Path

import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

import clineval
from clineval.api import pipeline
from clineval.core.options import Options
from clineval.measures import measure
from clineval.measures.catalogue import find_measure
from clineval.measures.counts import call_counts
from clineval.report.blocks import Quantity, Subhead
from tests.document.building import build_document, printed, table_of
from tests.helpers import simulated, with_readers
from tests.printed import study

CALLS = {"truth": list("aaaabbbccc"), "predicted": list("aaabbbcccb"), "replicates": 50}


def test_help_and_the_signature_show_every_option():
    assert set(Options.model_fields) <= set(inspect.signature(clineval.evaluate).parameters)
    shown = " ".join(pydoc.render_doc(clineval.evaluate, renderer=pydoc.plaintext).split())
    assert all(f"{name}: {field.description}" in shown for name, field in Options.model_fields.items())


def test_a_misspelt_option_is_a_problem_with_its_remedy():
    with pytest.raises(clineval.InputError, match='Did you mean "seed"'):
        clineval.evaluate(**CALLS, sead=3)


def test_a_doubt_about_the_input_is_a_warning_at_the_callers_line():
    with pytest.warns(clineval.InputWarning, match="A blank call is no call.*1 case") as caught:
        clineval.evaluate(truth=list("aabb"), predicted=["a", "", "b", "b"], replicates=50).tidy()
    assert [Path(each.filename).name for each in caught] == [Path(__file__).name]


def test_clean_input_gives_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert clineval.evaluate(**CALLS).passed


def test_a_comparison_of_corrections_does_not_doubt_its_own_predictions():
    X, y = make_classification(200, weights=[0.8], random_state=0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        result = clineval.compare_rebalancing(LogisticRegression(), X, y, replicates=20)
    assert not result.confusion("threshold_shift").equals(result.confusion("none"))


def test_progress_rises_to_the_end_of_each_step(tmp_path):
    told = []
    result = clineval.evaluate(
        simulated(), by="truth", replicates=1500, progress=lambda *said: told.append(said)
    )
    result.report(tmp_path, formats=["xlsx"], progress=lambda *said: told.append(said))
    assert list(dict.fromkeys(step for step, _ in told)) == ["Reading", "Resampling", "Writing"]
    for step in ("Reading", "Resampling", "Writing"):
        shares = [share for name, share in told if name == step]
        assert len(shares) > 1 and shares == sorted(shares) and shares[-1] == 1


@pytest.mark.parametrize("step", ["Resampling", "Writing"])
def test_an_exception_in_the_callback_cancels_and_leaves_nothing(tmp_path, step):
    def cancel(name, share):
        if name == step and share > 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pipeline.run(None, CALLS | {"formats": ["xlsx"]}, folder=tmp_path / "out", progress=cancel)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("style", ["r", "lancet", "ama"])
def test_our_own_text_is_in_the_code_page_of_windows(style):
    table = with_readers(simulated(), [0.7, 0.8]).loc[lambda rows: rows.index.repeat(45)]
    options = {"readers": ["dr0", "dr1"], "pass_marks": {"accuracy": 0.5}, "claims": {"macro_auroc": "0.5"}}
    text = str(clineval.evaluate(table, style=style, replicates=20, **options))
    assert "LR-" in text
    assert text.encode("cp1252").decode("cp1252") == text


def test_a_label_that_the_console_lacks_does_not_stop_print(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    print(clineval.evaluate(truth=["Akciğer", "ER−"], predicted=["Akciğer", "ER−"], replicates=50))
    console.flush()
    assert rb"Akci\u011fer" in console.buffer.getvalue()


def test_a_result_can_be_pickled():
    result = clineval.evaluate(simulated(60), replicates=50)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)


def test_curves_come_on_request_after_a_narrow_run():
    narrow, full = (
        clineval.evaluate(simulated(), replicates=20, metrics=names) for names in ("accuracy", None)
    )
    assert narrow.curve("roc").equals(full.curve("roc"))


def test_the_answered_view_has_a_matrix():
    result = clineval.evaluate(truth=list("aabb"), predicted=["a", "", "a", "b"], replicates=50)
    assert result.confusion(view="answered").to_numpy().tolist() == [[1, 0], [1, 1]]


def test_asking_for_an_unknown_metric_raises():
    results, _ = pipeline.run(None, CALLS)
    assert results.estimates.get("macro_auroc", "model") is None
    for ask in (lambda name: results.estimates.get(name, "model"), results.get_metric, find_measure):
        with pytest.raises(KeyError, match="acuracy"):
            ask("acuracy")


def test_every_cell_of_numbers_keeps_the_values_that_it_prints(tmp_path):
    results, _ = pipeline.run(study.full_table(), study.full_options(tmp_path))
    tables = build_document(results).all_tables
    rows = [row for table in tables for row in table.rows if not isinstance(row, Subhead)]
    cells = [cell for row in rows for cell in row if isinstance(cell, Quantity) and cell.values]
    assert len(cells) > 1000
    for cell in (each for each in cells if "∞" not in each.text and not each.text.startswith("<")):
        numbers = re.findall(r"-?\d+\.?(\d*)", text := cell.text.replace("−", "-"))
        for shown, decimals, value in zip(re.findall(r"-?[\d.]+", text), numbers, cell.values, strict=False):
            assert "%" in text or abs(float(shown) - value) <= 0.5001 * 10.0 ** -len(decimals), cell


@pytest.fixture
def declared():
    before = list(measure.MEASURES)
    yield
    measure.MEASURES[:] = before


@pytest.mark.usefixtures("declared")
def test_the_manuals_new_measure_appears_in_the_tables_and_on_the_console():
    manual = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", manual, re.S)[1], {})
    # Class a has 3 right, 1 missed and no false call; binom.test(3, 4) in R gives 0.194 to 0.994.
    assert "a 3/4 0.75 (0.19, 0.99)" in " ".join(
        str(clineval.evaluate(**CALLS)).split("Threat score")[1].split()
    )
    table = table_of(
        build_document(pipeline.run(None, CALLS | {"template": "tripod-full"})[0]), "class-further-calls"
    )
    assert (table.columns[1].spanner, printed(table)[0]) == (
        "Threat score",
        ["a", "3/4", "0.75 (0.19, 0.99)"],
    )


@pytest.mark.usefixtures("declared")
@pytest.mark.parametrize("needs", ["calls", "probabilities"])
@pytest.mark.parametrize("scope", ["overall", "class"])
def test_any_new_measure_is_printed(scope, needs):
    @measure.proportion("novel", "Novel share", "wrong calls / all cases", scope=scope, needs=needs)
    def novel(tally):
        counts = call_counts(tally)
        return (counts.fn if scope == "class" else counts.total - counts.correct), counts.total

    results, source = pipeline.run(simulated(60), {"replicates": 20})
    assert "Novel share" in str(clineval.Result(results, source))
    tables = build_document(results).all_tables
    assert {each.anchor for each in tables if "Novel share" in repr(each.columns) + str(printed(each))} > {
        "definitions"
    }
