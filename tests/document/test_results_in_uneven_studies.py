"""The abstract, the results, the first page and the console, in studies whose parts all differ.

Every number is counted by hand. Limits are masked, since other tests hold them.
"""

import re
from dataclasses import replace

import pandas as pd
import pytest

from clineval.core.data_files import Template
from clineval.questions.summary.report import build_headline_table, build_introduction, draw_against_readers
from clineval.report.blocks import Heading, Listing, Paragraph, ReportTable, Subhead
from clineval.report.build import build_document
from clineval.report.console import build_brief_summary, build_full_summary
from clineval.report.console.author import build_to_do_list
from clineval.report.explorer import build_class_table, build_headline_tables
from clineval.report.findings import describe_each_cohort
from clineval.report.manuscript import build_manuscript
from clineval.report.manuscript.abstract import write_abstract
from clineval.report.manuscript.figures import choose_positive_class, draw_main_figures, draw_top_k
from clineval.report.phrases import phrase
from tests.document.building import by_name, printed, table_of
from tests.document.spelled import labels_of, report_of, spelled, with_probabilities

TRUTH = "aaaaaa bbbb cc"
CALLS = "aaaabb bbba ca"  # 4/6, 3/4 and 1/2
WORSE = "aaabbc bbac ca"  # 3/6, 2/4 and 1/2
BETTER = "aaaaab bbbb cb"  # 5/6, 4/4 and 1/2
PLAIN = spelled(truth=TRUTH, predicted=CALLS)
MODELS = {"old": {"predicted": "old"}, "new": {"predicted": "new"}}
ACCURACY = {"metrics": ["accuracy"]}


def masked(text):
    return re.sub(r"−?\d\.\d+(, | to )−?\d\.\d+(?=[;)])", "…", str(text))


def stack(**sites):
    return pd.concat([table.assign(site=name) for name, table in sites.items()], ignore_index=True)


def manuscript_of(report):
    return build_manuscript(report, build_document(report)).document


def paragraphs_of(document):
    """The text under each lead, without limits and without the numbers of the appendix's tables."""
    return {
        block.lead: re.sub(r" \(Tables? S[^)]*\)|; Tables? S[^)]*", "", masked(block.text))
        for block in document.blocks
        if isinstance(block, Paragraph)
    }


def rows_of(table):
    return [row.text if isinstance(row, Subhead) else [masked(cell) for cell in row] for row in table.rows]


def with_options(report, **options):
    results = replace(report.results, options=report.results.options.model_copy(update=options))
    return replace(report, results=results)


@pytest.fixture(scope="module")
def sites():
    """The lead is the second model. Only the south has readers, who read 9 and 6 of its 12 scored cases."""
    north = spelled(truth="aaaa bbb", old="aabb bba", new="aaab bbb", patient="ABCD EFG")
    south = spelled(
        truth=TRUTH + "u-",
        old="aaabb? bbac ca ab",
        new=CALLS + "ab",
        patient="ppqqrs tuvv wx yz",
        r1="aaaa-- bba- cc --",
        r2="aab--- ba-- c- --",
    )
    options = {"lead": "new", "readers": ["r1", "r2"], "unknown": ["u"], "abstain": ["?"]}
    return report_of(stack(north=north, south=south), cohort="site", models=MODELS, **options)


@pytest.fixture(scope="module")
def aided():
    """Only the first of two readers also read with aid."""
    table = PLAIN.join(spelled(r1=CALLS, r2=WORSE, helped=BETTER))
    options = {"aided": {"r1": "helped"}, "margin": 0.5, "primary_metric": "accuracy"}
    return report_of(table, readers=["r1", "r2"], **options)


@pytest.fixture(scope="module")
def two_classes():
    """The class "a" is the rarer over both sites, though not in the first. It has 2/3 and then 1/2."""
    east = with_probabilities(spelled(truth="aaa bb"), "aab bb")
    west = with_probabilities(spelled(truth="aa bbbbbb"), "ab bbbbaa")
    metrics = ["accuracy", "balanced_accuracy", "sensitivity", "specificity", "auroc"]
    return report_of(stack(east=east, west=west), cohort="site", metrics=metrics)


@pytest.fixture(scope="module")
def runs():
    table = spelled(truth=TRUTH * 2, predicted=CALLS + WORSE, case=[*range(12)] * 2, run=[1] * 12 + [2] * 12)
    return report_of(table)


