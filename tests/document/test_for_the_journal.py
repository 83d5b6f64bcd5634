"""The appendix as a reviewer meets it: its first page, its words, and its pages at any number of classes."""

import re

import docx
import matplotlib.figure
import numpy as np
import openpyxl
import pandas as pd
import pytest

import clineval
from clineval import InputError
from clineval.report.blocks import Figure, Heading, Paragraph, ReportTable
from clineval.report.manuscript import build_manuscript
from clineval.report.report import Report
from clineval.report.side_by_side import arrange_for_print
from clineval.results.wording import Nouns
from clineval.writers.pdf import write_pdf
from clineval.writers.text import to_text
from tests.document.audit import font_sizes, jargon_in, misprints, misprints_in, pages_of
from tests.document.building import build_document, figures_in, printed, table_of
from tests.printed import drawn

READERS = ["x", "y", "z"]


def names(count):
    return [f"Carcinoma of site {number}" for number in range(count)]


def figures_of(document):
    return {block.anchor: block for block in document.blocks if isinstance(block, Figure)}


def words_of(figure):
    return " ".join(drawn.labels(figure.chart))


def written(table, folder, **options):
    return clineval.evaluate(table, replicates=20, **options).report(folder)


def test_the_audit_sees_overprinting_and_text_beyond_the_edge():
    figure = matplotlib.figure.Figure((1, 1))
    for text, x in (("first", 0.2), ("second", 0.35)):
        figure.text(x, 0.1, text, size=7, rotation=45, rotation_mode="anchor")
    assert misprints_in(figure) == []
    figure.text(0.1, 0.2, "across", size=7)
    figure.text(0.9, 0.8, "outside", size=7)
    assert misprints_in(figure) == [
        "outside",
        ("first", "across"),
        ("second", "across"),
    ]


@pytest.mark.parametrize(
    ("count", "paper", "template"),
    [
        (2, "a4", "tripod-full"),
        (15, "a4", "tripod"),
        (15, "letter", "tripod-full"),
        (40, "a4", "tripod-full"),
        (170, "a4", "tripod-full"),
    ],
)
def test_no_page_is_half_empty_and_nothing_overprints(run, simulation, tmp_path, count, paper, template):
    table = simulation(300 + 4 * count, names(count)).probabilities().calls(*READERS).table(sex=["F", "M"])
    results = run(
        table, readers=READERS, characteristics=["sex"], replicates=20, paper=paper, template=template
    )
    document = build_document(results)
    pages = write_pdf(arrange_for_print(document), tmp_path / "a.pdf")
    texts, blanks = zip(*pages_of(tmp_path / "a.pdf"), strict=True)
    assert max(blanks[:-1]) < 0.4
    assert jargon_in(" ".join(texts)) == []
    assert pages["headline"] == pages["overview"] == 1
    anchors = [block.anchor for block in document.blocks if isinstance(block, Heading)]
    assert anchors.index("section-readers") < anchors.index("section-calls")
    assert pages["section-readers"] <= pages["section-calls"]
    manuscript = build_manuscript(Report.from_results(results), document)
    for figure in document.figures:
        assert misprints(figure.chart) == [], figure.anchor
        assert min(font_sizes(figure.chart)) >= 6
    for stem, chart in manuscript.charts.items():
        assert misprints(chart) == [], stem
        assert round(25.4 * chart.width) == (88 if "one_column" in stem else 180)
        assert 25.4 * chart.height <= 170
        assert all(5 <= size <= 7 for size in font_sizes(chart))
    assert figures_of(document)["roc"].chart.grid.width > 1.3
    if count <= 40:
        for stem in ("Figure_2", "Figure_2_one_column"):
            matrix = drawn.to_figure(manuscript.charts[stem]).axes[0]
            rows = [label.get_text().replace("\n", " ").split(" [")[0] for label in matrix.get_yticklabels()]
            assert sorted(rows) == sorted(names(count))


@pytest.mark.parametrize(("count", "is_named"), [(48, True), (66, True), (90, False)])
def test_the_main_matrix_gives_up_its_counts_before_its_names(run, count, is_named):
    classes = [f"Squamous carcinoma of site {number}" for number in range(count)]
    truth = np.repeat(classes, [150] + [12] * (count - 1))
    families = {f"Family {start}": classes[start : start + 6] for start in range(0, count, 6)}
    table = pd.DataFrame({"truth": truth, "predicted": np.roll(truth, 1)})
    results = run(table, families=families, replicates=20)
    manuscript = build_manuscript(Report.from_results(results), build_document(results))
    for stem in ("Figure_2", "Figure_2_one_column"):
        assert misprints(manuscript.charts[stem]) == []
        matrix = drawn.to_figure(manuscript.charts[stem]).axes[0]
        assert len(matrix.get_yticklabels()) == count * is_named
    assert ("Frames mark families of classes" in manuscript.document.figures[1].caption) == is_named


