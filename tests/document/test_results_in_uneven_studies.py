"""The abstract, the results, the first page and the console, in studies whose parts all differ.

Every number is counted by hand. Limits are masked, since other tests hold them.
"""

import re
from dataclasses import replace

import pandas as pd
import pytest

from clineval.core.data_files import Template
from clineval.questions.summary.report import (
    build_headline_table,
    build_summary_section,
    draw_against_readers,
)
from clineval.report.blocks import Heading, Paragraph, ReportTable, Subhead
from clineval.report.build import build_document
from clineval.report.console import build_full_summary
from clineval.report.console.author import list_to_dos
from clineval.report.console.brief import build_brief_summary
from clineval.report.explorer import build_class_table, build_headline_tables
from clineval.report.findings import describe_each_cohort
from clineval.report.manuscript import build_manuscript
from clineval.report.manuscript.abstract import write_abstract
from clineval.report.manuscript.figures import draw_main_figures, draw_top_k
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


def introduction_of(report):
    return next(block.text for block in build_summary_section(report) if isinstance(block, Paragraph))


def rows_of(table):
    return [row.text if isinstance(row, Subhead) else [masked(cell) for cell in row] for row in table.rows]


def averages_in(document):
    """The accuracy of the average reader in the headline table, without aid and with it."""
    rows = by_name(table_of(document, "headline"))
    return [masked(rows[name]["Accuracy Estimate"]) for name in ("Average reader", "Average aided reader")]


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


def test_the_abstract_gives_each_cohort_its_own_result_and_sets_the_readers_against_the_cases_read(sites):
    assert masked(write_abstract(sites)) == (
        "The balanced accuracy of new was 0.875 (95% CI …) on 7 cases in cohort north and 0.639 (…) on 12 "
        "cases in cohort south. Balanced accuracy did not clearly differ between new and the two readers in "
        "cohort south (difference 0.111, …). Differences are paired on each reader's own 6 to 9 cases, so "
        "they need not match the overall estimates. The accuracy of new was not "
        "clearly above the majority-class baseline in cohort north (0.857, …; baseline 0.571) or cohort "
        "south (0.667, …; baseline 0.500)."
    )


def test_the_abstract_counts_the_cases_that_the_leading_model_had():
    old = spelled(truth=TRUTH, predicted=WORSE, patient="ppqqrs tuvw xy").assign(case=range(12), model="old")
    new = old.assign(predicted=PLAIN.predicted, model="new")[:10]
    report = report_of(pd.concat([old, new], ignore_index=True), rater="model", lead="new", **ACCURACY)
    assert masked(write_abstract(report)) == (
        "new was evaluated on 10 cases from 8 patients (two classes). Accuracy was 0.700 (95% CI …; 7 of "
        "10). Accuracy did not clearly differ between new and old (difference 0.200, …; 10 shared cases)."
    )


def test_beside_a_model_the_abstract_leaves_out_the_aid_and_repeats_no_result_of_the_same_cases(aided):
    assert masked(write_abstract(aided)) == (
        "The model was compared with two readers on 12 cases (three classes). Accuracy was 0.667 (95% CI …; "
        "8 of 12). The model was non-inferior to the two readers (difference in accuracy 0.083, …; margin "
        "0.5). The accuracy of the model was not clearly above the majority-class baseline (0.667, …; "
        "baseline 0.500)."
    )


def test_without_a_model_the_abstract_has_the_effect_of_aid_and_its_caution():
    table = spelled(truth=TRUTH, r1=CALLS, r2=WORSE, h1=BETTER, h2=CALLS)
    report = report_of(table, readers=["r1", "r2"], aided={"r1": "h1", "r2": "h2"}, **ACCURACY)
    assert masked(write_abstract(report)) == (
        "Two readers were evaluated on 12 cases (three classes). The accuracy of the average reader was "
        "0.583 (95% CI …). The readers' accuracy did not clearly change with aid (difference 0.167, …). The "
        "results apply to these two readers only, and not to readers in general."
    )
    document = manuscript_of(report)
    assert paragraphs_of(document)["Readers."].endswith("with aid (difference 0.167, 95% CI …).")
    assert averages_in(document) == ["0.583 (…)", "0.750 (…)"]