@pytest.fixture(scope="module")
def tuned():
    """The tuning site is the second, and the better model there is the second too."""
    test = spelled(truth="aaaa bbb", old="aaab bbb", new="aabb bba")
    tuning = spelled(truth=TRUTH, old=WORSE, new=BETTER)
    options = {"cohort": "site", "tune_on": "west", "select_by": "accuracy"}
    return report_of(stack(east=test, west=tuning), models=MODELS, **options, **ACCURACY)


def test_the_abstract_gives_each_cohort_its_own_size_and_sets_the_readers_against_the_cases_read(sites):
    assert masked(write_abstract(sites)) == (
        "In cohort north, on 7 cases in 2 classes, new had balanced accuracy 0.875 (95% CI …) and accuracy "
        "0.857 (…). In cohort south, on 12 cases from 9 patients in 3 classes, new had balanced accuracy "
        "0.639 (95% CI …) and accuracy 0.667 (…); new did not clearly differ from the average reader in "
        "balanced accuracy: difference 0.111 (…) on the 9 cases that the readers read, where new had 8/9 "
        "right, with 0.833 (…) for new and 0.806 (…) for the average reader, each reader being compared on "
        "the 6 to 9 cases that they read; with 2 readers, the results are about these readers only, not "
        "about readers in general."
    )


def test_the_abstract_counts_the_cases_that_the_leading_model_had():
    old = spelled(truth=TRUTH, predicted=WORSE, patient="ppqqrs tuvw xy").assign(case=range(12), model="old")
    new = old.assign(predicted=PLAIN.predicted, model="new")[:10]
    report = report_of(pd.concat([old, new], ignore_index=True), rater="model", lead="new", **ACCURACY)
    assert masked(write_abstract(report)) == (
        "On 10 cases from 8 patients in 2 classes, new had accuracy 0.700 (95% CI …)."
    )


def test_beside_a_model_the_abstract_leaves_out_the_aid_and_repeats_no_result_of_the_same_cases(aided):
    assert masked(write_abstract(aided)) == (
        "On 12 cases in 3 classes, the model had accuracy 0.667 (95% CI …); the model did not clearly differ "
        "from the average reader in accuracy: difference 0.083 (…), non-inferior at a margin of 0.5; with 2 "
        "readers, the results are about these readers only, not about readers in general."
    )


def test_without_a_model_the_abstract_has_the_effect_of_aid_and_its_caution():
    table = spelled(truth=TRUTH, r1=CALLS, r2=WORSE, h1=BETTER, h2=CALLS)
    report = report_of(table, readers=["r1", "r2"], aided={"r1": "h1", "r2": "h2"}, **ACCURACY)
    first, aid, caution = masked(write_abstract(report)).split("; ")
    assert first == "On 12 cases in 3 classes, the average reader had accuracy 0.583 (95% CI …)"
    assert aid.endswith("with aid: difference 0.167 (…)")
    assert caution.startswith("with 2 readers, the results are about these readers only")
    assert paragraphs_of(manuscript_of(report))["Readers."].startswith(
        "The average accuracy of the 2 readers was 0.583 (…) on 12 cases, and 0.750 (…) with aid."
    )


def test_the_abstract_gives_the_spread_of_its_first_measure_between_runs(runs):
    """The runs have balanced accuracies of 23/36 and 1/2, and accuracies of 2/3 and 1/2."""
    assert masked(write_abstract(runs)) == (
        "On 12 cases in 3 classes, the model had balanced accuracy 0.569 (95% CI …) and accuracy 0.583 (…); "
        "these are means over 2 runs, between which balanced accuracy ranged from 0.500 to 0.639 (SD 0.098). "
        "The intervals hold the sampling of patients for these runs, not the luck of training."
    )


def test_the_abstract_counts_the_folds():
    report = report_of(PLAIN.assign(fold=[1, 2, 3, 4] * 3), **ACCURACY)
    assert write_abstract(report).endswith("; these pool the predictions of 4 folds.")


def test_the_abstract_ends_with_the_cut_off_under_which_no_answer_was_given():
    table = with_probabilities(PLAIN, CALLS, top=[0.9, 0.8, 0.7, 0.6] * 3)
    report = report_of(table, min_confidence=0.65, **ACCURACY)
    notice = "A model gave no answer where its highest probability was under 0.65."
    assert masked(write_abstract(report)).endswith(f"had accuracy 0.500 (95% CI …). {notice}")
    assert build_introduction(report).text.endswith(notice)
    assert build_document(report).notice == notice


