import pytest

from clineval.core.data_files import load_checklist, load_template
from clineval.core.errors import InputError
from clineval.core.validation import validate_options
from clineval.measures.catalogue import list_metrics
from clineval.questions import load_sections
from clineval.report.build import check_layout


def with_template_defaults(options):
    check_layout(options, list_metrics())
    return load_template(options.template).apply_to(options)


def saved(tmp_path, text):
    path = tmp_path / "ours.toml"
    path.write_text(text, encoding="utf-8-sig")
    return str(path)


def test_every_section_exists_and_is_in_a_bundled_template():
    used = {
        name
        for each in ("tripod", "reader-study", "internal-review")
        for name in load_template(each).sections
    }
    assert used == set(load_sections())


def test_tripod_has_27_items_in_52_rows():
    items = [row.item for row in load_checklist("tripod-ai").rows]
    assert len(set(items)) == len(items) == 52
    assert {int(item.rstrip("abcdefg")) for item in items} == set(range(1, 28))


def test_the_users_choices_stand_over_the_templates(tmp_path):
    path = saved(
        tmp_path,
        'format = 1\nsections = ["summary"]\nprimary_metric = "kappa"\n'
        "[pass_marks]\nkappa = 0.6\naccuracy = 0.7\n",
    )
    merged = with_template_defaults(validate_options({"template": path, "pass_marks": {"kappa": 0.8}}))
    assert (merged.primary_metric, merged.pass_marks) == ("kappa", {"kappa": 0.8, "accuracy": 0.7})
    assert (
        with_template_defaults(validate_options({"template": path, "primary_metric": "mcc"})).primary_metric
        == "mcc"
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('format = 1\nsections = ["sumary"]', 'Did you mean "summary"'),
        ('format = 1\nsections = ["calls"]\npas_marks = {}', 'Did you mean "pass_marks"'),
        ('format = 1\nsections = ["calls", "calls"]', "each once"),
        ('format = 1\nsections = ["calls"]\nchecklists = ["tripod"]', 'Did you mean "tripod-ai"'),
        ('format = 2\nsections = ["calls"]', "format = 1"),
        ("format = 1", 'needs the key "sections"'),
        ("sections = [", "must be a TOML file"),
    ],
)
def test_a_faulty_template_names_its_fault(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        with_template_defaults(validate_options({"template": saved(tmp_path, text)}))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "tripd"}, 'Did you mean "tripod"'),
        ({"style": "jama"}, 'Did you mean "ama"'),
        ({"primary_metric": "balanced_acuracy"}, 'Did you mean "balanced_accuracy"'),
        ({"checklist": {"5z": "text"}}, 'no row "5z"'),
    ],
)
def test_options_of_the_report_are_checked_early(options, message):
    with pytest.raises(InputError, match=message):
        with_template_defaults(validate_options(options))


def test_a_checklist_is_found_beside_its_template(tmp_path):
    (tmp_path / "lab.toml").write_text(
        'format = 1\ntitle = "Lab"\nkey_prefix = "lab-"\n'
        '[[rows]]\nitem = "1"\ntopic = "Scanner"\nasks = "Its make"\n'
    )
    path = saved(tmp_path, 'format = 1\nsections = ["checklist"]\nchecklists = ["lab.toml"]')
    answers = {"lab-1": "Ours", "5a": "Theirs"}
    assert set(
        with_template_defaults(validate_options({"template": path, "checklist": answers})).checklist
    ) == set(answers)
