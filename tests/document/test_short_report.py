"""The default report keeps to its lengths, and loses nothing by that."""

import re
from dataclasses import replace
from itertools import pairwise

import docx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pypdf import PdfReader
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import clineval
from clineval import InputError
from clineval.cli import main
from clineval.report.blocks import Contents, Figure, Heading, Paragraph
from clineval.report.findings import collect_statements
from clineval.report.manuscript import build_manuscript
from clineval.report.numbers import load_style
from clineval.report.report import Report
from clineval.report.side_by_side import arrange_for_print
from tests.document.building import abstract_sentence, build_document, main_text, printed, table_of
from tests.printed import drawn, study

NAMES = [f"Site {number}" for number in range(15)]


def invoke(*arguments):
    done = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def count_sentences(text):
    return len(re.findall(r"\.(?:\s|$)", text))


def prose_of(document):
    return " ".join(block.text for block in document.blocks if isinstance(block, Paragraph))


def test_the_demo_keeps_to_every_length(tmp_path):
    formats = ["--formats", "pdf", "--formats", "text", "--formats", "manuscript"]
    screen = invoke("demo", "-o", tmp_path, "--replicates", "40", *formats)
    assert len(screen.splitlines()) <= 45
    assert "Version 2 was non-inferior to the readers in the internal cohort" in screen
    assert "Send to the journal: appendix.pdf, results.csv" in screen
    assert len(PdfReader(tmp_path / "appendix.pdf").pages) <= 20
    assert count_sentences((tmp_path / "abstract.txt").read_text("utf-8")) == 4
    paragraphs = [each.text for each in docx.Document(tmp_path / "manuscript" / "manuscript.docx").paragraphs]
    methods, results, references = (paragraphs.index(name) for name in ("Methods", "Results", "References"))

    def count_words(texts):
        return len(" ".join(texts).split())

    assert count_words(paragraphs[methods + 1 : results]) <= 140
    assert count_words(paragraphs[results + 1 : references]) <= 430
    assert count_words(paragraphs) <= 1000


def test_one_model_in_one_cohort_takes_ten_pages_and_the_summary_keeps_its_figure(simulation, tmp_path):
    table = simulation(700, NAMES).probabilities().table()
    folder = clineval.evaluate(table, replicates=20).report(tmp_path, formats=["pdf"])
    pages = [page.extract_text() for page in PdfReader(folder / "appendix.pdf").pages]
    assert len(pages) <= 10
    assert "Figure S1. Sensitivity and PPV by class" in " ".join(pages[0].split())


@pytest.fixture(scope="module")
def reports(run, tmp_path_factory):
    options = study.full_options(tmp_path_factory.mktemp("costs")) | {"replicates": 20}
    results = run(study.full_table(), **options | {"template": "tripod"})
    full = results.options.model_copy(update={"template": "tripod-full"})
    return results, build_document(results), build_document(replace(results, options=full))


class TestTheDefaultTemplate:
    def test_it_has_every_table_of_the_full_one_in_print_or_in_the_workbook(self, reports):
        _, short, full = reports
        tables = [{table.anchor: printed(table) for table in each.all_tables} for each in (short, full)]
        for each in tables:
            del each["checklist"], each["options"]  # which name the pages and the template
        assert tables[0] == tables[1]
        assert len(short.sheets) > 20 and [table.anchor for table in full.sheets] == ["pairwise-agreement"]
        after_contents = short.blocks[short.blocks.index(Contents()) + 1]
        assert "further tables are in the supplementary workbook (tables.xlsx)" in after_contents.text

    def test_it_keeps_what_a_reviewer_needs(self, reports):
        anchors = set(reports[1].collect_labels())
        assert {"flow", "confusion", "confusion-2", "overall-calls", "class-calls", "readers"} <= anchors
        assert {"calibration", "class-calibration", "decision", "model-readers", "checklist"} <= anchors
        assert anchors.isdisjoint({"precision-recall", "class-counts", "definitions"})

    def test_every_sentence_of_every_finding_is_printed(self, reports):
        results, short, _ = reports
        report = Report.from_results(results)
        sentences = [each for finding in collect_statements(report) for each in finding.all_sentences]
        prose = prose_of(short).replace("95% CI ", "")
        assert len(sentences) > 30
        assert [
            text for each in sentences if (text := report.write([each]).replace("95% CI ", "")) not in prose
        ] == []

    def test_every_section_of_results_opens_with_a_sentence_or_two(self, reports):
        blocks = reports[1].blocks
        others = {
            "Summary",
            "Contents",
            "Methods",
            "Reproducibility",
            "Reporting checklist",
            "Further findings",
        }
        openings = {
            heading.text: first
            for heading, first in pairwise(blocks)
            if isinstance(heading, Heading) and heading.level == 1 and heading.text not in others
        }
        assert len(openings) > 12
        for title, first in openings.items():
            assert isinstance(first, Paragraph) and 1 <= count_sentences(first.text) <= 2, title


