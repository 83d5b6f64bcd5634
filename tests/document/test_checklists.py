"""The bundled checklists against the published lists, and the answers that they print."""

import pytest

from clineval.core.data_files import load_checklist
from clineval.core.errors import InputError
from clineval.report.blocks import PageLink, ReportTable
from tests.document.building import build_document, missing_checklist_rows

# From the published lists: the number of items, and the letters of those that are divided.
PUBLISHED = {
    "stard": (30, {10: "ab", 12: "ab", 13: "ab", 21: "ab"}),
    "stard-ai": (40, {15: "abcd", 16: "abc", 17: "ab", 26: "ab", 40: "ab"}),
    "claim": (44, {}),
}
NEW_IN_STARD_AI = ["6", "11", "12", "13", "14", "15b", "15d", "23", "28", "29", "35", "39", "40a", "40b"]
# STARD 2015 to STARD-AI. Only the reference standard (10b, 11) and the cut-offs (12a) change their order.
RENUMBERED = {
    **{"1": "1", "2": "2", "3": "3", "4": "4", "5": "5", "6": "7", "7": "8", "8": "9", "9": "10"},
    **{"10a": "15a", "10b": "16a", "11": "16b", "12a": "15c", "12b": "16c", "13a": "17a", "13b": "17b"},
    **{"14": "18", "15": "19", "16": "20", "17": "21", "18": "22", "19": "24", "20": "25", "21a": "26a"},
    **{"21b": "26b", "22": "27", "23": "30", "24": "31", "25": "32", "26": "33", "27": "34", "28": "36"},
    **{"29": "37", "30": "38"},
}


@pytest.fixture
def cases(simulation):
    return simulation(60, ("a", "b", "c")).calls("predicted").table()


def places(results, title):
    """Each item's last cell, without its pages."""
    blocks = build_document(results).blocks
    table = next(each for each in blocks if isinstance(each, ReportTable) and each.title == title)
    return {item: last.text if isinstance(last, PageLink) else last for item, *_, last in table.rows}


def template_with(folder, checklist):
    path = folder / "ours.toml"
    sections = '["methods", "participants", "calls", "abstention", "checklist"]'
    path.write_text(f'format = 1\nsections = {sections}\nchecklists = ["{checklist}"]\n', encoding="utf-8")
    return str(path)


def template_with_own_row(folder, same_as):
    (folder / "lab.toml").write_text(
        'format = 1\ntitle = "Lab"\nkey_prefix = "lab-"\n'
        f'[[rows]]\nitem = "A"\ntopic = "Scanner"\nasks = "Its make"\nsame_as = "{same_as}"\n',
        encoding="utf-8",
    )
    return template_with(folder, "lab.toml")


@pytest.mark.parametrize(("name", "rows"), [("stard", 34), ("stard-ai", 48), ("claim", 44)])
def test_a_checklist_has_every_published_row_in_order(name, rows):
    (items, divided), checklist = PUBLISHED[name], load_checklist(name)
    keys = [f"{name}-{item}{letter}" for item in range(1, items + 1) for letter in divided.get(item, [""])]
    assert [checklist.get_row_key(row) for row in checklist.rows] == keys
    assert len(keys) == rows


def test_stard_ai_carries_each_stard_row_once_and_claims_no_more_of_it():
    old = {f"stard-{row.item}": row for row in load_checklist("stard").rows}
    rows = load_checklist("stard-ai").rows
    assert [row.item for row in rows if not row.same_as] == NEW_IN_STARD_AI
    assert sorted(row.same_as for row in rows if row.same_as) == sorted(old)
    for row in rows:
        if was := old.get(row.same_as):
            assert (row.topic, row.answered_in, row.only_if) == (was.topic, was.answered_in, was.only_if)


def test_every_stored_stard_answer_is_printed_in_its_row_of_stard_ai(run, cases):
    answers = {f"stard-{item}": f"Our answer to {item}." for item in RENUMBERED}
    results = run(cases, template="reader-study", checklist=answers)
    printed = places(results, "STARD-AI checklist")
    assert {old: printed[new].splitlines()[0] for old, new in RENUMBERED.items()} == {
        old: answers[f"stard-{old}"] for old in RENUMBERED
    }
    missing = [key for key, _ in missing_checklist_rows(results) if key.startswith("stard")]
    assert missing == [f"stard-ai-{item}" for item in NEW_IN_STARD_AI]


@pytest.mark.parametrize(
    ("own", "printed"),
    [
        ("Planned for 60.", "Planned for 60."),
        ({"not_applicable": "A pilot."}, "Not applicable: A pilot."),
        (" ", "Manuscript: p. 4"),
    ],
)
def test_a_rows_own_answer_comes_first_unless_it_is_blank(run, cases, own, printed):
    answers = {"stard-18": {"manuscript": "p. 4"}, "stard-ai-22": own}
    results = run(cases, template="reader-study", checklist=answers)
    assert places(results, "STARD-AI checklist")["22"] == printed


def test_claim_is_printed_by_a_template_that_names_it(run, cases, tmp_path):
    results = run(cases, template=template_with(tmp_path, "claim"), checklist={"claim-7": "Two hospitals."})
    printed = places(results, "CLAIM 2024 checklist")
    assert printed["7"] == "Two hospitals." and "8" not in printed
    assert printed["39"] == "In part:"
    assert [item for item, place in printed.items() if not place] == ["29", "38"]
    assert len(missing_checklist_rows(results)) == 41


@pytest.mark.parametrize(
    ("name", "title", "in_full"),
    [
        ("stard", "STARD 2015 checklist", ["14", "21b", "23", "24"]),
        ("stard-ai", "STARD-AI checklist", ["18", "26b", "30", "31"]),
    ],
)
def test_accuracy_by_confidence_does_not_answer_for_indeterminate_results(
    run, simulation, tmp_path, name, title, in_full
):
    results = run(simulation(60).probabilities().table(), template=template_with(tmp_path, name))
    assert [item for item, place in places(results, title).items() if not place] == in_full


def test_a_users_row_takes_the_answer_to_a_bundled_one(run, cases, tmp_path):
    results = run(cases, template=template_with_own_row(tmp_path, "claim-13"), checklist={"claim-13": "40x"})
    assert places(results, "Lab") == {"A": "40x"}


def test_same_as_must_name_a_row(run, cases, tmp_path):
    message = 'Row A of the checklist "Lab" has a wrong same_as: there is no row "clam-13". Did you mean'
    with pytest.raises(InputError, match=message):
        run(cases, template=template_with_own_row(tmp_path, "clam-13"))


def test_an_unknown_key_is_told_how_every_checklist_names_its_rows(run, cases, tmp_path):
    with pytest.raises(InputError) as failure:
        run(cases, template=template_with_own_row(tmp_path, "claim-13"), checklist={"stardai-22": "Sixty."})
    for words in (
        'there is no row "stardai-22". Did you mean "stard-ai-22"',
        "lab-A (Lab)",
        "claim-1 (CLAIM 2024 checklist)",
        "stard-1 (STARD 2015 checklist)",
        "stard-ai-1 (STARD-AI checklist)",
        " 1 (TRIPOD+AI checklist)",
    ):
        assert words in str(failure.value)