def test_page_one_has_a_table_one_figure_and_at_most_five_findings(run, simulation, tmp_path):
    table = simulation(200, names(8)).probabilities("a_", power=4).probabilities("b_", balanced=True)
    table = table.calls(*READERS).table(site=["internal", "external"], sex=list("FFM"))
    table.loc[:5, "truth"] = ""
    options = {"models": {"A": "a_{}", "B": "b_{}"}, "readers": READERS, "min_confidence": 0.6}
    document = build_document(run(table, cohort="site", by="sex", replicates=20, **options))
    first = document.blocks[: document.blocks.index(Heading("Contents", 1, "section-contents", True))]
    findings = [each for each in first if isinstance(each, Paragraph) and each.lead]
    assert [type(each) for each in first if isinstance(each, ReportTable | Figure)] == [ReportTable, Figure]
    assert 3 <= len(findings) <= 5
    write_pdf(document, tmp_path / "a.pdf")
    assert findings[-1].text[-20:] in pages_of(tmp_path / "a.pdf")[0][0]
    told = to_text(document.blocks, 10_000)
    assert told.count("gave no answer for") == told.count("had no reference diagnosis and") == 1
    assert re.search(r"gave no answer for \d+ of \d+ cases in the internal cohort and \d+ of \d+ cases", told)


def test_the_overview_draws_the_model_on_the_cases_that_were_read(run):
    # The model is right on 5 of 8, but on 1 of the 4 that were read. The readers have 4 and 2 of those.
    columns = {"truth": "aabbaabb", "predicted": "abaaaabb", "x": "aabb    ", "y": "abab    "}
    results = run(pd.DataFrame({name: list(each) for name, each in columns.items()}), readers=["x", "y"])
    figure = figures_in(results, "summary")["The model compared with the readers"]
    marks = {name: values[0] for name, _, values in drawn.forest(figure, "Balanced accuracy")}
    assert marks == {"Model": 0.25, "Average reader": 0.75, "Reader 1": 1, "Reader 2": 0.5}


def test_notes_go_to_the_author_and_what_changes_the_reading_to_the_journal(simulation, tmp_path):
    table = simulation(200).probabilities(balanced=True).calls("predicted").table()
    table.loc[0, "truth"] = "LUNG "
    folder = written(table, tmp_path, rename={"Kidney": "Breast", "Spleen": "Lung"}, formats=["pdf"])
    appendix = " ".join(text for text, _ in pages_of(folder / "appendix.pdf"))
    notes = " ".join((folder / "private" / "notes.txt").read_text("utf-8").split())
    for words in ("letter case", "nowhere in the table", "training_mix", "18a Funding"):
        assert words in notes and words not in appendix
    assert 'merged, with the number of diagnoses affected: "Kidney" to "Breast"' in appendix
    assert "reported prediction was not its most probable class, and was kept" in appendix
    assert jargon_in(appendix) == []


class TestCurves:
    def test_the_roc_axis_is_opened_for_a_good_model_and_even_for_a_poor_one(self, run):
        random = np.random.default_rng(0)
        truth = np.repeat(["a", "b"], 200)
        for shift, scale in ((3.5, "function"), (0.7, "linear")):
            p = 1 / (1 + np.exp(-random.normal(shift * ((truth == "a") - 0.5))))
            figure = figures_in(run(pd.DataFrame({"truth": truth, "p_a": p, "p_b": 1 - p})), "probabilities")
            axes = drawn.panel(figure["Receiver operating characteristic curves"], "a")
            along = (axes.transScale + axes.transLimits).transform([(0, 0), (0.05, 0), (1, 0)])[:, 0]
            assert axes.get_xscale() == scale and 0 < along[0] < along[2] < 1
            assert (along[1] > 0.4) == (scale == "function")
            assert axes.get_xlim() == pytest.approx((-0.03, 1.03))

    def test_a_class_of_one_case_has_no_curve_and_the_caption_says_so(self, run, simulation):
        table = simulation().probabilities().table()
        table = table.drop(table.index[table["truth"] == "Kidney"][1:])
        figures = figures_of(build_document(run(table, template="tripod-full")))
        for anchor in ("roc", "precision-recall", "calibration", "decision"):
            assert [name.split()[0] for name in drawn.titles(figures[anchor].chart)] == [
                "Lung",
                "Colon",
                "Breast",
            ]
            assert "No curve is drawn through a single case (Kidney)." in figures[anchor].caption


