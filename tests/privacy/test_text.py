"""Which text passes the gate, what stands for the rest, and that the advice releases it."""

import ast
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import clineval
from clineval.api import pipeline
from clineval.gate import through_the_gate
from clineval.results.findings import Finding, FindingKind
from clineval.results.keys import ALL_CASES
from tests.helpers import gated

SIZE = 30
TABLE = pd.DataFrame({"truth": ["Lung", "Colon", "Breast"] * 10, "predicted": ["Lung", "Colon"] * 15})


def with_cells(column, cells, rest=None):
    """The first rows get these cells, and the others the truth or `rest`."""
    others = TABLE["truth"][len(cells) :] if rest is None else [rest] * (SIZE - len(cells))
    return TABLE.assign(**{column: [*cells, *others]})


def listed(table, **options):
    return gated(table, **options)[0].reading.options


def groups(table, **options):
    return [
        group
        for group in gated(table, **options)[0].estimates.frame()["group"].unique()
        if " - " not in group and not group.endswith("=(all)")
    ]


def raters(table, **options):
    return gated(table, **options)[0].with_role("model")


@pytest.mark.parametrize(("patients", "shown"), [(4, "(withheld level 1)"), (5, "Okafor wing")])
def test_a_condition_needs_five_patients(patients, shown):
    published, _ = gated(with_cells("site", ["Okafor wing"] * patients, "A"), where="site!=Okafor wing")
    assert published.reading.options["where"] == [f"site!={shown}"]
    assert published.reading.flow[1].title == f"Left out, site is {shown}"


@pytest.mark.parametrize(
    "whose",
    [
        {"mrn": [0] * 6 + [*range(1, 25)]},
        {"slide_id": [f"TCGA-AA-{max(row, 5):04}-01Z-00-DX{row}" for row in range(SIZE)]},
    ],
)
def test_six_slides_of_one_patient_are_one_patient(whose):
    table = with_cells("note", ["moved to Okafor"] * 6, "").assign(**whose)
    assert listed(table, where="note!=moved to Okafor")["where"] == ["note!=(withheld level 1)"]


def test_six_models_rows_of_one_case_are_one_patient():
    table = with_cells("note", ["moved to Okafor"], "")
    long = pd.concat(table.assign(model=f"m{number}") for number in range(6))
    assert listed(long, where="note!=moved to Okafor")["where"] == ["note!=(withheld level 1)"]


def test_a_row_of_counts_is_that_many_patients():
    counts = TABLE[:6].assign(n=[9, 2, 9, 9, 9, 9], site=["Bursa", "Konya", *"AAAA"])
    assert listed(counts, count="n", where=["site!=Bursa", "site!=Konya"])["where"] == [
        "site!=Bursa",
        "site!=(withheld level 1)",
    ]


def test_a_bound_on_a_measurement_passes_and_one_on_a_date_does_not():
    table = TABLE.assign(age=range(30, 60), day=range(20210301, 20210331))
    assert listed(table, where=["age>=35", "day<20210325"])["where"] == ["age>=35", "day<(withheld level 1)"]


@pytest.mark.parametrize(
    ("cells", "column", "shown"),
    [
        (["Ewing sarcoma"], "truth", "Ewing sarcoma"),
        (["Ewing sarcoma"], "predicted", "Ewing sarcoma"),
        (["Ewing sarcoma"] * 4, "dr", "(withheld label 1)"),
        (["Ewing sarcoma"] * 5, "dr", "Ewing sarcoma"),
        (["Lung, see 4471923"], "truth", "(withheld label 1)"),
        (["Lung (Mrs Whitby)"], "truth", "(withheld label 1)"),
        (["seen 3 Mar 2021"] * 6, "dr", "(withheld label 1)"),
    ],
)
def test_classes(cells, column, shown):
    table = with_cells(column, cells).assign(**({} if column == "dr" else {"dr": TABLE["truth"]}))
    assert set(gated(table, readers="dr")[0].classes) == {"Lung", "Colon", "Breast", shown}