def test_the_abstract_gives_the_mean_over_runs_and_the_results_their_spread(runs):
    """The runs have balanced accuracies of 23/36 and 1/2, and accuracies of 2/3 and 1/2."""
    assert masked(write_abstract(runs)).startswith(
        "The model was evaluated on 12 cases (three classes). Mean balanced accuracy over 2 training runs "
        "was 0.569 (95% CI …). Accuracy was 0.583 (…)."
    )
    assert (
        "Across two runs, the balanced accuracy of the model ranged from 0.500 to 0.639 (SD 0.098)."
    ) in paragraphs_of(manuscript_of(runs))["Performance."]


def test_the_abstract_counts_the_folds():
    report = report_of(PLAIN.assign(fold=[1, 2, 3, 4] * 3), **ACCURACY)
    assert masked(write_abstract(report)).endswith(
        "In 4-fold cross-validation, accuracy was 0.667 (95% CI …; 8 of 12)."
    )


def test_the_abstract_gives_the_cut_off_under_which_no_answer_was_given():
    table = with_probabilities(PLAIN, CALLS, top=[0.9, 0.8, 0.7, 0.6] * 3)
    report = report_of(table, min_confidence=0.65, **ACCURACY)
    notice = "A model gave no answer when its highest probability was below 0.65."
    assert masked(write_abstract(report)).endswith(
        "With unanswered cases (confidence below 0.65) counted as errors, accuracy was 0.500 (95% CI …; 6 of "
        "12)."
    )
    assert notice in paragraphs_of(manuscript_of(report))["Statistical analysis."]
    assert build_document(report).notice == notice


def test_the_abstract_is_of_the_test_cohort_and_only_the_tuning_cohort_is_corrected_for_the_choice(tuned):
    """In the east, new has 4/7 and old 6/7."""
    assert masked(write_abstract(tuned)) == (
        "new was evaluated on 7 cases in cohort east (two classes). Accuracy was 0.571 (95% CI …; 4 of 7). "
        "Accuracy did not clearly differ between new and old (difference −0.286, …)."
    )
    results = paragraphs_of(manuscript_of(tuned))["Performance."]
    (corrected,) = (text for text in re.split(r"(?<=\.) ", results) if "correction" in text)
    assert re.fullmatch(
        r"In cohort west, the accuracy of new was 0\.833 before and 0\.\d+ \(95% CI …\) after correction for "
        r"its selection among two models\.",
        corrected,
    )


def test_the_tuning_cohort_is_marked_wherever_it_is_shown_and_nowhere_else(tuned):
    warning = "Cohort west is not a test set, since it was used for tuning."
    assert introduction_of(tuned).endswith(warning)
    assert warning in paragraphs_of(manuscript_of(tuned))["Participants."]
    for cohort in tuned.cohorts:
        (table,) = build_headline_table(tuned, [cohort])
        is_west = cohort.name == "west"
        assert table.rows[0].text == ("Cohort west (not a test)" if is_west else "Cohort east")
        assert (warning in table.footnote) == is_west
    headings = {block.text for block in build_full_summary(tuned.results, {}) if isinstance(block, Heading)}
    assert headings >= {"=== site=east ===", "=== site=west (for tuning, not a test) ==="}