class TestSecondary:
    def document(self, run, simulation, tmp_path, text, **options):
        (tmp_path / "own.toml").write_text(f"format = 1\n{text}")
        return build_document(
            run(simulation().probabilities().table(), template=str(tmp_path / "own.toml"), **options)
        )

    def test_a_table_moves_a_figure_goes_and_one_listed_singly_stays(self, run, simulation, tmp_path):
        text = 'sections = ["calls", "probabilities/roc"]\nsecondary = ["class-counts", "confusion", "roc"]'
        document = self.document(run, simulation, tmp_path, text)
        assert [table.anchor for table in document.sheets] == ["class-counts"]
        assert [block.anchor for block in document.blocks if isinstance(block, Figure)] == [
            "class-forest",
            "roc",
        ]
        assert document.blocks[-1].text.startswith("One further table is in the supplementary workbook")

    def test_no_workbook_is_cited_if_none_is_written(self, run, simulation, tmp_path):
        text = 'sections = ["calls"]\nsecondary = ["class-counts"]'
        document = self.document(run, simulation, tmp_path, text, formats=["pdf"])
        assert document.blocks[-1].text == "Further results are in results.csv."

    def test_a_wrong_name_stops_the_run(self, run, simulation, tmp_path):
        with pytest.raises(InputError, match=r'"confuson" in secondary.*Did you mean "confusion"'):
            self.document(run, simulation, tmp_path, 'sections = ["calls"]\nsecondary = ["confuson"]')


def test_cohorts_stand_side_by_side_in_print_and_keep_their_own_counts(run):
    # North has no case of b. South has 2 of 3 for a, 1 of 2 for b and 1 of 1 for c.
    table = pd.DataFrame({"truth": list("aaaacc" + "aaabbc"), "predicted": list("aaacca" + "aabbac")})
    results = run(
        table.assign(site=["north"] * 6 + ["south"] * 6),
        cohort="site",
        classes=list("abc"),
        metrics="sensitivity",
    )
    document = build_document(results)
    wide = table_of(arrange_for_print(document), "class-calls")
    assert [(column.spanner, column.title) for column in wide.columns[1:]] == [
        ("Sensitivity", title) for title in ("n/N", "Cohort north", "n/N", "Cohort south")
    ]
    assert [[row[0], row[1], row[3]] for row in printed(wide)] == [
        ["a", "3/4", "2/3"],
        ["b", "", "1/2"],
        ["c", "1/2", "1/1"],
    ]
    assert printed(wide)[0][2] == "0.75 (0.19, 0.99)"  # binom.test(3, 4)
    assert len(printed(table_of(document, "class-calls"))) == 5