def test_a_later_choice_of_a_reader_is_a_readers_label_too():
    published, _ = gated(with_cells("dr", ["Lung; ask Okafor"]), readers="dr", ranked=";")
    assert published.classes[-1] == "(withheld label 1)"


def test_a_withheld_class_is_withheld_in_the_notes_of_results_too():
    table = TABLE.assign(truth=["Lung, see 4471923"] * 20 + ["Lung"] * 10, patient=[0] * 20 + [*range(1, 11)])
    notes = set(gated(table, metrics="no_information_rate")[0].estimates.frame()["note"])
    assert notes == {'always "(withheld label 1)"'}


def test_diagnoses_may_be_known_by_their_codes():
    codes = {"Lung": "363358000", "Colon": "363406005", "Breast": "254837009"}
    assert "93143009" in gated(with_cells("truth", ["93143009"]).replace(codes))[0].classes


def test_the_remark_of_a_forgotten_reader_is_no_models_class():
    long = pd.concat(
        [TABLE.assign(rater="AI"), with_cells("predicted", ["ask Okafor"]).assign(rater="Resident 1")]
    )
    assert gated(long.reset_index(names="case"), rater="rater")[0].classes[-1] == "(withheld label 1)"


def test_labels_that_options_take_away():
    table = with_cells("truth", ["Anus", "Lung (F, 67)", *["Okafor's list"] * 5, "ask Okafor"])
    options = listed(
        table, rename={"Anus": "Other", "Lung (F, 67)": "Lung"}, unknown=["Okafor's list", "ask Okafor"]
    )
    assert options["rename"] == {"Anus": "Other", "(withheld label 1)": "Lung"}
    assert options["unknown"] == ["Okafor's list", "(withheld label 2)"]


@pytest.mark.parametrize(
    ("name", "is_shown"),
    [("Final diagnosis", True), ("y_true", True), ("dx_Okafor", False), ("dx J.O.", False), ("王芳", False)],
)
def test_a_column_is_named_only_in_plain_words(name, is_shown):
    shown = listed(TABLE.rename(columns={"truth": name}), truth=name)["truth"]
    assert shown == (name if is_shown else "(withheld column 1)")


@pytest.mark.parametrize(
    ("reader", "column"),
    [
        ("Dr Okafor", "okafor_sure"),
        ("dx_Müller", "MULLER confidence"),
        ("a.okafor@example.org", "OkaforTime"),
        ("Lee", "LeeSure"),
        ("王芳", "王芳的信心"),
        ("pathologist_a", "pathologist_a_confidence"),
    ],
)
def test_a_readers_name_in_another_column(reader, column):
    table = TABLE.assign(**{reader: TABLE["truth"], column: ["high", "low"] * 15})
    assert groups(table, readers=reader, by=column)[1:] == [
        f"(withheld column 1)={each}" for each in ("high", "low")
    ]


@pytest.mark.parametrize(
    ("reader", "level"), [("Lee", "Spleen"), ("A", "A"), ("r1", "R1"), ("lung_expert", "Lung")]
)
def test_what_only_resembles_a_readers_name_stays(reader, level):
    table = TABLE.assign(**{reader: TABLE["truth"], "site": level})
    assert groups(table, readers=reader, by="site") == ["", f"site={level}"]


def test_readers_who_are_numbered_in_the_input_keep_their_own_results():
    table = TABLE.assign(**{"Reader 3": TABLE["truth"], "Reader 1": TABLE["predicted"]})
    published, _ = gated(table, readers=["Reader 3", "Reader 1"], pass_marks={"Reader 3/accuracy": 0.5})
    right = {name: published.estimates.get("accuracy", name).numerator for name in ("Reader 1", "Reader 2")}
    assert right == {"Reader 1": 30, "Reader 2": 10}
    assert published.reading.options["pass_marks"] == {"Reader 1/accuracy": 0.5}