def test_the_results_are_of_the_lead_in_each_cohort_and_state_the_level_once_for_the_main_ones(sites):
    paragraphs = paragraphs_of(manuscript_of(sites))
    assert list(paragraphs)[1:] == ["Participants.", "Performance.", "Readers.", "Other comparisons."]
    assert paragraphs["Participants."] == (
        "The analysis included 7 cases in cohort north and 12 cases from 9 patients in cohort south (Table "
        "1). There were three classes, each with 2 to 6 cases per cohort where present. Macro averages "
        "covered only two classes in cohort north. Two of 21 cases had no reference diagnosis and were "
        "excluded (Figure 1)."
    )
    assert paragraphs["Performance."].startswith(
        "The balanced accuracy of new was 0.875 (95% CI …) in cohort north and 0.639 (…) in cohort south. "
        "Accuracy was 0.857 (…; 6 of 7) in cohort north and 0.667 (…; 8 of 12) in cohort south (Table 2). In "
        "cohort south, the most frequent error was a classified as b (2 of 6 cases; Figure 2A). In that "
        "cohort, sensitivity was lowest for c (1 of 2 cases; Figure 2B)."
    )
    assert paragraphs["Readers."] == (
        "The mean balanced accuracy of the two readers was 0.806 (95% CI …) on 9 cases in cohort south "
        "(Table 2). Balanced accuracy did not clearly differ between new and the two readers in cohort south "
        "(difference 0.111, 95% CI …; Figure 3). Differences are paired on each reader's own 6 to 9 cases, "
        "so they need not match the overall estimates. The results apply to these two readers only, and not "
        "to readers in general."
    )


def test_the_results_count_the_unaided_readers_and_the_table_gives_the_aided_after_them(aided):
    document = manuscript_of(aided)
    paragraphs = paragraphs_of(document)
    assert paragraphs["Performance."].startswith(
        "The accuracy of the model was 0.667 (95% CI …; 8 of 12; Table 2)."
    )
    assert paragraphs["Readers."].startswith(
        "The mean accuracy of the two readers was 0.583 (95% CI …; Table 2)."
    )
    assert averages_in(document) == ["0.583 (…)", "0.833 (…)"]
    # 10/12 − 8/12 for the one who read both ways, and not the gap between the averages
    assert paragraphs["Readers."].endswith("(difference 0.167, 95% CI …).")


def test_the_main_text_and_the_first_page_say_before_any_result_that_they_are_means_over_runs(runs):
    words = (
        "Results are means over 2 runs. Intervals reflect the sampling of patients, not the variation "
        "between training runs."
    )
    assert words in paragraphs_of(manuscript_of(runs))["Statistical analysis."]
    assert introduction_of(runs).endswith(words)


def test_with_two_classes_the_main_text_is_about_the_rarer_over_all_cohorts(two_classes):
    assert two_classes.positive_class == "a"
    document = manuscript_of(two_classes)
    paragraphs = paragraphs_of(document)
    assert (
        "Sensitivity for a was 0.67 (95% CI …; 2 of 3) in cohort east and 0.50 (…; 1 of 2) in cohort west. "
        "Specificity was 1.000 (…; 2 of 2) in cohort east and 0.667 (…; 4 of 6) in cohort west (Figures 2A "
        "and 2B). Figure 2C shows ROC curves."
    ) in paragraphs["Performance."]
    assert "most frequent error" not in paragraphs["Performance."]
    west = by_name(table_of(document, "headline"))["Model"]
    assert (west["Sensitivity for a n/N"], west["Specificity for a n/N"]) == ("1/2", "4/6")


def test_with_two_classes_the_results_give_the_auroc_without_its_macro_average(two_classes):
    """With two values of the score, the AUROC is the mean of sensitivity and specificity."""
    results = paragraphs_of(manuscript_of(two_classes))["Performance."]
    assert "AUROC was 0.833 (…) in cohort east and 0.583 (…) in cohort west" in results


def test_the_introduction_counts_the_raters_of_all_cohorts_and_the_scored_cases_of_each(sites, aided):
    assert introduction_of(sites) == (
        "Two models and two readers were evaluated. The analysis included 7 cases in cohort north and 12 "
        "cases from 9 patients in cohort south. There were three classes, each with 2 to 6 cases per cohort "
        "where present. Macro averages covered only two classes in cohort north."
    )
    assert introduction_of(aided).startswith("One model and two readers were evaluated.")