def test_only_the_tuning_cohort_is_corrected_for_the_choice_and_said_to_be_no_test(tuned):
    sentences = {text[10:14]: text for text in re.split(r"(?<=\.) ", masked(write_abstract(tuned)))}
    assert sentences["east"] == "In cohort east, on 7 cases in 2 classes, new had accuracy 0.571 (95% CI …)."
    assert re.fullmatch(
        r"In cohort west, on 12 cases in 3 classes, new had accuracy 0\.833 \(95% CI …\); corrected for its "
        r"choice among 2 models, accuracy was 0\.\d+ \(…\); the choices were made on this cohort, so it is "
        r"not a test\.",
        sentences["west"],
    )


def test_the_tuning_cohort_is_marked_wherever_it_is_shown_and_nowhere_else(tuned):
    warning = "Cohort west is not a test: the choices were made on it."
    assert build_introduction(tuned).text.endswith(warning)
    assert warning in paragraphs_of(manuscript_of(tuned))["Participants."]
    for cohort in tuned.cohorts:
        (table,) = build_headline_table(tuned, [cohort])
        is_west = cohort.name == "west"
        assert table.rows[0].text == ("Cohort west (not a test)" if is_west else "Cohort east")
        assert (warning in table.footnote) == is_west
    headings = {block.text for block in build_full_summary(tuned.results, {}) if isinstance(block, Heading)}
    assert headings >= {"=== site=east ===", "=== site=west (for tuning, not a test) ==="}


def test_the_results_are_of_the_lead_in_each_cohort_and_state_the_level_once(sites):
    paragraphs = paragraphs_of(manuscript_of(sites))
    assert list(paragraphs)[1:] == ["Participants.", "Accuracy.", "Readers.", "Further comparisons."]
    assert paragraphs["Participants."].startswith(
        "The analysis covered 7 cases in cohort north (2 classes of 3 to 4 cases) and 12 cases from 9 "
        "patients in cohort south (3 classes of 2 to 6 cases) (Figure 1; Table 1). In cohort south, some "
        "cases had no reference diagnosis and were left out: 2 of 14"
    )
    assert paragraphs["Accuracy."].startswith(
        "In cohort north, the balanced accuracy of new on 7 cases was 0.875 (95% CI …), and accuracy was "
        "0.857 (…; 6/7). In cohort south, the balanced accuracy of new on 12 cases was 0.639 (…), and "
        "accuracy was 0.667 (…; 8/12) (Table 2). Figure 2A shows the confusion matrix. In cohort south, the "
        "commonest error was to take a for b: 2 of 6 cases. The sensitivity of new varied by class: in "
        "cohort north, from 0.75 (…; 3/4) for a to 1.00 (…; 3/3) for b; in cohort south, from 0.50 (…; 1/2) "
        "for c to 0.75 (…; 3/4) for b (Figure 2B)."
    )
    assert paragraphs["Readers."].startswith(
        "In cohort south, the average balanced accuracy of the 2 readers was 0.806 (…) on 9 cases. Figure 3 "
        "shows the readers' results."
    )


def test_the_results_count_the_unaided_readers_and_give_the_aided_after_them(aided):
    paragraphs = paragraphs_of(manuscript_of(aided))
    assert paragraphs["Accuracy."].startswith(
        "The accuracy of the model on 12 cases was 0.667 (95% CI …; 8/12) (Table 2)."
    )
    assert paragraphs["Readers."].startswith(
        "The average accuracy of the 2 readers was 0.583 (…) on 12 cases, and 0.833 (…) with aid."
    )


def test_the_results_say_at_once_that_they_are_means_over_runs(runs):
    assert paragraphs_of(manuscript_of(runs))["Participants."].endswith(
        "A model's results are means over runs, and their intervals hold the sampling of patients for these "
        "runs, not the luck of training."
    )
    assert build_introduction(runs).text.endswith("The results of the model are means over 2 runs.")


def test_with_two_classes_the_main_text_is_about_the_rarer_over_all_cohorts(two_classes):
    """With two values of the score, the AUROC is the mean of sensitivity and specificity."""
    assert choose_positive_class(two_classes) == "a"
    document = manuscript_of(two_classes)
    paragraphs = paragraphs_of(document)
    assert (
        "In cohort east, the sensitivity of the model for a on 5 cases was 0.67 (…; 2/3), and specificity "
        "was 1.000 (…; 2/2). In cohort west, the sensitivity of the model for a on 8 cases was 0.50 (…; "
        "1/2), and specificity was 0.667 (…; 4/6)"
    ) in paragraphs["Accuracy."]
    assert "commonest error" not in paragraphs["Accuracy."]
    assert paragraphs["Probabilities."].startswith(
        "In cohort east, the AUROC of the model for a on 5 cases was 0.833 (…). In cohort west, the AUROC of "
        "the model for a on 8 cases was 0.583 (…). Figure 2C shows how well the classes were told apart."
    )
    west = by_name(table_of(document, "headline"))["Model"]
    assert (west["Sensitivity for a n/N"], west["Specificity for a n/N"]) == ("1/2", "4/6")