def test_a_model_keeps_its_name_beside_the_reads_that_it_aided():
    table = TABLE.assign(Okafor=TABLE["truth"], Okafor_Osprey=TABLE["predicted"])
    options = {"models": {"Osprey": "predicted"}, "aided": {"Okafor": "Okafor_Osprey"}}
    assert raters(table, **options) == ["Osprey"]


@pytest.mark.parametrize("column", ["signed_by", "Pathologist 1", "Reader (primary)", "Endoscopist", "owner"])
def test_levels_that_are_people_but_no_readers(column):
    table = TABLE.assign(
        **{"Okafor": TABLE["truth"], column: ["Okafor" if column == "owner" else "Yildiz", "Novak"] * 15}
    )
    assert groups(table, readers="Okafor", by=column)[1:] == [
        f"{column}=(withheld level {n})" for n in (1, 2)
    ]


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        ("Grade WHO", ["II", "III"]),
        ("Confirmed by", ["Cytology", "Imaging"]),
        ("Seen by dermatologist", ["No", "Yes"]),
        ("DR grade", ["Mild DR", "Proliferative"]),
        ("Income", ["25000-49999", "50000-74999"]),
        ("Series", ["GSE90496", "NCT01234567"]),
    ],
)
def test_honest_levels_stay(column, levels):
    table = pd.concat([TABLE, TABLE]).assign(**{column: levels * SIZE})
    assert groups(table, by=column)[1:] == [f"{column}={each}" for each in levels]


@pytest.mark.parametrize("level", ["RX7756430", "2021-03-12", "20210312", "Dr A. Penhale"])
def test_levels_that_point_to_someone_however_many_rows_have_them(level):
    assert (
        groups(with_cells("opinion", [level] * 9, "none"), by="opinion").count("opinion=(withheld level 1)")
        == 1
    )


def test_people_who_were_given_as_runs_or_as_the_model():
    long = pd.concat(TABLE.assign(source=name) for name in ("Novak", "Okafor")).reset_index(names="case")
    assert groups(long, run="source")[1:] == ["run=(withheld level 1)", "run=(withheld level 2)"]
    table = with_cells("Dr Okafor", ["ask Priya"])
    assert gated(table, predicted="Dr Okafor")[0].classes[-1] == "(withheld label 1)"


def test_to_release_one_text_releases_no_other():
    table = with_cells("Okafor", ["ask Okafor"]).assign(Okafor_sure="yes")
    published, _ = gated(table, readers="Okafor", by="Okafor_sure", publish="ask Okafor")
    assert (published.classes[-1], published.reading.options["by"]) == ("ask Okafor", ["(withheld column 1)"])


def test_a_readers_name_in_the_authors_text():
    table = TABLE.assign(**{"Dr Brown": TABLE["truth"]})
    options = gated(
        table, readers="Dr Brown", title="Brown on brown stains", checklist={"8b": "Dr Brown read."}
    )[0].options
    assert options.title == "(withheld name 1) on brown stains"
    assert options.checklist["8b"].text == "(withheld name 2) read."


@pytest.mark.parametrize(
    ("column", "names", "shown"),
    [
        ("reader", ["AI", "Novak", "Okafor"], ["AI", "Rater 1", "Rater 2"]),
        ("rater", ["Okafor", "ResNet-50"], ["Rater 1", "ResNet-50"]),
        ("rater", ["Okafor", "Rater 1"], ["Rater 2", "Rater 1"]),
        ("method", ["Heron", "Okafor"], ["Rater 1", "Rater 2"]),
        ("model", ["AI", "Okafor"], ["AI", "Rater 1"]),
        ("source", ["AI", "Dr Low"], ["AI", "Rater 1"]),
        ("model", ["Dr Novak", "Okafor", "ResNet"], ["Rater 1", "Rater 2", "ResNet"]),
        ("model", ["Claude", "MedPaLM", "osprey", "Osprey 2"], ["Claude", "MedPaLM", "osprey", "Osprey 2"]),
    ],
)
def test_raters_with_calls_alone(column, names, shown):
    long = pd.concat(TABLE.assign(**{column: name}) for name in names).reset_index(names="case")
    assert raters(long, rater=column, case="case") == shown
    assert set(clineval.evaluate(long, rater=column, replicates=20).tidy()["rater"]) == set(names)