def test_each_baseline_follows_the_raters_whose_cases_it_is_about(sites):
    (table,) = build_headline_table(sites)
    assert rows_of(table) == [
        "Cohort north",
        ["new", "7", "0.875 (…)", "6/7", "0.857 (…)"],
        ["old", "7", "0.583 (…)", "4/7", "0.571 (…)"],
        ["Majority-class baseline", "7", "0.500", "4/7", "0.571 (…)"],
        "Cohort south",
        ["new", "12", "0.639 (…)", "8/12", "0.667 (…)"],
        ["old", "12", "0.500 (…)", "6/12", "0.500 (…)"],
        ["Majority-class baseline", "12", "0.333", "6/12", "0.500 (…)"],
        ["new, on the cases read", "9", "0.833 (…)", "8/9", "0.889 (…)"],
        ["old, on the cases read", "9", "0.639 (…)", "6/9", "0.667 (…)"],
        ["Average reader", "9", "0.806 (…)", "", "0.778 (…)"],
        ["Majority-class baseline, on the cases read", "9", "0.333", "4/9", "0.444 (…)"],
    ]
    assert table.footnote == (
        "Unanswered cases count as errors. Each reader is scored on the cases that they read: 6 to 9 in "
        "cohort south. In parentheses: 95% confidence intervals."
    )


def test_the_headline_of_one_cohort_has_no_footnote_of_the_other(sites):
    (table,) = build_headline_table(sites, sites.cohorts[:1])
    assert table.footnote == "In parentheses: 95% confidence intervals. Not in this table: cohort south."


def test_a_tied_vote_earns_the_footnote_on_missing_answers_only_if_the_vote_leads():
    panel = spelled(truth=TRUTH, r1=CALLS, r2=WORSE, r3=BETTER)
    for table, has_footnote in ((panel, True), (panel.assign(predicted=PLAIN.predicted), False)):
        (headline,) = build_headline_table(report_of(table, readers=["r{}"], **ACCURACY))
        assert ("Unanswered cases count as errors." in headline.footnote) == has_footnote


def test_the_figure_against_the_readers_has_the_models_on_the_cases_read(sites):
    """Against the two readers, new leads by −1/18 and 5/18, and old by −1/4 and 5/18."""
    (figure,) = draw_against_readers(sites)
    labels = [masked(label) for label in labels_of(figure.chart)]
    assert labels[:15] == [
        *("Balanced accuracy", "Difference from the average reader", "Cohort south"),
        *("new", "0.833 (…)", "0.111 (…)", "old", "0.639 (…)", "0.014 (…)", "Average reader", "0.806 (…)"),
        *("Reader 1", "0.889 (…)", "Reader 2", "0.722 (…)"),
    ]
    assert figure.title == "The model compared with the readers"
    assert "Non-inferiority" not in figure.caption


def test_the_margin_of_the_figure_is_below_zero(aided):
    (figure,) = draw_against_readers(aided)
    assert figure.caption.startswith("Accuracy on the cases that were read")
    assert figure.caption.endswith("Non-inferiority requires a lower limit above −0.5.")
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
    assert blocks[-1].text.endswith("the sampling of patients, not the variation between training runs.")


def test_the_console_names_the_level_the_seed_and_only_the_intervals_that_were_used():
    exact = report_of(PLAIN, level=0.9, seed=7, **ACCURACY)
    assert build_full_summary(exact.results, {})[-1].text == (
        "90% CI: exact for proportions of independent cases. Seed 7."
    )
    clustered = report_of(PLAIN.assign(patient=list("ppqqrstuvvwx")), **ACCURACY)
    assert build_full_summary(clustered.results, {})[-1].text == (
        "95% CI: 20 stratified bootstrap replicates of patients, with pseudo-patients. Seed 1."
    )


def test_the_brief_summary_says_how_many_findings_it_leaves_out(sites):
    *_, heading, brief, _ = build_brief_summary(sites.results, [], [], [], fits=lambda _: True)
    *_, full, _ = build_full_summary(sites.results, {})
    assert heading.text == f"Findings (5 of {len(full.items)}; all are in private/notes.txt)"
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

    assert said_of(report, "east", "north", "west") == "In all three cohorts, so."
    assert said_of(report, "west") == "In cohort west, so."
    for shown in (report, replace(report, cohorts=report.cohorts[1:])):
        assert said_of(shown, "north", "west") == "In cohort north and cohort west, so."