def test_the_introduction_counts_the_raters_of_all_cohorts_and_the_scored_cases_of_each(sites, aided):
    assert build_introduction(sites).text == (
        "This study sets 2 models and 2 readers against a reference standard. It covers 7 cases in cohort "
        "north (2 classes of 3 to 4 cases) and 12 cases from 9 patients in cohort south (3 classes of 2 to 6 "
        "cases)."
    )
    assert build_introduction(aided).text.startswith("This study sets 1 model and 2 readers against")


def test_each_baseline_follows_the_raters_whose_cases_it_is_about(sites):
    (table,) = build_headline_table(sites)
    assert rows_of(table) == [
        "Cohort north",
        ["new", "7", "0.875 (…)", "6/7", "0.857 (…)"],
        ["old", "7", "0.583 (…)", "4/7", "0.571 (…)"],
        ["Always the commonest class", "7", "0.500", "4/7", "0.571 (…)"],
        "Cohort south",
        ["new", "12", "0.639 (…)", "8/12", "0.667 (…)"],
        ["old", "12", "0.500 (…)", "6/12", "0.500 (…)"],
        ["Always the commonest class", "12", "0.333", "6/12", "0.500 (…)"],
        ["new, on the cases read", "9", "0.833 (…)", "8/9", "0.889 (…)"],
        ["old, on the cases read", "9", "0.639 (…)", "6/9", "0.667 (…)"],
        ["Average reader", "9", "0.806 (…)", "", "0.778 (…)"],
        ["Always the commonest class read", "9", "0.333", "4/9", "0.444 (…)"],
    ]
    assert table.footnote == (
        "A case with no answer counts as wrong. An average is over the readers, each on the cases that they "
        "read: 6 to 9 in cohort south. In parentheses: 95% confidence intervals."
    )


def test_the_headline_of_one_cohort_has_no_footnote_of_the_other(sites):
    (table,) = build_headline_table(sites, sites.cohorts[:1])
    assert table.footnote == "In parentheses: 95% confidence intervals. Not in this table: cohort south."


def test_a_tied_vote_earns_the_footnote_on_missing_answers_only_if_the_vote_leads():
    panel = spelled(truth=TRUTH, r1=CALLS, r2=WORSE, r3=BETTER)
    for table, has_footnote in ((panel, True), (panel.assign(predicted=PLAIN.predicted), False)):
        (headline,) = build_headline_table(report_of(table, readers=["r{}"], **ACCURACY))
        assert ("no answer counts as wrong" in headline.footnote) == has_footnote


def test_the_figure_against_the_readers_has_the_models_on_the_cases_read(sites):
    """Against the two readers, new leads by −1/18 and 5/18, and old by −1/4 and 5/18."""
    (figure,) = draw_against_readers(sites)
    labels = [masked(label) for label in labels_of(figure.chart)]
    assert labels[:15] == [
        *("Balanced accuracy", "Difference from the average reader", "Cohort south"),
        *("new", "0.833 (…)", "0.111 (…)", "old", "0.639 (…)", "0.014 (…)", "Average reader", "0.806 (…)"),
        *("Reader 1", "0.889 (…)", "Reader 2", "0.722 (…)"),
    ]
    assert figure.title == "The model against the readers"
    assert "Non-inferiority" not in figure.caption


def test_the_margin_of_the_figure_is_below_zero(aided):
    (figure,) = draw_against_readers(aided)
    assert figure.caption.startswith("The accuracy on the cases that were read")
    assert figure.caption.endswith("Non-inferiority is shown where its interval lies above −0.5.")
    assert {"Margin of non-inferiority", "Average aided reader"} <= set(labels_of(figure.chart))


