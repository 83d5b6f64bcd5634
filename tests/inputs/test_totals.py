"""Totals, margins and notes are known by their structure, in any language. In doubt the reading stops."""

import pandas as pd
import pytest

from clineval.inputs.loading import load
from tests.inputs.samples import (
    count_right,
    list_answers,
    load_and_count,
)

COUNTS = "truth,predicted,n\nLunge,Lunge,5\nLunge,Kolon,3\nKolon,Kolon,9\n"
SCORES = "truth,p_a,p_b\na,0.9,0.1\nb,0.2,0.8\na,0.6,0.4\nb,0.7,0.3\na,0.85,0.15\n"
CODED = "id,truth,predicted\ns1,1,1\ns2,0,0\ns3,1,0\ns4,1,1\ns5,0,1\ns6,1,1\n"
WORDS = "id,truth,predicted\ns1,a,a\ns2,b,b\ns3,a,b\ns4,b,b\n"


@pytest.mark.parametrize("caption", ["Total", "Insgesamt", "Итого", "合計"])
@pytest.mark.parametrize(
    ("table", "foot", "result"),
    [
        (COUNTS, ",,17", (14, 17)),
        (SCORES, ",3.25,1.75", (4, 5)),
        (CODED, ",4,4", (4, 6)),
        ("id,truth,predicted\ns1,1,1\ns2,0,1\ns3,0,0\n", ",1,2", (2, 3)),
        (WORDS, ",4,4", (3, 4)),
        (WORDS, ",,75%", (3, 4)),
    ],
)
def test_a_last_row_that_sums_up_is_no_case(caption, table, foot, result, write, notes):
    study, _ = load(write(f"{table}{caption}{foot}\n"))
    assert count_right(study) == {"model": result} and "Not read" in notes(study)


@pytest.mark.parametrize(
    "foot", ["Quelle: Archiv, Berlin, 2024, Mai", "注：病理科，2024年,,", "\nMoyenne,0.67,0.67"]
)
def test_notes_in_other_languages(foot, write):
    assert load_and_count(write(f"{CODED}{foot}\n")) == {"model": (4, 6)}


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (CODED + "control,1,0", 7),
        (CODED + "control,1,", 7),
        (SCORES + "Total,0.5,0.5", 6),
        (COUNTS + "Ovar,Ovar,2", 19),
        ("truth,predicted,flag\n" + "a,a,0\nb,b,0\n" * 3 + "c,c,0", 7),
    ],
)
def test_a_last_case_of_its_own_kind_is_kept(text, size, write):
    assert len(load(write(text))[0].cases) == size


@pytest.mark.parametrize(
    "text",
    [
        COUNTS + "Alle,Alle,17",
        COUNTS + "Summe,,19",
        SCORES + "Ortalama,0.65,0.35",
        CODED + "\nGenauigkeit,1,",
        "truth,predicted\na,a\nb,b\nOvar,-1",
        "truth,predicted\na,a\nb,b\n\nHinweis: erste Serie, Berlin",
    ],
)
def test_a_row_that_could_be_either_stops_the_reading(text, write, refusal):
    assert "has cases or a summary in 1 row" in refusal(write(text))


def make_matrix(rows, down="abc", across="abc"):
    """Return a confusion matrix with a letter as the label of each row and column."""
    return pd.DataFrame(rows, index=list(down), columns=list(across))


@pytest.mark.parametrize(
    ("table", "result"),
    [
        (make_matrix([[5, 1, 6], [2, 7, 9], [7, 8, 15]], ["a", "b", "Σ"], ["a", "b", "Σ"]), (12, 15)),
        (make_matrix([[5, 1], [2, 7], [7, 8]], ["a", "b", "Razem"], "ab"), (12, 15)),
        (make_matrix([[5, 1, 6], [2, 7, 9]], "ab", ["a", "b", "合計"]), (12, 15)),
        (make_matrix([[5, 0, 1], [0, 4, 2], [5, 4, 3]]), (12, 24)),  # the last row is the sum by chance
        (make_matrix([[5, 1], [2, 7], [1, 1]], ["a", "b", "Total"], "ab"), (12, 17)),
    ],
)
def test_the_margins_of_a_matrix(table, result, write):
    for source in (table, write(table.to_csv())):
        assert load_and_count(source, matrix="truth-in-rows") == {"model": result}


def test_a_margin_that_was_copied_wrongly(write, refusal):
    path = write(",a,b\na,50,10\nb,20,70\nRazem,71,81\n")
    assert 'The total for "a" is 71, but its cells add up to 70' in refusal(path, matrix="truth-in-rows")


@pytest.mark.parametrize("matrix_runs", ["truth-in-rows", "truth-in-columns"])
@pytest.mark.parametrize("last", [50, 49])
def test_a_matrix_that_may_hold_percentages_is_a_question(matrix_runs, last):
    table = make_matrix([[90, 7, 3], [20, 70, 10], [25, 25, last]])
    assert list_answers(table, matrix=matrix_runs) == [{"design": "fixed"}]
    assert load_and_count(table, matrix=matrix_runs, design="fixed") == {"model": (160 + last, 250 + last)}
    assert list_answers(table.T, matrix=matrix_runs, design="consecutive") == [{"design": "fixed"}]


def test_one_class_of_100_cases_is_no_question():
    table = make_matrix([[90, 10], [20, 70]], "ab", "ab")
    assert load_and_count(table, matrix="truth-in-rows") == {"model": (160, 190)}
