"""Every entry of the lists from which names, footnotes, cells and citations are made."""

from dataclasses import replace
from math import nan
from types import SimpleNamespace

import pytest

from clineval.core.data_files import Template
from clineval.questions.checklist.options import ChecklistAnswer
from clineval.questions.checklist.report import (
    assess_checklists,
    build_checklist_form,
    select_printed_answers,
)
from clineval.report.blocks import Document, ExhibitLabel, Quantity, ReportColumn, ReportTable
from clineval.report.cells import CellFormatter, EstimateCell
from clineval.report.console import author
from clineval.report.descriptions import describe_difference, is_on_fewer_cases, name_estimate_in_full
from clineval.report.findings import Priority, Statement
from clineval.report.manuscript import results as main_text
from clineval.report.manuscript.cross_references import CrossReferences
from clineval.report.numbers import NumberStyle
from clineval.report.phrases import abridge, format_cohort, lower_metric_title, name_cohort, phrase
from clineval.report.tables import explain_abbreviations
from clineval.results.estimates import CaveatKind, make_caveat
from tests.document.building import printed
from tests.document.spelled import blocks_in, report_of, spelled

MODELS = {"old": {"predicted": "old"}, "new": {"predicted": "new"}}


@pytest.fixture(scope="module")
def report():
    table = spelled(truth="aaaaaa bbbb cc", old="aaabbc bbac ca", new="aaaabb bbba ca")
    return report_of(table, models=MODELS, lead="new")


@pytest.fixture(scope="module")
def lead(report):
    return report.get_subject(report.cohorts[0])


@pytest.fixture(scope="module")
def accuracy(lead):
    """8 of 12."""
    return lead.get("accuracy")._replace(conf_low=0.4, conf_high=0.9)


@pytest.fixture(scope="module")
def difference(lead):
    """2 of 12."""
    return lead.get("accuracy", versus="old")._replace(conf_low=0.05, conf_high=0.3, p_value=0.012)


def column_of(report, *cells):
    formatter = CellFormatter(report)
    return [str(cell) for cell in formatter.format_column(cells)], formatter


def test_a_cohort_named_by_its_kind_takes_the_article(report):
    kinds = "internal external development derivation discovery train training tuning validation test holdout"
    for kind in [*kinds.split(), "prospective", "retrospective", "External"]:
        assert report.say("in {name}", name=name_cohort(kind)) == f"In the {kind} cohort"
        assert format_cohort(kind) == f"{kind.capitalize()} cohort"


@pytest.mark.parametrize(
    ("name", "within", "title"),
    [
        ("Cohort 2", "Cohort 2", "Cohort 2"),
        ("City Hospital", "City Hospital", "City Hospital"),
        ("Hospitalet", "cohort Hospitalet", "Cohort Hospitalet"),
    ],
)
def test_a_name_that_has_its_own_noun_gets_no_second(report, name, within, title):
    assert (report.say("in {name}", name=name_cohort(name)), format_cohort(name)) == (f"In {within}", title)


def test_a_title_keeps_the_capital_of_a_person_or_an_abbreviation(accuracy):
    for title in ("Brier score", "Cohen's", "Fleiss'", "Gwet's", "Hand–Till", "Krippendorff's", "PPV", "F1"):
        assert lower_metric_title(replace(accuracy.metric, title=title)) == title
    assert lower_metric_title(replace(accuracy.metric, title="Macro AUROC")) == "macro AUROC"
    assert lower_metric_title(replace(accuracy.metric, title="$Cases seen")) == "$cases seen"


def test_each_abbreviation_is_spelled_out_but_not_within_a_word():
    assert explain_abbreviations("TP TN SD PPV O:E NPV MCC LR+ ICI FP FN AUROC") == (
        "AUROC, area under the receiver operating characteristic curve; FN, false negatives; FP, false "
        "positives; ICI, integrated calibration index; LR, likelihood ratio; MCC, Matthews correlation "
        "coefficient; NPV, negative predictive value; O:E, observed-to-expected ratio; PPV, positive "
        "predictive value; SD, standard deviation; TN, true negatives; TP, true positives."
    )
    assert explain_abbreviations("TNBC and ASD") == ""


def test_a_list_is_abridged_only_if_that_makes_it_shorter(report):
    texts = [report.say("{items}", items=abridge(list(items), 2)) for items in ("abc", "abcd")]
    assert texts == ["a, b and c", "a, b and 2 others"]