def test_the_console_gives_each_cohort_its_sizes_and_each_model_its_matrix(sites):
    blocks = build_full_summary(sites.results, {"Reader 1": "r1", "Reader 2": "r2", "Reader 3": "gone"})
    texts = [block.text for block in blocks if isinstance(block, Paragraph | Heading)]
    assert texts[1].endswith("\nReaders: Reader 1 = r1; Reader 2 = r2")
    assert [text for text in texts if text.startswith(("===", "---", "Data:", "Left out"))] == [
        "=== site=north ===",
        "Data: 7 cases from 7 patients, 2 classes (largest 4, smallest 3)",
        *("--- new: 7 cases ---", "--- old: 7 cases ---"),
        "=== site=south ===",
        "Data: 12 cases from 9 patients, 3 classes (largest 6, smallest 2)",
        "Left out with no reference diagnosis: 2 of 14 cases",
        *("--- new: 12 cases ---", "--- old: 12 cases ---"),
    ]
    tables = [block for block in blocks if isinstance(block, ReportTable)]
    assert [["".join(row) for row in printed(table)] for table in tables if table.anchor == "matrix"] == [
        ["a31", "b03"],
        ["a22", "b12"],
        ["a420", "b130", "c101"],
        ["a3201", "b1210", "c1010"],
    ]
    north = next(table for table in tables if table.anchor == "overall")
    assert [[masked(cell).strip() for cell in row] for row in north.rows] == [
        ["Accuracy : 0.857 (…)", "6/7"],
        ["No Information Rate : 0.571 (…)", '4/7; always "a"'],
        ["P-Value [Acc > NIR] : 0.124", ""],  # (4/7)^7 + 7 (4/7)^6 (3/7)
        ["Balanced Accuracy : 0.875 (…)", "mean sensitivity of 2 classes"],
    ]


def test_the_console_gives_the_spread_between_runs_of_all_but_the_share_of_a_class(runs):
    blocks = build_full_summary(runs.results, {})
    overall = next(block for block in blocks if isinstance(block, ReportTable) and block.anchor == "overall")
    assert [remarks for _, remarks in overall.rows] == [
        *("7/12; SD 0.118", '6/12; always "a"', "", "mean sensitivity of 3 classes; SD 0.098"),
    ]
    assert blocks[-1].text.endswith("for these runs, not the luck of training.")


def test_the_console_names_the_level_the_seed_and_only_the_intervals_that_were_used():
    exact = report_of(PLAIN, level=0.9, seed=7, **ACCURACY)
    assert build_full_summary(exact.results, {})[-1].text == (
        "90% CI: exact for proportions of independent cases. Seed 7."
    )
    clustered = report_of(PLAIN.assign(patient=list("ppqqrstuvvwx")), **ACCURACY)
    assert build_full_summary(clustered.results, {})[-1].text == (
        "95% CI: 20 stratified bootstrap replicates of patients, with unseen patients. Seed 1."
    )


def test_the_brief_summary_says_how_many_findings_it_leaves_out(sites):
    *_, heading, brief = build_brief_summary(sites.results, {})
    *_, full, _ = build_full_summary(sites.results, {})
    assert heading.text == f"Findings: the first 5 of {len(full.items)}"
    assert brief.items == full.items[:5]


def test_the_page_shows_the_chosen_rater_in_the_chosen_cohort(sites):
    south = sites.cohorts[1]
    (table,) = build_class_table(sites, sites.get_subject(south, "old"))
    assert [row[:2] for row in printed(table)] == [["a", "3/6"], ["b", "2/4"], ["c", "1/2"]]
    assert table.caption == "Each class against all the others, for old in cohort south."
    (table,) = build_class_table(sites, sites.get_subject(south), "b")
    assert [row[:2] for row in printed(table)] == [["b", "3/4"]]
    assert len(list(build_headline_tables(sites, sites.get_subject(south, "old")))) == 1
    _, own = build_headline_tables(sites, sites.get_subject(south, "Reader 2"))
    assert by_name(own)["Reader 2"]["Accuracy n/N"] == "4/6"


def test_a_sentence_is_of_every_cohort_only_if_none_of_the_study_lacks_it():
    report = report_of(stack(east=PLAIN, north=PLAIN, west=PLAIN), cohort="site", **ACCURACY)

    def said_of(shown, *names):
        sentences = describe_each_cohort(
            shown, lambda lead: phrase("so") if lead.cohort.name in names else None
        )
        return shown.say("{all:sentences}", all=sentences)

    assert said_of(report, "east", "north", "west") == "In every cohort, so."
    assert said_of(report, "west") == "In cohort west, so."
    for shown in (report, replace(report, cohorts=report.cohorts[1:])):
        assert said_of(shown, "north", "west") == "In cohort north and cohort west, so."


def to_do(report):
    return " ".join(
        item for block in build_to_do_list(report) if isinstance(block, Listing) for item in block.items
    )