def test_a_rater_with_probabilities_is_a_model():
    scored = TABLE.assign(who="OspreyNet", p_Lung=0.5, p_Colon=0.3, p_Breast=0.2, predicted="Lung")
    long = pd.concat([scored, TABLE.assign(who="Okafor")]).rename(columns={"who": "source"})
    long = long.reset_index(names="case")
    assert raters(long, rater="source") == ["Rater 1", "OspreyNet"]
    assert raters(long.replace("OspreyNet", "Novak"), rater="source") == ["Rater 1", "Rater 2"]


def test_columns_that_were_taken_for_models():
    table = TABLE[["truth"]].assign(pred_okafor=TABLE["predicted"], pred_vit=TABLE["truth"])
    published, _ = gated(table)
    assert published.with_role("model") == ["Rater 1", "vit"]
    assert "okafor" not in str(published.reading).lower()


@pytest.mark.parametrize(
    ("name", "numbers", "is_shown"),
    [
        ("age", np.arange(40, 70), True),
        ("ki67", np.arange(SIZE) * 2.5, True),
        ("ldh", np.arange(SIZE) * 23 + 140, True),
        ("year", np.arange(1990, 2020), True),
        ("tile_count", np.arange(SIZE) * 977 + 20011, True),
        ("nhs", np.arange(SIZE) * 977 + 4667626989, False),
        ("seen", np.arange(SIZE) * 7.25 + 44267, False),
        ("lab", np.arange(SIZE) * 211 + 1204, False),
        ("histo", np.arange(SIZE) * 301 + 100, False),
        ("Postcode area", np.arange(SIZE) * 977 + 20011, False),
        ("sira", np.arange(SIZE) + 1, False),
        ("study no", np.arange(SIZE) * 7, False),
        ("dob", np.arange(SIZE) * 97 + 10203, False),
    ],
)
def test_quartiles(name, numbers, is_shown):
    table = TABLE.assign(**{name: numbers})
    median = gated(table, characteristics=name, publish=name)[0].characteristics[0].quartiles.median
    assert median == np.median(numbers)
    assert (gated(table, characteristics=name)[0].characteristics[0].quartiles is not None) == is_shown


def test_following_the_advice_releases_everything():
    table = with_cells("dx_Okafor", ["ask Novak"]).assign(day=["2021-03-12", "2021-05-19"] * 15)
    table = table.assign(note=["", "Yildiz left", *[""] * 28], site=["A"] * 28 + ["B"] * 2)
    options = {
        "readers": "dx_Okafor",
        "by": ["day", "site"],
        "where": "note!=Yildiz left",
        "title": "By Okafor",
    }
    advice = [each.release for each in gated(table, **options)[1].withheld]
    released = {
        "publish": [each["publish"] for each in advice if "publish" in each],
        "min_patients": min(each["min_patients"] for each in advice if "min_patients" in each),
    }
    assert (len(released["publish"]), released["min_patients"]) == (5, 2)
    published, disclosure = gated(table, **options, **released)
    assert (disclosure.withheld, disclosure.idle) == ([], [])
    assert published.with_role("reader") == ["Reader 1"]


def test_a_low_min_patients_releases_no_remark():
    options = listed(with_cells("note", ["Okafor left"], ""), where="note!=Okafor left", min_patients=1)
    assert options["where"] == ["note!=(withheld level 1)"]