@pytest.mark.parametrize(("count", "is_printed"), [(2, True), (12, False)])
def test_a_long_table_of_thresholds_is_whole_in_the_workbook(simulation, tmp_path, count, is_printed):
    folder = written(
        simulation(200, names(count)).probabilities().table(),
        tmp_path,
        formats=["pdf", "xlsx"],
        template="tripod-full",
    )
    appendix = " ".join(text for text, _ in pages_of(folder / "appendix.pdf"))
    assert ("Workload at decision thresholds" in appendix) == is_printed
    assert ("supplementary workbook" in appendix) != is_printed
    first = [row[0] for row in openpyxl.load_workbook(folder / "tables.xlsx")["workload"].values]
    assert set(names(count)) <= set(first) and first.count("0.05") == count


def test_the_appendix_lists_what_it_answers_and_the_form_has_every_row(simulation, tmp_path):
    options = {"checklist": {"5a": "Two hospitals."}, "formats": ["pdf", "docx"]}
    folder = written(simulation().calls("predicted").table(), tmp_path, **options)
    (form,) = docx.Document(folder / "checklist.docx").tables
    rows = {row.cells[0].text: [cell.text for cell in row.cells[3:]] for row in form.rows[1:]}
    assert len(rows) == 52
    assert rows["5a"] == ["", "Two hospitals."] and rows["18a"] == ["", "[To complete]"]
    page = re.fullmatch(r"In part: Participants \(Figure S2; Table S1\), from p\.\s(\d+)", rows["20a"][0])[1]
    assert "Flow of cases. Exclusions" in pages_of(folder / "appendix.pdf")[int(page) - 1][0]
    listed = next(
        each for each in docx.Document(folder / "appendix.docx").tables if each.cell(0, 0).text == "Item"
    )
    answered = [item for item, (here, answer) in rows.items() if here or answer != "[To complete]"]
    assert [row.cells[0].text for row in listed.rows[1:]] == answered