@pytest.mark.parametrize(
    ("view", "words"),
    [
        ("ensemble", "of the ensemble"),
        ("answered", "among the answered"),
        ("read", "on the cases read"),
        ("target", "under the target mix"),
        ("recalibrated", "after recalibration"),
        ("refitted", "after refitting"),
        ("least_cost", "of the least costly predictions"),
        ("no_reference", "without a reference diagnosis"),
        ("unknown", "where no diagnosis was reached"),
        ("worst_case", "at worst"),
        ("best_case", "at best"),
        ("candidates", "among the candidates"),
        ("bias_corrected", "corrected for the choice"),
        ("model_right", "where the model was right"),
        ("model_wrong", "where the model was wrong"),
        ("model_no_call", "where the model gave no answer"),
        ("both_ways", "on the cases read both ways"),
        ("locked", "under the locked choices"),
        ("locked_all", "as locked"),
        ("locked_any", "with a class or a family"),
    ],
)
def test_a_result_is_named_with_its_view(report, accuracy, view, words):
    row = accuracy._replace(key=accuracy.key._replace(view=view))
    assert report.say("{name}", name=name_estimate_in_full(report, row)) == f"Accuracy {words} for new"


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        (CaveatKind.AMONG_THE_ANSWERED, "among the answered"),
        (CaveatKind.BOTH_ANSWERED, "where both answered"),
        (CaveatKind.AT_CLASS_THRESHOLD, "at its threshold"),
    ],
)
def test_a_locked_result_is_named_by_the_choice_that_it_is_under(report, accuracy, kind, words):
    row = accuracy._replace(key=accuracy.key._replace(view="locked")).with_caveat(make_caveat(kind))
    assert report.say("{name}", name=name_estimate_in_full(report, row, "new")) == f"Accuracy {words}"


def test_a_difference_names_its_two_sides_in_order(report, lead, difference):
    name = name_estimate_in_full(report, difference)
    assert report.say("{name}", name=name) == "Accuracy of new minus that of old"
    sentence = describe_difference(lead, difference._replace(direction="higher"))
    assert (
        report.say("{it}", it=sentence)
        == "Accuracy was higher for new than for old (difference 0.167, 95% CI 0.050 to 0.300)"
    )


@pytest.mark.parametrize("larger", ["old", "new"])
def test_a_difference_is_on_fewer_cases_if_either_side_had_more(larger):
    table = spelled(truth="aaab bb" * 2, predicted="aabb ba" * 2, case="123456" * 2)
    table["model"] = ["old"] * 6 + ["new"] * 6
    report = report_of(table[(table.model == larger) | (table.case != "1")], rater="model", lead="new")
    lead = report.get_subject(report.cohorts[0])
    assert is_on_fewer_cases(lead, lead.get("accuracy", versus="old"))


def test_each_form_of_a_cell_prints_its_own_number(report, accuracy, difference):
    adjusted = difference.with_caveat(make_caveat(CaveatKind.ADJUSTED_P, 0.036, 3))
    cells = [
        EstimateCell(accuracy._replace(cases=15), "fraction"),
        EstimateCell(accuracy._replace(cases=15), "cases"),
        EstimateCell(accuracy._replace(cases=15), says_cases=True),
        EstimateCell(accuracy, "per thousand"),
        EstimateCell(accuracy, digits=1),
        EstimateCell(adjusted, "p"),
        EstimateCell(adjusted, "adjusted p"),
        EstimateCell(difference, "adjusted p"),
        EstimateCell(difference._replace(p_value=nan), "p"),
    ]
    assert column_of(report, *cells)[0] == [
        *("8/12", "15", "0.667 (0.400, 0.900), n = 15", "667 (400, 900)", "0.7 (0.4, 0.9)"),
        *("0.012", "0.036", "", ""),
    ]


def test_a_cell_keeps_its_numbers_in_the_order_of_its_text(report, accuracy):
    cells = [EstimateCell(accuracy, form) for form in ("fraction", "value", "per thousand")]
    assert [cell.values for cell in CellFormatter(report).format_column(cells)] == [
        (8, 12),
        pytest.approx((2 / 3, 0.4, 0.9)),
        pytest.approx((2000 / 3, 400, 900)),
    ]


def test_one_negative_lower_limit_gives_the_whole_column_the_word_to(report, accuracy):
    cells = [EstimateCell(accuracy), EstimateCell(accuracy, "per thousand")]
    texts, _ = column_of(report, *cells, EstimateCell(accuracy._replace(conf_low=-0.1)))
    assert texts == ["0.667 (0.400 to 0.900)", "667 (400 to 900)", "0.667 (−0.100 to 0.900)"]


