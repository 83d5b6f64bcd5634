"""However the reads were saved, the answers are those of the tidy table. A doubt is named in an error."""

import numpy as np
import pandas as pd
import pytest

from clineval.core.errors import InputError
from clineval.inputs.loading import load
from tests.helpers import COLUMNS, most_probable, published_account
from tests.readers.study import OF_MODEL, side_by_side, simulate

CASES, READS = simulate(40, readers=4, share_read=1)
READS = READS[["case", "reader", "grade", "arm", "call", "confidence", "seconds"]]
UNAIDED = READS[READS["arm"] == "no AI"].drop(columns="arm")
WORDS = {1: "Low", 2: "Moderate", 3: "High"}


def reads_of(study):
    """As the columns of READS, in its order."""
    cases, parts = study.cases, []
    group_of = {reader: group for group, readers in study.reader_groups.items() for reader in readers}
    for reader in cases.select_raters("reader"):
        for each in (reader, *(each for each in cases.raters if each.unaided == reader.name)):
            found = {
                "grade": group_of.get(reader.name),
                "arm": "AI" if each.unaided else "no AI",
                "call": np.array(cases.classes)[each.calls],
                "confidence": each.sureness,
                "seconds": each.duration,
            }
            parts.append(pd.DataFrame(found))
    return pd.concat(parts, ignore_index=True)


def assert_holds(study, expected):
    columns = [name for name in expected if name not in ("case", "reader")]
    assert reads_of(study)[columns].to_numpy().tolist() == expected[columns].to_numpy().tolist()


@pytest.fixture
def joined(tmp_path):
    def study(reads, suffix=".csv", /, **options):
        path = tmp_path / f"reads{suffix}"
        reads.to_csv(path, index=False) if suffix == ".csv" else reads.to_excel(path, index=False)
        return load(CASES, join=[path], **OF_MODEL | options)[0]

    return study


def test_side_by_side_the_columns_are_found_by_the_readers_names():
    table, options = side_by_side(CASES, READS)
    assert_holds(load(table, **options)[0], READS)


def test_side_by_side_each_readers_columns_may_be_named():
    table, options = side_by_side(CASES, UNAIDED.assign(arm="no AI"))
    names = {
        name: f"q{place}" for place, name in enumerate(table.columns) if name[4:5] == "_" and "dr" in name
    }
    stated = {
        option: {reader: names[f"{reader}_{extra}"] for reader in options["readers"]}
        for option, extra in (("reader_confidence", "confidence"), ("reading_time", "seconds"))
    }
    assert_holds(load(table.rename(columns=names), **options | stated)[0], UNAIDED)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_table_of_reads_in_any_order(joined, suffix):
    assert_holds(joined(READS.sample(frac=1, random_state=0), suffix, reader_groups="grade"), READS)


def test_a_condition_that_does_not_say_which_is_aided_is_a_question(joined):
    reads = READS.assign(arm=READS["arm"].map({"no AI": "B", "AI": "A"}))
    with pytest.raises(InputError, match='two calls on a case, which differ in "arm"'):
        joined(reads)
    with pytest.raises(InputError, match="is the aided read"):
        joined(reads, condition="arm")
    assert_holds(joined(reads, condition="arm", aided={"B": "A"}, reader_groups="grade"), READS)


def test_a_long_table_with_the_model_among_its_raters():
    model = CASES[["case"]].assign(reader="model", call=most_probable(CASES))
    table = pd.concat([model, READS]).merge(CASES[["case", "truth"]])
    study, _ = load(table, rater="reader", predicted="call", condition="arm", reader_groups="grade")
    assert_holds(study, READS)
    assert study.aided_by == "model"


def test_a_form_with_several_questions_on_each_case(joined):
    form = UNAIDED.pivot(index=["reader", "grade"], columns="case", values=["call", "confidence", "seconds"])
    titles = {"call": "most likely primary", "confidence": "confidence", "seconds": "seconds taken"}
    form.columns = [f"{case}: {titles[question]}" for question, case in form.columns]
    form = form.reset_index().rename(columns={"reader": "Name"})
    assert_holds(joined(form, ".xlsx", reader_groups="grade"), UNAIDED)


