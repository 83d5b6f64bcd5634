"""Contraction where doctors, models and classes are all unlike each other."""

import pandas as pd
import pytest
from pytest import approx

from tests.document.building import by_name
from tests.document.one_topic import analysed, exhibits, finding, paragraphs
from tests.helpers import row

TOPIC = "Comparison with the referring doctors"
OPTIONS = {"truth": "truth", "referred_by": "doctor", "accept": ["mismatched_classes"]}


def seen(**doctors):
    """Each doctor's cases by falling risk: c is a cancer, b is benign, and a dash was not referred."""
    names = {"c": "cancer", "b": "benign", "-": None}
    rows = [
        {"doctor": doctor, "truth": names[letter], "p_cancer": 1 - (at + 0.5) / len(letters)}
        for doctor, letters in doctors.items()
        for at, letter in enumerate(letters)
    ]
    return pd.DataFrame(rows).assign(case=range(len(rows)))


@pytest.fixture(scope="module")
def two_models():
    """Lee referred 16 of 20 cases, Kim 5 of 10 and Ito 3 of 15. Old ranks the cases the wrong way round."""
    table = seen(Kim="c-b-b-b-b-", Lee="c-cc-cbcb-bbcbbb-bbb", Ito="c---c----b-----", Roy="cb-b-b-b")
    table["patient"] = table["case"].where(table["doctor"] != "Roy", 100 + table["case"] % 3)
    both = pd.concat([table.assign(rater="old", p_cancer=1 - table["p_cancer"]), table.assign(rater="new")])
    options = {"probabilities": "p_{}", "rater": "rater", "case": "case", "patient": "patient"}
    return analysed(both, lead="new", **options, **OPTIONS)


def test_the_model_chooses_among_the_lenient_doctors_cases_at_each_other_doctors_share(two_models):
    rows = by_name(exhibits(two_models, "referrals")["referrals"]).values()
    assert [cells["Referred n/N"] for cells in rows] == ["16/20", "5/10", "3/15", "8/25"]

    def column(title):
        return [cells[title].split(" ")[0] for cells in rows]

    # Kim's share is 10 of Lee's cases, and Ito's 4. Together, they weigh as their 10 and 15 cases.
    assert column("Found per 1000 seen Doctor") == ["300", "100", "133", "120"]
    assert column("Found per 1000 seen Model") == ["", "300", "200", "240"]
    assert column("Found per 1000 seen Difference") == ["", "200", "67", "120"]
    assert column("Bound") == ["", "150", "50", "90"]
    text = finding(two_models, TOPIC)
    assert text.startswith("new would not clearly find more or fewer cases of cancer than the doctors")
    assert "(difference per case seen 0.120, " in text and "; maximum bias 0.090)." in text


def test_each_model_has_its_own_result_on_the_cases_that_it_rests_on(two_models):
    frame = two_models.estimates.to_frame()
    keys = {"label": "cancer", "view": "contraction"}
    # From the other end, the first 10 of Lee's referrals hold 1 cancer, and the first 4 none.
    old = row(frame, "cases_found", rater="old", **keys)
    assert (old["estimate"], old["numerator"], old["denominator"]) == approx((0.02, 0.4, 20))
    difference = row(frame, "cases_found", rater="old", versus="doctors", **keys)
    assert (difference["estimate"], difference["denominator"]) == approx((-0.1, 45))


def test_a_doctor_is_left_out_for_few_patients_and_counted_by_their_cases(two_models):
    assert paragraphs(two_models, "referrals").endswith(
        "Left out for having seen too few patients: 1 doctor, with 8 cases."
    )


@pytest.mark.parametrize(("most", "least"), [(8, 5), (21, 10), (70, 30)])
def test_a_doctor_needs_half_the_patients_of_the_busiest_but_from_5_to_30(most, least):
    def compare(size):
        table = seen(Lee=("cbb-" * 20)[:most], Kim=("c-b-" * 20)[:size])
        return finding(analysed(table, probabilities="p_{}", **OPTIONS), TOPIC)

    assert compare(least - 1).endswith(f"two doctors who each saw {least} patients.")
    assert compare(least).startswith("The model would not clearly find more or fewer cases of cancer")


def list_sought(*classes):
    table = pd.DataFrame({"truth": [*classes, None] * 6, "predicted": [*classes, classes[0]] * 6})
    table["doctor"] = ["Lee"] * (len(table) // 2) + ["Kim"] * (len(table) // 2)
    results = analysed(table, predicted="predicted", **OPTIONS)
    return {each.key.label for each in results.estimates if each.key.metric == "cases_found"}


def test_a_class_whose_name_says_that_it_is_healthy_is_not_sought():
    assert list_sought("Benign", "normal", "NEGATIVE", "healthy", "control", "no", "flu") == {"no", "flu"}


@pytest.mark.parametrize(
    ("healthy", "ill"), [("0", "1"), ("False", "True"), ("no", "yes"), ("neg", "pos"), ("normal", "ill")]
)
def test_of_two_classes_the_negative_one_is_not_sought(healthy, ill):
    assert list_sought(healthy, ill) == {ill}


def test_classes_in_which_the_model_finds_more_and_fewer_are_counted_apart():
    # Kim refers a quarter of the cases, all with flu. The model knows gout and mumps, and is wrong on flu.
    kinds = ["flu", "gout", "mumps", "normal"]
    lenient = pd.DataFrame(
        {"doctor": "Lee", "truth": kinds * 40, "predicted": ["normal", "gout", "mumps", "flu"] * 40}
    )
    strict = lenient.assign(doctor="Kim", truth=["flu", None, None, None] * 40)[:120]
    results = analysed(pd.concat([strict, lenient], ignore_index=True), predicted="predicted", **OPTIONS)
    assert "clearly more cases in 2 of 3 classes and clearly fewer in 1, each" in finding(results, TOPIC)
    table = exhibits(results, "referrals")["class-referrals"]
    assert "who saw 120 cases" in table.caption
    found = {name: [cell.split(" ")[0] for cell in cells.values()] for name, cells in by_name(table).items()}
    assert found == {
        "flu": ["250", "0", "−250", "0"],
        "gout": ["0", "250", "250", "0"],
        "mumps": ["0", "250", "250", "0"],
    }


def test_a_model_that_ranks_backwards_is_said_to_find_fewer():
    table = seen(Lee="b" * 40 + "c" * 20, Kim="-" * 40 + "c" * 20)
    text = finding(analysed(table, probabilities="p_{}", **OPTIONS), TOPIC)
    assert text.startswith(
        "The model would find fewer cases of cancer than the doctors at their referral rate (difference per "
        "case seen −0.333, "
    )


@pytest.mark.parametrize(("patients", "is_doubted"), [(40, True), (5, False)])
def test_doctors_patients_are_unlike_by_their_number_and_not_by_their_slides(patients, is_doubted):
    table = seen(Lee="cb" * 20, Kim="c-b-" * 10)
    place = table["case"] % 40 * patients // 40
    table["patient"] = place + 100 * (table["doctor"] == "Kim")
    table["p_cancer"] = 0.1 + 0.5 * place / patients + 0.15 * (table["doctor"] == "Kim")
    results = analysed(table, probabilities="p_{}", patient="patient", **OPTIONS)
    assert ("do not seem to come at random" in finding(results, TOPIC)) == is_doubted