def test_each_reason_for_an_na_has_a_mark_of_its_own_and_the_sixth_is_doubled(report, accuracy):
    reasons = ["one", "two", "one", "three", "four", "five", "six"]
    rows = [
        accuracy._replace(estimate=nan).with_caveat(make_caveat(CaveatKind.UNDEFINED, why)) for why in reasons
    ]
    texts, formatter = column_of(report, *map(EstimateCell, rows))
    assert texts == ["NA*", "NA†", "NA*", "NA‡", "NA§", "NA¶", "NA**"]
    assert [note.split()[0] for note in formatter.list_footnotes()] == ["*", "†", "‡", "§", "¶", "**"]
    assert not formatter.has_intervals


@pytest.mark.parametrize(
    ("numbers", "text"),
    [
        ((0.9996, 0.9991, 0.9999), "0.9996 (0.999, 1.000)"),
        ((0.9999, 0.9996, 1.0), "0.9999 (0.9996, 1.000)"),
        ((0.0002, 0.0001, 0.0004), "0.0002 (0.000, 0.0004)"),
        ((0.9996, 0.5, 1.5), "1.000 (0.500, 1.500)"),
        ((0.0002, -0.5, 0.5), "0.000 (−0.500 to 0.500)"),
    ],
)
def test_a_share_and_its_limits_are_never_rounded_inward_to_a_bound(accuracy, numbers, text):
    row = accuracy._replace(**dict(zip(("estimate", "conf_low", "conf_high"), numbers, strict=True)))
    assert NumberStyle(format=1).format_interval(row) == text


def test_the_upper_limit_of_a_difference_keeps_its_sign_too(difference):
    row = difference._replace(estimate=-0.1, conf_low=-0.2, conf_high=-0.0003)
    assert NumberStyle(format=1).format_interval(row) == "−0.100 (−0.200 to −0.0003)"


def test_the_main_text_cites_the_tables_that_hold_what_it_says(accuracy, difference, lead):
    def table(anchor, row):
        cell = Quantity("", None, (), row)
        return ReportTable(anchor, anchor, [ReportColumn("")], [[cell]])

    of_old = lead.get("accuracy", rater="old")
    tables = [
        table("calls", accuracy),
        table("calls-2", accuracy),
        table("pairs", difference),
        table("old", of_old),
    ]
    references = CrossReferences(
        {"headline": ExhibitLabel("Table", "", 2)}, Document("", "", tables), list(MODELS)
    )

    def cited(**values):
        return references.add_to("So.", "calls", about=[phrase("", **values)])

    assert cited(row=accuracy, who="new") == "So (Tables S1 and S2)."
    assert cited(rows=[phrase("", row=difference)]) == "So (Tables S1–S3)."
    assert cited(row=of_old, who="old") == "So (Table S4)."
    assert references.add_to("So.", "headline", "calls", about=[phrase("", row=of_old)]) == "So (Table 2)."
    assert references.add_to("So (8 of 12).", "headline") == "So (8 of 12; Table 2)."
    assert references.add_to("", "calls") == ""


@pytest.mark.parametrize(
    ("lead", "sections"),
    [
        ("Participants.", "participants missing_reference"),
        ("Performance.", "calls probabilities abstention runs selection choices judgements"),
        ("Readers.", "readers agreement referrals"),
        ("Other comparisons.", "models subgroups"),
    ],
)
def test_a_finding_goes_in_the_paragraph_of_the_first_table_that_it_cites(
    report, monkeypatch, lead, sections
):
    known = main_text.load_sections()
    findings = [
        Statement("", Priority.LOW, [phrase(f"of {name}")], shown_in=(known[name].exhibits[0], "confusions"))
        for name in sections.split()
    ]
    findings.append(Statement("", Priority.LOW, [phrase("uncited")]))
    findings.append(Statement("", Priority.LOW, [], details=[phrase("technical")]))
    monkeypatch.setattr(main_text, "collect_statements", lambda _: findings)
    references = CrossReferences({}, Document("", "", []), [])
    texts = {block.lead: block.text for block in main_text.build_result_paragraphs(report, references)}
    assert texts[lead].endswith(" ".join(f"Of {name}." for name in sections.split()))
    assert list(texts.items())[-1] == ("Cautions.", "Uncited.")