def to_do(report):
    return " ".join(list_to_dos(report))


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
    introduction = introduction_of(report)
    assert introduction.endswith(
        "57 cases in six cohorts. There were three classes, each with 1 to 6 cases per cohort. This page "
        "shows the first five cohorts."
    )
    (table,) = build_headline_table(report)
    assert table.footnote.endswith("Not in this table: cohort u.")
    assert masked(write_abstract(report)) == (
        "The model was evaluated on 57 cases (three classes and six cohorts). Accuracy was 0.500 (95% CI …; "
        "4 of 8) in cohort t and 0.667 (…; 8 of 12) in cohort p, the lowest and highest of six cohorts."
    )
    legend = draw_main_figures(report)[1].wide.caption
    assert "in cohort p (columns)" in legend  # the largest
    assert legend.endswith("The first 3 cohorts are shown.")
    for count, is_cut in ((3, False), (4, True)):
        legend = draw_main_figures(replace(report, cohorts=report.cohorts[:count]))[1].wide.caption
        assert ("cohorts are shown" in legend) == is_cut
    assert "the first" not in introduction_of(replace(report, cohorts=report.cohorts[:5]))


def test_the_main_figures_leave_out_the_tuning_cohort_though_it_is_larger(tuned):
    legend = draw_main_figures(tuned)[1].wide.caption
    assert "Predictions of new in cohort east" in legend
    assert "west" not in legend


def test_the_top_k_figure_counts_the_ranking_even_where_no_answer_was_given():
    """The first choice is right in 8 cases, of which 2 are under the cut-off."""
    table = with_probabilities(PLAIN, CALLS, top=[0.9, 0.8, 0.7, 0.6] * 3)
    metrics = ["accuracy", "confident_accuracy", "top2_accuracy"]
    note = "Unanswered cases are ranked too."
    (figure,) = draw_top_k(report_of(table, min_confidence=0.65, metrics=metrics))
    assert "8/12" in labels_of(figure.chart)
    assert figure.caption.endswith(note)
    (figure,) = draw_top_k(report_of(table, metrics=metrics))
    assert note not in figure.caption


@pytest.mark.parametrize(
    ("has_model", "effect"), [(True, "favours the readers over the model"), (False, "favours the readers")]
)
def test_a_reference_made_from_the_reads_is_owned_in_the_abstract_and_the_legend(has_model, effect):
    table = spelled(
        truth=TRUTH * 5, r1=TRUTH * 5, r2=WORSE * 5, **{"predicted": CALLS * 5} if has_model else {}
    )
    report = report_of(table, readers=["r1", "r2"], **ACCURACY)
    assert "may have been made from the readers' own diagnoses, which would favour them." in write_abstract(
        report
    )
    assert draw_main_figures(report)[-1].wide.caption.endswith(f"incorporation bias {effect}.")


def test_without_a_reference_the_main_text_is_about_agreement():
    table = spelled(r1=CALLS, r2=WORSE, r3=BETTER)
    report = report_of(table, readers=["r{}"], metrics=["fleiss_kappa", "pairwise_kappa"])
    assert (
        introduction_of(report)
        == "Agreement was measured among three readers. The analysis included 12 cases."
    )
    document = manuscript_of(report)
    assert (document.title, table_of(document, "headline").title) == (
        "Agreement between observers",
        "Agreement among the readers",
    )
    assert paragraphs_of(document)["Readers."] == (
        "Figure 2 shows the agreement of each pair. Fleiss' kappa among the three readers was 0.408 (95% CI "
        "…) on 12 cases (Table 2). There was no reference standard, so these results show agreement and not "
        "accuracy."
    )


def test_fleiss_kappa_is_not_said_to_be_in_the_figure_of_the_pairs():
    table = spelled(r1=CALLS, r2=WORSE, r3=BETTER)
    report = report_of(table, readers=["r{}"], metrics=["fleiss_kappa", "pairwise_kappa"])
    sentences = re.split(r"(?<=\.) ", paragraphs_of(manuscript_of(report))["Readers."])
    assert ["Fleiss" in sentence for sentence in sentences if "Figure 2" in sentence] == [False]