class TestStandardMethods:
    def test_they_are_the_published_intervals_and_reach_the_files(self, simulation, tmp_path):
        table = simulation(150).probabilities("a_").probabilities("b_").calls("x", "y").table()
        options = {"models": {"A": "a_{}", "B": "b_{}"}, "readers": ["x", "y"], "replicates": 200}
        result = clineval.evaluate(table, **options)
        rows = pd.read_csv(result.report(tmp_path, formats=[]) / "results.csv", keep_default_na=False)
        keys = ["metric", "rater", "versus"]
        standard = rows.query("view == 'standard'").set_index(keys)[["conf_low", "conf_high"]].astype(float)
        assert list(standard.index) == [
            *((metric, "A", "") for metric in ("balanced_accuracy", "accuracy", "macro_auroc")),
            *(("balanced_accuracy", "A", other) for other in ("readers", "B")),
        ]
        right = (table.filter(like="a_").idxmax(axis=1).str[2:] == table["truth"]).sum()
        wilson, exact = proportion_confint(right, 150, method="wilson"), binomtest(right, 150).proportion_ci()
        assert standard.loc["accuracy", "A", ""].tolist() == pytest.approx(wilson)
        shown = result.table("standard-methods").set_index("Result").loc["Accuracy of A"]
        for column, limits in (("This report", exact), ("Standard method", wilson)):
            assert re.findall(r"[\d.]+", shown[column]) == [
                f"{value:.3f}" for value in (right / 150, *limits)
            ]

        separate = clineval.evaluate(table, interval="standard", **options).tidy()
        separate = separate.query("view == '' and label == ''").set_index(keys).loc[standard.index]
        np.testing.assert_allclose(standard, separate[["conf_low", "conf_high"]], atol=1e-9)

    def test_a_conclusion_that_differs_is_named(self):
        # Only A is right in 3 of 40 cases, and only B in none. McNemar's exact p is 0.25.
        table = pd.DataFrame({"truth": list("ab") * 20, "A": list("ab") * 20, "B": list("babb" + "ab" * 18)})
        models = {name: {"predicted": name} for name in "AB"}
        rows = clineval.evaluate(table, models=models).table("standard-methods").set_index("Result")
        assert (
            rows.loc["Balanced accuracy, A minus B", "Conclusion"] == "Unclear here, higher by the standard"
        )

    def test_the_main_text_and_the_abstract_say_so_after_our_own_result(self, tmp_path):
        table = pd.DataFrame({"truth": list("ab") * 20, "A": list("ab") * 20, "B": list("babb" + "ab" * 18)})
        result = clineval.evaluate(table, models={name: {"predicted": name} for name in "AB"})
        folder = result.report(tmp_path, formats=["text", "manuscript"])
        paragraphs = docx.Document(folder / "manuscript" / "manuscript.docx").paragraphs
        for text in (
            " ".join(each.text for each in paragraphs),
            (folder / "abstract.txt").read_text("utf-8"),
        ):
            ours, _, standard = text.partition(
                "In a sensitivity analysis with the standard method, there was a clear difference"
            )
            assert "did not clearly differ between A and B (difference 0.075" in ours
            assert standard.startswith(" (balanced accuracy, A minus B: 0.075")  # 3 of 40

    def test_there_is_no_such_table_where_the_report_already_uses_them(self, simulation):
        result = clineval.evaluate(
            simulation().calls("predicted").table(), interval="standard", replicates=20
        )
        assert "standard-methods" not in result.tables()


def test_many_warnings_and_cohorts_still_fit_one_screen_and_the_notes_have_them_all(simulation, tmp_path):
    models = [f"m{number}" for number in range(6)]
    table = simulation(240).calls(*models, "x", "y").table(site=[f"Hospital {name}" for name in "ABCDEF"])
    table.loc[:5, "truth"], table.loc[10:14, "x"], table.loc[20:30, "m1"] = "", "unclear", ""
    table.to_csv(tmp_path / "cases.csv", index=False)
    options = [part for name in models for part in ("--predicted", name)]
    options += ["--readers", "x", "--readers", "y", "--cohort", "site", "--pass-marks", "accuracy=0.7"]
    screen = invoke(
        "report",
        tmp_path / "cases.csv",
        *options,
        "--replicates",
        "20",
        "--formats",
        "text",
        "-o",
        tmp_path / "out",
    )
    assert len(screen.splitlines()) <= 45 and "Verdict: " in screen and "Not in this table" in screen
    total = int(re.search(r"Findings \(\d of (\d+); all are in private/notes.txt\)", screen)[1])
    notes = (tmp_path / "out" / "private" / "notes.txt").read_text("utf-8")
    assert notes.rpartition("\nFindings\n")[2].count("\n- ") + 1 == total
    assert "Reader 1 = x" in notes and "Accuracy in Hospital F" in notes


def test_the_guide_lists_just_the_files_that_were_written(simulation, tmp_path):
    result = clineval.evaluate(simulation().calls("predicted").table(), replicates=20)
    guide = (result.report(tmp_path, formats=["xlsx", "text"]) / "00_READ_ME.txt").read_text("utf-8")
    groups = {part.splitlines()[0]: re.findall(r"(?m)^  (\S+)", part) for part in guide.split("\n\n")}
    assert groups == {
        "Send to the journal": ["tables.xlsx", "results.csv"],
        "Finish in a copy, then send": ["abstract.txt"],
        "Safe to share, if asked for": ["methods.txt", "record.json"],
        "Never send": ["private/"],
    }


@pytest.mark.parametrize(
    ("style", "p", "text"),
    [
        ("ama", 0.0096, ".010"),
        ("ama", 0.0094, ".009"),
        ("ama", 0.01, ".01"),
        ("ama", 0.096, ".10"),
        ("lancet", 0.0096, "0·0096"),
        ("lancet", 0.0996, "0·10"),
    ],
)
def test_a_p_value_just_under_a_power_of_ten(style, p, text):
    assert load_style(style).format_p(p) == text