@pytest.fixture
def with_checklist(report, tmp_path):
    """Rows 1 and 4 are answered in full, 2 and 5 in part, 3 and 6 not at all. The authors answer 4 to 6."""
    places = ['answered_in = ["calls"]', 'partly_in = ["calls", "methods"]', 'answered_in = ["readers"]'] * 2
    rows = [
        f'[[rows]]\nitem = "{item}"\ntopic = "Topic"\nasks = "It"\n{place}\n'
        for item, place in enumerate(places, 1)
    ]
    (tmp_path / "lab.toml").write_text('format = 1\ntitle = "Lab"\n' + "".join(rows), encoding="utf-8")
    answers = {
        "4": ChecklistAnswer(text=" Ours. "),
        "5": ChecklistAnswer(manuscript="page 3"),
        "6": ChecklistAnswer(not_applicable="no readers"),
    }
    results = replace(
        report.results, options=report.results.options.model_copy(update={"checklist": answers})
    )
    sections = ("methods", "calls", "readers", "checklist")
    template = Template(format=1, sections=sections, checklists=(str(tmp_path / "lab.toml"),))
    return replace(report, results=results, template=template)


def test_the_form_asks_the_authors_only_for_what_nobody_has_answered(with_checklist):
    form = build_checklist_form(with_checklist, {"section-calls": "Calls", "section-methods": "Methods"})
    assert [row[2:] for row in printed(form.blocks[0])] == [
        ["Calls", ""],
        ["In part: Methods; Calls", "[To complete]"],
        ["", "[To complete]"],
        ["Calls", "Ours."],
        ["In part: Methods; Calls", "Manuscript: page 3"],
        ["", "Not applicable: no readers"],
    ]
    ((_, statuses),) = assess_checklists(with_checklist)
    assert [status.key for status in statuses if status.is_missing] == ["2", "3"]


def test_the_appendix_lists_the_rows_that_it_or_the_authors_answer(with_checklist):
    (table,) = blocks_in(with_checklist, "checklist", ReportTable)
    assert [(row[0], getattr(row[-1], "text", row[-1])) for row in table.rows] == [
        ("1", ""),
        ("2", "In part:"),
        ("4", "Ours.\nSee also"),
        ("5", "Manuscript: page 3\nSee also"),
        ("6", "Not applicable: no readers"),
    ]


@pytest.mark.parametrize(
    ("section", "formats", "is_sent"),
    [("checklist", ("pdf",), True), ("calls", ("docx",), True), ("calls", ("pdf",), False)],
)
def test_an_answer_is_sent_only_if_the_appendix_or_the_form_prints_it(
    report, tmp_path, section, formats, is_sent
):
    path = tmp_path / "own.toml"
    path.write_text(f'format = 1\nsections = ["{section}"]\nchecklists = ["tripod-ai"]\n', encoding="utf-8")
    answers = {"11": ChecklistAnswer(text="Ours."), "elsewhere": ChecklistAnswer(text="Theirs.")}
    options = report.results.options.model_copy(
        update={"template": str(path), "formats": formats, "checklist": answers}
    )
    assert list(select_printed_answers(replace(report.results, options=options))) == (
        ["11"] if is_sent else []
    )


@pytest.mark.parametrize(
    ("kind", "details", "estimate"),
    [
        (CaveatKind.LACKS_TARGET_CLASSES, ("c",), nan),
        (CaveatKind.NO_SHARED_CLASS, (), nan),
        (CaveatKind.AIM_NOT_SHOWN, ("an accuracy", 0.9, 12, 40), nan),
        (CaveatKind.AIM_OUT_OF_REACH, ("an accuracy", 0.9, 12), nan),
        (CaveatKind.SHARED_OUTPUTS, (2, 3), 0.5),
        (CaveatKind.SOME_RUNS, (2, 3), 0.5),
    ],
)
def test_a_caveat_that_changes_how_a_cell_reads_has_a_footnote(report, accuracy, kind, details, estimate):
    row = accuracy._replace(estimate=estimate).with_caveat(make_caveat(kind, *details))
    (text,), formatter = column_of(report, EstimateCell(row))
    assert text.endswith("*")
    assert len(formatter.list_footnotes()) == 1


@pytest.mark.parametrize("name", ["pdf", "docx", "figures", "manuscript", "xlsx", "text"])
def test_text_without_a_font_is_warned_of_in_each_format_that_draws_it(report, monkeypatch, name):
    monkeypatch.setattr(author, "can_be_printed", lambda text: text != "odd")
    options = report.results.options.model_copy(update={"formats": (name,)})
    report = replace(report, results=replace(report.results, options=options))
    published = SimpleNamespace(published={"Title": ["plain"], "Classes": ["a", "odd"]})
    warning = author.describe_unprintable_text(report, published)
    assert warning.startswith('The PDF and the figures cannot print "odd",') == (name not in ("xlsx", "text"))