def test_a_file_for_each_reader(tmp_path):
    for reader, own in UNAIDED.groupby("reader"):
        own[["case", "call", "confidence", "seconds"]].to_csv(tmp_path / f"{reader}.csv", index=False)
    files = sorted(tmp_path.iterdir())
    options = {"reader_confidence": "confidence", "reading_time": "seconds"}
    study, _ = load(CASES, join=files, readers=[each.stem for each in files], **OF_MODEL | options)
    assert_holds(study, UNAIDED.drop(columns="grade"))


@pytest.mark.parametrize(
    ("written", "options"),
    [
        (WORDS, {}),
        ({1: "Possible", 2: "Probable", 3: "Definite"}, {}),
        ({1: "not sure", 2: "fairly sure", 3: "Very sure"}, {}),
        ({1: "1 - a guess", 2: "2 - likely", 3: "3 - beyond doubt"}, {}),
        ({1: "düşük", 2: "orta", 3: "yüksek"}, {"confidence_levels": ["düşük", "orta", "yüksek"]}),
        ({1: 3, 2: 2, 3: 1}, {"confidence_levels": [3, 2, 1]}),
    ],
)
def test_confidence_on_any_ordered_scale(joined, written, options):
    study = joined(READS.assign(confidence=READS["confidence"].map(written)), **options)
    assert_holds(study, READS.drop(columns="grade"))


def test_a_fine_scale_is_shown_in_five_bands(joined):
    percent = np.random.default_rng(0).integers(0, 101, len(READS))
    scales = joined(READS.assign(confidence=[f"{each}%" for each in percent])).cases.scales
    assert scales.is_in_bands
    starts = np.array(list(scales.confidence))
    assert starts / starts.max() == pytest.approx(np.percentile(percent, [0, 20, 40, 60, 80]) / 80, abs=0.07)


@pytest.mark.parametrize(
    "written",
    [
        lambda each: f"{each // 60}:{each % 60:02}",
        lambda each: f"0:{each // 60:02}:{each % 60:02}",
        lambda each: f"{each} s",
        lambda each: f"{each // 60} min {each % 60} s",
    ],
)
def test_times_as_a_clock_gives_them(joined, written):
    reads = READS.assign(seconds=READS["seconds"].map(written)).rename(columns={"seconds": "duration"})
    study = joined(reads)
    assert_holds(study, READS.drop(columns="grade"))
    assert study.cases.scales.time_unit == "seconds"


def test_times_as_excel_stores_them(joined):
    times = pd.to_datetime(READS["seconds"], unit="s").dt.time
    assert_holds(joined(READS.assign(seconds=times), ".xlsx"), READS.drop(columns="grade"))


def changed(column, value):
    reads = READS.astype({column: object})
    reads.loc[5, column] = value
    return reads


@pytest.mark.parametrize(
    ("reads", "options", "message"),
    [
        (changed("confidence", 99), {"reader_confidence": "confidence"}, "value 99, far beyond all others"),
        (changed("confidence", "so-so"), {"reader_confidence": "confidence"}, "confidence_levels"),
        (
            READS,
            {"confidence_levels": [1, 2], "reader_confidence": "confidence"},
            '"3", which confidence_lev',
        ),
        (changed("seconds", -4), {"reading_time": "seconds"}, 'how long each read took, got "-4"'),
        (changed("grade", "junior"), {"reader_groups": "grade"}, 'into both "'),
        (READS, {"reader_groups": {"senior": ["dr1"]}}, 'names "dr1", but the readers are'),
        (READS, {"reader_groups": {"a": ["dr01"], "b": ["dr01"]}}, 'put "dr01" into one group'),
        (READS, {"reading_time": "secnds"}, 'fits no column of any reader. Did you mean "seconds"'),
        (changed("arm", "third"), {"condition": "arm"}, "condition needs two values"),
        (changed("arm", None), {"condition": "arm"}, "is blank, beside a read"),
        (READS[(READS["reader"] != "dr02") | (READS["arm"] == "AI")], {}, '"dr02" read only with aid'),
        (READS, {"aided_by": "other"}, "other"),
    ],
)
def test_what_cannot_be_read_is_named(joined, reads, options, message):
    with pytest.raises(InputError, match=message):
        joined(reads, **options)


def test_a_missing_confidence_or_time_is_counted_and_the_call_kept(joined):
    reads = changed("confidence", None).assign(
        seconds=lambda table: table["seconds"].mask(table.index < 2, 0)
    )
    study = joined(reads)
    assert_holds(study, READS[["call"]])
    notes = " ".join(note.with_advice for note in study.notes)
    assert "No confidence, so left out of the measures that need it: 1 case (Reader 1)" in notes
    assert "A reading time of 0 is taken as not recorded: 2 cases (Reader 1)" in notes