def test_a_clear_difference_between_models_is_in_the_main_text_however_long_that_is(run, monkeypatch):
    monkeypatch.setattr("clineval.report.manuscript.results._WORDS", 0)
    truth, some_wrong = list("ab") * 50, list("ba") * 20 + list("ab") * 30
    table = pd.DataFrame({"truth": truth, "A": truth, "x": some_wrong, "y": some_wrong})
    options = {"models": {name: {"predicted": name} for name in "AB"}, "readers": ["x", "y"]}
    differing, alike = (main_text(run(table.assign(B=calls), **options)) for calls in (some_wrong, truth))
    assert "was higher for A than for B (difference 0.400" in differing
    assert "between A and B" not in alike


@pytest.mark.parametrize(("n_rare", "is_cautioned"), [(18, True), (20, False)])
def test_equal_accuracy_in_subgroups_says_little_of_a_rare_class(run, n_rare, is_cautioned):
    truth = ["rare"] * n_rare + ["common"] * 200
    table = pd.DataFrame({"truth": truth, "predicted": truth, "sex": ["F", "M"] * (len(truth) // 2)})
    table.loc[[0, 1, 50, 51], "predicted"] = ["common", "common", "rare", "rare"]
    text = main_text(run(table, by=["sex"]))
    assert "did not clearly differ by sex" in text
    assert ("too few cases of the rarer class to exclude a difference in sensitivity" in text) == is_cautioned


def test_the_abstract_of_a_reader_study_with_two_classes_has_sensitivity_and_specificity(run):
    truth = ["AF"] * 13 + ["normal"] * 87
    calls = ["normal"] * 3 + truth[3:]
    table = pd.DataFrame({"truth": truth, "predicted": calls, "x": calls, "y": calls})
    assert re.search(
        r"Sensitivity for AF was 0.77 \([^)]*10 of 13\) and specificity was 1.000? \([^)]*87 of 87\)\.",
        abstract_sentence(run(table, readers=["x", "y"])),
    )


class TestAGapInAurocAlone:
    """Every case is called benign, so accuracy is the same on both scanners."""

    def table(self):
        rng = np.random.default_rng(3)
        is_tumour, is_first = np.arange(400) % 4 == 0, np.arange(400) < 200
        score = rng.random(400) / 5 + 0.2 * is_tumour * np.where(is_first, 1, 0.2)
        return pd.DataFrame(
            {
                "truth": np.where(is_tumour, "tumour", "benign"),
                "p_tumour": score,
                "p_benign": 1 - score,
                "scanner": np.where(is_first, "A", "B"),
                "sex": rng.choice(["F", "M"], 400),
            }
        )

    def test_it_is_in_the_main_text_and_the_abstract(self, run):
        table = self.table()
        first, second = (
            roc_auc_score(part["truth"] == "tumour", part["p_tumour"]) for _, part in table.groupby("scanner")
        )
        results = run(table, by=["scanner", "sex"])
        sentence = f"Macro AUROC was higher for scanner = A than for B (difference {first - second:.3f}"
        assert sentence in main_text(results) and sentence in abstract_sentence(results)

    def test_its_p_value_allows_for_every_pair_of_subgroups(self):
        rows = clineval.evaluate(self.table(), by=["scanner", "sex"], replicates=20).tidy()
        pairs = rows[(rows["metric"] == "macro_auroc") & rows["group"].str.contains(" - ")]
        adjusted = multipletests(pairs["p_value"], method="holm")[1]
        assert len(pairs) == 2
        for note, p_value in zip(pairs["note"], adjusted, strict=True):
            assert f"p = {p_value:.3g} with Holm's adjustment for 2 comparisons" in note


def test_a_paper_on_two_classes_gives_one_interval_for_the_auroc(run, simulation):
    results = run(simulation(300, ["benign", "tumour"]).probabilities().table(), replicates=200)
    chart = build_manuscript(Report.from_results(results), build_document(results)).charts["Figure_2"]
    (in_figure,) = (
        text.get_text() for text in drawn.shown_texts(drawn.to_figure(chart)) if "AUC" in text.get_text()
    )
    in_text = re.search(r"AUROC was [^)]*", main_text(results))[0]
    assert re.findall(r"[01]\.\d+", in_figure) == re.findall(r"[01]\.\d+", in_text)