class TestTheFlow:
    def test_it_adds_earlier_exclusions_and_shows_the_readers_part(self, run, simulation):
        table = simulation(60).calls("predicted", "x", "y").table(keep=["yes"] * 5 + ["no"])
        table.loc[24:, "x"], table.loc[12:, "y"], table.loc[58, "truth"] = "", "", ""
        excluded = {"No tumour left": 7, "Out of focus": 3}
        results = run(table, readers=["x", "y"], where=["keep=yes"], excluded=excluded)
        words = words_of(figures_of(build_document(results))["flow"])
        for part in (
            "70 cases considered 60 cases 10 excluded No tumour left: 7 Out of focus: 3",
            "50 cases 10 excluded keep is not yes",
            "Analysed 49 cases",
            "Read by 2 readers 20 cases 10 to 20 cases each 29 not read",
        ):
            assert part in words

    def test_rows_that_are_not_cases_are_never_added_to_cases(self, run):
        table = pd.DataFrame(
            {
                "case": [*range(8)] * 2,
                "model": ["m"] * 8 + ["n"] * 8,
                "truth": list("ab") * 8,
                "predicted": "a",
            }
        ).assign(keep=lambda each: each["case"] > 1)
        options = {"rater": "model", "excluded": {"Lost": 5}}
        assert "13 cases considered" in words_of(figures_of(build_document(run(table, **options)))["flow"])
        words = words_of(figures_of(build_document(run(table, where=["keep=True"], **options)))["flow"])
        assert words.startswith("Considered 16 entries 5 excluded Lost 12 entries 4 excluded")

    def test_slides_that_are_combined_are_not_counted_as_patients(self, run, simulation):
        table = simulation(60).probabilities().table().sort_values("truth").assign(patient=np.arange(60) // 2)
        table["truth"] = table.groupby("patient")["truth"].transform("first")
        options = {"unit": "patient", "excluded": {"Lost": 4}}
        document = build_document(run(table, nouns={"record": "slide", "case": "patient"}, **options))
        assert words_of(figures_of(document)["flow"]).startswith(
            "34 patients considered 30 patients with 60 slides Slides combined into one for each patient "
            "4 excluded Lost"
        )
        assert printed(table_of(document, "characteristics"))[0] == ["Patients", "30"]
        with pytest.raises(InputError, match="write record=slide"):
            run(table, nouns={"case": "slide"}, **options)

    def test_that_of_one_cohort_starts_with_its_own_cases(self, simulation):
        table = simulation(60).calls("predicted").table(site=["internal", "internal", "external"])
        figure = clineval.evaluate(table, cohort="site", replicates=20).plot("flow", cohort="external")
        assert [text for text, *_ in drawn.texts(figure)][:4] == [
            "external",
            "20 cases",
            "Analysed",
            "20 cases",
        ]

    def test_a_count_cannot_be_negative(self, run, simulation):
        with pytest.raises(InputError, match="excluded"):
            run(simulation().calls("predicted").table(), excluded={"Lost": -1})


class TestTheStudysOwnNouns:
    @pytest.mark.parametrize(
        ("noun", "expected"),
        [
            ("slide", "Slides: a slide, 2 slides; Lower case A; the worst case; showcase"),
            ("biopsy", "Biopsies: a biopsy, 2 biopsies; Lower case A; the worst case; showcase"),
            ("ECG", "ECGs: an ECG, 2 ECGs; Lower case A; the worst case; showcase"),
            (
                "ultrasound",
                "Ultrasounds: an ultrasound, 2 ultrasounds; Lower case A; the worst case; showcase",
            ),
            ("focus/foci", "Foci: a focus, 2 foci; Lower case A; the worst case; showcase"),
        ],
    )
    def test_plurals_articles_and_labels(self, noun, expected):
        nouns = Nouns({"case": noun})
        assert nouns.fill("$Cases: $a_case, 2 $cases; Lower case A; the worst case; showcase") == expected

    def test_they_reach_every_page_but_not_the_users_text_or_the_results(self, simulation, tmp_path):
        table = simulation(60, ("Index case of Lynch", "Other")).probabilities().calls("x", "y").table()
        options = {"title": "A case series", "checklist": {"5a": "Each case was read by one reader."}}
        nouns = {"reader": "pathologist", "case": "slide"}
        folder = written(
            table,
            tmp_path,
            readers=["x", "y"],
            nouns=nouns,
            formats=["pdf", "text"],
            template="tripod-full",
            **options,
        )
        text = " ".join(text for text, _ in pages_of(folder / "appendix.pdf")).rpartition("Reproducibility")[
            0
        ]
        for own in (
            "Index case of Lynch",
            "A case series",
            "Each case was read by one reader.",
            "in the case of",
        ):
            assert own in text
            text = text.replace(own, "")
        assert "Pathologist 1" in text and "60 slides" in text
        assert not re.search(
            r"(?<!true )(?<!expected )(?<!Index )\bcases?\b|(?<!second )\breaders?\b", text, re.I
        )
        assert "60 slides" in (folder / "abstract.txt").read_text("utf-8")
        assert "Reader 1" in (folder / "results.csv").read_text("utf-8")

    def test_the_readers_matrices_are_in_the_workbook(self, simulation, tmp_path):
        readers = list("stuvwxy")
        options = {"template": "reader-study", "nouns": {"reader": "pathologist", "case": "slide"}}
        table = simulation(80, names(5)).calls("predicted", *readers).table()
        folder = written(table, tmp_path, readers=readers, formats=["pdf", "xlsx"], **options)
        appendix = " ".join(text for text, _ in pages_of(folder / "appendix.pdf"))
        assert "in the supplementary workbook" in appendix
        first = [row[0] for row in openpyxl.load_workbook(folder / "tables.xlsx")["confusion-of-each"].values]
        assert "Pathologist 7" in first

    @pytest.mark.parametrize(
        ("nouns", "message"), [({"case": "slides"}, "be singular"), ({"model": "AI"}, "be for reader")]
    )
    def test_a_plural_or_another_word_is_refused(self, run, simulation, nouns, message):
        with pytest.raises(InputError, match=message):
            run(simulation().calls("predicted").table(), nouns=nouns)


class TestTheMainText:
    def text_and_labels(self, results):
        document = build_document(results)
        manuscript = build_manuscript(Report.from_results(results), document).document
        return to_text(manuscript.blocks, 10_000), document.collect_labels(), manuscript

    def test_a_table_that_lacks_a_model_is_not_cited_for_it(self, run):
        table = pd.DataFrame({"truth": list("aab") * 20, "A": list("abb") * 20, "B": list("bab") * 20})
        models = {name: {"predicted": name} for name in "AB"}
        text, labels, _ = self.text_and_labels(
            run(table.assign(site=["x", "y"] * 30), models=models, cohort="site")
        )
        sentence = re.search(r"accuracy of A and B was not .*?baseline.*?\.", text)[0]
        assert "overall-calls" in labels and "Table" not in sentence  # only A has that table printed

    def test_two_classes_get_the_sensitivity_and_specificity_of_the_rarer(self, run):
        table = pd.DataFrame({"truth": list("nnnnnnyyyy"), "predicted": list("nnnnnyyyyn")})
        text, _, manuscript = self.text_and_labels(run(table))
        assert "Sensitivity for y was 0.75 (95% CI 0.19 to 0.99; 3 of 4). Specificity was 0.833 (" in text
        assert {"3/4", "5/6"} <= set(printed(table_of(manuscript, "headline"))[0])


class TestPercentages:
    TABLE = pd.DataFrame({"truth": list("aaaabbbb"), "predicted": list("aaabbbbb"), "x": list("aabbbbba")})

    def test_proportions_and_their_differences_change_and_other_measures_do_not(self, run):
        document = build_document(
            run(self.TABLE, readers=["x"], margin=0.05, style="percent", template="tripod-full")
        )
        overall = {row[0]: row[2] for row in printed(table_of(document, "overall-calls"))}
        assert overall["Accuracy"] == "87.5% (47.3, 99.7)"  # binom.test(7, 8)
        assert overall["Kappa"].startswith("0.750 (") and overall["Macro F1"].startswith("0.873 (")
        differences = table_of(document, "model-readers")
        assert (
            printed(differences)[1][1].startswith("25.0 pp (")
            and "pp, percentage points" in differences.footnote
        )
        text = to_text(document.blocks, 10_000)
        assert (
            "balanced accuracy 25.0 percentage points, 95% CI" in text
            and "margin 5 percentage points" in text
        )
        assert "100%" in words_of(figures_of(document)["class-forest"])

    def test_the_shares_of_a_reader_study_are_percentages_too(self, run, simulation):
        results = run(simulation().probabilities().calls(*READERS).table(), readers=READERS, style="percent")
        assert re.search(
            r"most readers were correct on \d+ of \d+ \([\d.]+%",
            to_text(build_document(results).blocks, 10_000),
        )

    def test_a_share_does_not_round_to_all_or_none(self, run):
        table = pd.DataFrame({"truth": list("aabb"), "predicted": list("abba"), "n": [999, 1, 1, 999]})
        rows = printed(table_of(build_document(run(table, count="n", style="lancet-percent")), "class-calls"))
        assert [row[2].split()[0] for row in rows] == ["99·9%", "0·1%"]


class TestChoosingSingleTablesAndFigures:
    @pytest.fixture
    def with_template(self, run, simulation, tmp_path):
        def document(text):
            (tmp_path / "own.toml").write_text(f"format = 1\n{text}")
            return build_document(
                run(simulation().probabilities().table(), template=str(tmp_path / "own.toml"))
            )

        return document

    def test_in_the_order_given_under_their_sections_heading(self, with_template):
        document = with_template('sections = ["calls/class-forest", "calls/confusion", "probabilities/roc"]')
        anchors = ["section-calls", "class-forest", "confusion", "section-probabilities", "roc"]
        assert [block.anchor for block in document.blocks] == anchors

    def test_leaving_out_also_takes_back_what_the_checklist_claims(self, with_template):
        text = 'sections = ["calls", "checklist"]\nchecklists = ["stard"]\n'
        whole, cut = with_template(text), with_template(text + 'leave_out = ["confusion"]')
        assert set(whole.collect_labels()) - set(cut.collect_labels()) == {"confusion"}
        places = [{row[0]: row[-1].text for row in table_of(each, "checklist").rows} for each in (whole, cut)]
        assert [each["23"] for each in places] == ["", "In part:"]

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ('sections = ["calls/roc"]', 'calls has no table or figure "roc". It has overall-calls'),
            ('sections = ["calls"]\nleave_out = ["confuson"]', 'Did you mean "confusion"'),
        ],
    )
    def test_a_wrong_name_stops_the_run(self, with_template, text, message):
        with pytest.raises(InputError, match=message):
            with_template(text)


@pytest.mark.parametrize("count", [8, 15])
def test_ticks_in_percent_do_not_touch_those_of_the_next_axes(run, simulation, count):
    table = simulation(900, names(count)).probabilities().table()
    results = run(table, replicates=20, style="percent")
    manuscript = build_manuscript(Report.from_results(results), build_document(results))
    assert {stem: found for stem, chart in manuscript.charts.items() if (found := misprints(chart))} == {}