def test_results_of_a_new_kind_do_not_pass_unseen():
    @dataclass(frozen=True)
    class Novel:
        text: str

    results, study = pipeline.run(TABLE, {"replicates": 20})
    odd = Finding(FindingKind.CLIPPED, ALL_CASES, names=("Okafor",))
    published, _ = through_the_gate(replace(results, findings=(odd, Novel("Novak"))), study)
    assert (published.findings[0].names, published.findings[1].text) == (
        ("(withheld label 1)",),
        "(withheld label 2)",
    )
    with pytest.raises(TypeError, match="no rule for bytes"):
        through_the_gate(replace(results, findings=(b"Okafor",)), study)


# What the wording of a note, a step of the flow or a caveat may take in: counts, quotes, and our own words.
AFTER_A_CONSEQUENCE = ("note", "tally", "exclude", "Note")
WORDERS = (*AFTER_A_CONSEQUENCE, "FlowStep", "Failure", "CannotRunError")
SAFE_CALLS = ("counted", "quote", "quotes", "rows_text", "_named")
OUR_WORDS = {
    # Numbers
    *("(~used).sum()", "NEIGHBOURS", "NEIGHBOURS + 1", "best + 1", "len(merits)", "protocol.beta"),
    *("protocol.folds", "table.rows[-1]", "training.sizes[rarest]"),
    # Words of ours, and the names of Python's classes
    *("MIXED_LEVEL", "STATED_CALL_STANDS", "THRESHOLD_SHIFT", "UNCORRECTED", "method", "option", "role"),
    *("reason", "side", "trace", "value"),
    *(
        "reason.note",
        "reason.in_print",
        "note.wording",
        "reason.things",
        "self._unit",
        "learner.name",
        "sorted(outcome.warned)",
    ),
    *("type(classifier).__name__", "type(learner.classifier).__name__"),
    # Wordings that were made with `quote`
    *("alike", "condition.reason", "failure.reason", "first", "second", "noun", "rater.title", "str(error)"),
    "who.title",
}


def unquoted(node, assigned):
    """The expressions in a wording that could be the user's text."""
    match node:
        case ast.Constant() | ast.FormattedValue(format_spec=ast.JoinedStr()):
            parts = []
        case ast.JoinedStr(values=parts):
            pass
        case ast.FormattedValue(value=value):
            parts = [value]
        case ast.BoolOp(op=ast.And(), values=[_, words]):
            parts = [words]
        case ast.IfExp(body=body, orelse=other):
            parts = [body, other]
        case ast.Call(func=function) if ast.unparse(function).endswith(SAFE_CALLS):
            parts = []
        case ast.Call(args=[items, *_]) if ast.unparse(node.func).endswith(("listed", "join")):
            parts = [items]
        case ast.ListComp(elt=item) | ast.GeneratorExp(elt=item):
            parts = [item]
        case ast.Name(id=name) if name in assigned:
            parts = [assigned[name]]
        case _:
            return {ast.unparse(node)}
    return set().union(*(unquoted(part, assigned) for part in parts))


def test_no_note_takes_in_text_without_quoting_it():
    found, package = set(), Path(clineval.__file__).parent
    for path in (*package.glob("inputs/**/*.py"), *package.glob("rebalancing/*.py")):
        for function in (
            each for each in ast.walk(ast.parse(path.read_bytes())) if isinstance(each, ast.FunctionDef)
        ):
            nodes = list(ast.walk(function))
            assigned = {
                ast.unparse(each.targets[0]): each.value for each in nodes if isinstance(each, ast.Assign)
            }
            for call in (each for each in nodes if isinstance(each, ast.Call) and each.args):
                if ast.unparse(call.func).rpartition(".")[2] in WORDERS and path.name != "log.py":
                    name = ast.unparse(call.func).rpartition(".")[2]
                    found |= unquoted(call.args[1 if name in AFTER_A_CONSEQUENCE else 0], assigned)
                for wording in (each.value for each in call.keywords if each.arg == "in_print"):
                    found |= unquoted(wording, assigned) if path.name != "log.py" else set()
    assert found == OUR_WORDS