def test_the_models_scores_beside_each_read_are_not_the_readers():
    model = CASES.assign(reader="model", call=most_probable(CASES))
    table = pd.concat([model, UNAIDED[["case", "reader", "call"]].merge(CASES)])
    readers = list(UNAIDED["reader"].unique())
    study, _ = load(table, rater="reader", predicted="call", readers=readers, **OF_MODEL)
    assert [each.probabilities is not None for each in study.cases.raters] == [True] + [False] * 4
    assert study.cases.raters[0].probabilities.values.shape == (len(CASES), len(COLUMNS))


def test_a_faulty_column_that_was_not_named_is_passed_over_with_its_cause(joined):
    (note,) = (
        each for each in joined(changed("confidence", 99)).notes if "reader_confidence" in each.with_advice
    )
    assert note.warning
    assert "value 99, far beyond all others" in note.with_advice


def test_a_column_of_the_reads_can_be_ignored(joined):
    assert joined(READS, ignore=["confidence"]).cases.get_rater("Reader 1").sureness is None


def test_numbers_that_run_against_their_words_are_refused(joined):
    words = {3: "1 - certain", 2: "2 - probable", 1: "3 - guess"}
    reads = READS.assign(confidence=READS["confidence"].map(words))
    with pytest.raises(InputError, match="a higher number seems less sure"):
        joined(reads, reader_confidence="confidence")
    assert_holds(joined(reads, confidence_levels=sorted(words.values(), reverse=True)), READS[["confidence"]])


def test_minutes_that_excel_took_for_hours_are_never_read_60_times_too_long(joined):
    typed = pd.to_datetime(READS["seconds"], unit="m").dt.time
    reads = READS.drop(columns="seconds")
    with pytest.raises(InputError, match="holds only whole minutes"):
        joined(reads.assign(duration=typed), ".xlsx", reading_time="duration")
    assert_holds(joined(reads.assign(**{"Time (mm:ss)": typed}), ".xlsx"), READS[["seconds"]])
    assert_holds(joined(reads.assign(**{"Time (hh:mm)": typed}), ".xlsx"), READS[["seconds"]] * 60)


def test_aided_reads_of_other_cases_never_pass_for_unaided(joined):
    number = READS["case"].str[-2:].astype(int) + READS["reader"].str[-1].astype(int)
    reads = READS[(number % 2 == 0) == (READS["arm"] == "AI")]
    long = reads.merge(CASES[["case", "truth"]])
    options = {"rater": "reader", "predicted": "call", "readers": list(reads["reader"].unique())}
    for read in (lambda: joined(reads), lambda: load(long, **options)):
        with pytest.raises(InputError, match="seems to say whether a read was aided"):
            read()
    study = joined(reads, condition="arm")
    assert [each.given.sum() for each in study.cases.raters[1:]] == [20] * 8
    assert "No reader read a case both without and with aid" in " ".join(note.text for note in study.notes)


@pytest.mark.parametrize("ranked", ["other choice", {"call": ["other choice"]}])
def test_later_choices_in_columns_of_the_reads(joined, ranked, tmp_path):
    other = READS["call"].map({"lung": "breast", "colon": "ovary"})
    study = joined(READS.assign(**{"other choice": other}), reads="call", ranked=ranked)
    readers = study.cases.select_raters("reader")
    names = np.array([*study.cases.classes, "", ""])
    found = np.concatenate([names[each.ranked[:, 1]] for each in readers])
    assert found.tolist() == other[READS["arm"] == "no AI"].fillna("").tolist()
    assert len(study.cases.raters) == 9
    options = {"join": [tmp_path / "reads.csv"], "reads": "call", "ranked": ranked}
    account = published_account(CASES, **OF_MODEL | options)
    assert "dr01" not in account
    assert "Rater 1" not in account


def test_named_readers_are_not_numbered_by_the_alphabet_nor_by_the_order_of_rows(joined):
    names = dict(zip(READS["reader"].unique(), ["Aksoy", "Baird", "Chen", "Diallo"], strict=True))
    reads = UNAIDED.replace({"reader": names})
    orders = [list(joined(each).identities.readers.values()) for each in (reads, reads[::-1])]
    assert orders[0] == orders[1] != sorted(orders[0])