@pytest.mark.parametrize(
    ("formats", "opening"),
    [
        (("pdf",), "Checklist rows that still need your text, under [checklist]"),
        (("docx",), "Checklist rows that still need your text, in a copy of checklist.docx or under"),
        (("xlsx",), "If cases were left out before this file was made"),
    ],
)
def test_the_author_is_sent_to_the_checklist_only_in_the_formats_that_have_one(runs, formats, opening):
    assert to_do(with_options(runs, formats=formats)).startswith(opening)


def test_the_author_is_not_told_of_an_option_that_they_used_or_have_no_use_for(sites, runs):
    assert "the option nouns" in to_do(sites)
    assert "the option nouns" not in to_do(runs) + to_do(with_options(sites, nouns={"case": "slide"}))
    assert "the option excluded" in to_do(runs)
    assert "the option excluded" not in to_do(with_options(runs, excluded={"Blurred": 3}))
    assert "the option excluded" not in to_do(replace(runs, template=Template(format=1, sections=("calls",))))


def test_the_first_page_has_five_cohorts_the_figures_three_and_the_abstract_all():
    tables = {name: PLAIN[index:] for index, name in enumerate("pqrstu")}
    report = report_of(stack(**tables), cohort="site", **ACCURACY)
    introduction = build_introduction(report).text
    assert introduction.endswith(
        "8 cases in cohort t (3 classes of 2 to 4 cases). These are the first 5 of 6 cohorts."
    )
    (table,) = build_headline_table(report)
    assert table.footnote.endswith("Not in this table: cohort u.")
    assert "In cohort u, on 7 cases in 3 classes, the model had accuracy 0.571" in write_abstract(report)
    legend = draw_main_figures(report)[1].wide.caption
    assert "in cohort p (columns)" in legend  # the largest
    assert legend.endswith("The first 3 cohorts are shown.")
    for count, is_cut in ((3, False), (4, True)):
        legend = draw_main_figures(replace(report, cohorts=report.cohorts[:count]))[1].wide.caption
        assert ("cohorts are shown" in legend) == is_cut
    assert "the first" not in build_introduction(replace(report, cohorts=report.cohorts[:5])).text


def test_the_main_figures_leave_out_the_tuning_cohort_though_it_is_larger(tuned):
    legend = draw_main_figures(tuned)[1].wide.caption
    assert "Predictions of new in cohort east" in legend
    assert "west" not in legend


def test_the_top_k_figure_counts_the_ranking_even_where_no_answer_was_given():
    """The first choice is right in 8 cases, of which 2 are under the cut-off."""
    table = with_probabilities(PLAIN, CALLS, top=[0.9, 0.8, 0.7, 0.6] * 3)
    metrics = ["accuracy", "confident_accuracy", "top2_accuracy"]
    note = "The ranking counts even where no answer was given."
    (figure,) = draw_top_k(report_of(table, min_confidence=0.65, metrics=metrics))
    assert "8/12" in labels_of(figure.chart)
    assert figure.caption.endswith(note)
    (figure,) = draw_top_k(report_of(table, metrics=metrics))
    assert note not in figure.caption


@pytest.mark.parametrize(
    ("has_model", "effect"), [(True, "favours the readers over the model"), (False, "flatters the readers")]
)
def test_a_reference_made_from_the_reads_is_owned_in_the_abstract_and_the_legend(has_model, effect):
    table = spelled(
        truth=TRUTH * 5, r1=TRUTH * 5, r2=WORSE * 5, **{"predicted": CALLS * 5} if has_model else {}
    )
    report = report_of(table, readers=["r1", "r2"], **ACCURACY)
    assert f"incorporation bias {effect}" in write_abstract(report)
    assert draw_main_figures(report)[-1].wide.caption.endswith(f"incorporation bias {effect}.")


def test_without_a_reference_the_main_text_is_about_agreement():
    table = spelled(r1=CALLS, r2=WORSE, r3=BETTER)
    report = report_of(table, readers=["r{}"], metrics=["fleiss_kappa", "pairwise_kappa"])
    assert (
        build_introduction(report).text
        == "This study measures the agreement among 3 readers. It covers 12 cases."
    )
    document = manuscript_of(report)
    assert (document.title, table_of(document, "headline").title) == (
        "Agreement between observers",
        "Agreement among the readers",
    )
    assert paragraphs_of(document)["Readers."].startswith(
        "Table 2 shows the agreement among the readers. Figure 2 shows that of each pair."
    )
