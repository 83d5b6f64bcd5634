"""Each kind of study builds, with the sections that its data allow."""

import io
import re
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from clineval.core.data_files import DEMO_STUDY
from clineval.core.errors import InputError
from clineval.questions.readers.results import ModelOnlyConfusion
from clineval.report.blocks import FIGURE_MAX_HEIGHT_INCHES, Figure, Heading, ReportTable, Subhead
from clineval.report.figures.layout import Room
from clineval.report.plots import lay_out_layers
from clineval.report.report import Report
from clineval.results.estimates import Estimates
from clineval.results.keys import Group, Level
from clineval.writers.pdf import write_pdf
from clineval.writers.text import to_text
from tests.document.audit import font_sizes, misprints
from tests.document.building import (
    abstract_sentence,
    build_document,
    methods_text,
    missing_checklist_rows,
    printed,
    table_of,
)
from tests.printed import drawn

ALWAYS = {"Summary", "Contents", "Methods", "Participants", "Definitions", "Reproducibility"}
LONG = [f"Poorly differentiated adenocarcinoma of the primary site {number:03}" for number in range(100)]


def with_options(results, **options):
    return replace(results, options=results.options.model_copy(update=options))


def build_full_document(results):
    return build_document(with_options(results, template="tripod-full"))


def sections(document):
    found = {block.text for block in document.blocks if isinstance(block, Heading) and block.level == 1}
    return found - {"Further findings", "Reporting checklist"}


def all_text(document):
    labels = [label for figure in document.figures for label in drawn.labels(figure.chart)]
    written = [to_text(document.blocks, width=10_000)]
    written += (f"{each.title} {each.caption}" for each in document.blocks if isinstance(each, Figure))
    return "\n".join([*written, *labels])


def assert_printable(document):
    """Figures fit the page, and their text is at least 6 pt, inside them, and clear of other text."""
    for figure in (block for block in document.blocks if isinstance(block, Figure)):
        assert figure.chart.height <= FIGURE_MAX_HEIGHT_INCHES["a4"] + 1e-6
        assert min(font_sizes(figure.chart)) >= 6
        assert misprints(figure.chart) == [], figure.anchor


def plot(results, kind, rater=None, cohort=None, classes=None):
    chosen = {"kind": kind, "rater": rater, "cohort": cohort, "classes": classes, "name": None}
    (layer,) = lay_out_layers(Report.from_results(results), Room(), **chosen)
    return drawn.to_figure(layer.chart)


@pytest.fixture(scope="module")
def demo(run):
    return run(DEMO_STUDY, replicates=20)


@pytest.fixture(scope="module")
def demo_document(demo):
    return build_full_document(demo)


def without_further_questions(results):
    """Those of a reader study, which are asked only where the data allow them."""
    views = ("with_readers", "both_ways", "model_right", "model_wrong", "model_no_call")
    rows = [
        row
        for row in results.estimates
        if not (row.metric.needs == "reads" or row.key.view in views or row.key.group.is_reader_group)
    ]
    outputs = tuple(output for output in results.outputs if not isinstance(output, ModelOnlyConfusion))
    return replace(results, estimates=Estimates(rows, results.metrics), outputs=outputs)


def test_the_full_demo_takes_30_pages_with_3_more_on_readers_and_1_on_confidence(
    demo, demo_document, tmp_path
):
    write_pdf(build_full_document(without_further_questions(demo)), tmp_path / "core.pdf")
    assert len(PdfReader(tmp_path / "core.pdf").pages) <= 30
    pages = write_pdf(demo_document, tmp_path / "demo.pdf")
    assert pages["section-contents"] == 2
    on_confidence = ("confidence-histograms", "class-cut-offs")
    blocks = [block for block in demo_document.blocks if getattr(block, "anchor", "") not in on_confidence]
    write_pdf(replace(demo_document, blocks=blocks), tmp_path / "fewer.pdf")
    assert len(PdfReader(tmp_path / "fewer.pdf").pages) <= 33
    assert len(PdfReader(tmp_path / "demo.pdf").pages) <= 34
    assert sections(demo_document) - ALWAYS == {
        *(
            "Predictions",
            "Probabilities",
            "Clinical utility",
            "Comparison of models",
            "Pathologists and models",
            "Agreement",
        ),
        *(
            "Cohorts",
            "Subgroups",
            "Target mix",
            "Families of classes",
            "Abstention",
            "Slides with no reference diagnosis",
        ),
    }
    assert_printable(demo_document)


def test_the_demo_names_nobody_and_claims_too_little_rather_than_too_much(demo_document):
    text = all_text(demo_document)
    assert not re.search(r"pathologist_|P\d{3}-\d|cases\.csv|liver_biopsy", text)
    assert not re.search(r"compliant|well[ -]calibrated|equivalent|\bnan\b", text)


@pytest.mark.parametrize("paper", ["a4", "letter"])
def test_an_internal_review_is_two_pages_and_one_of_further_findings(demo, tmp_path, paper):
    write_pdf(
        build_document(with_options(demo, template="internal-review", paper=paper)), tmp_path / "review.pdf"
    )
    first, second, third = (page.extract_text() for page in PdfReader(tmp_path / "review.pdf").pages)
    assert "No verdict" in first and "Headline measures" in first and "Results by class" in second
    assert "Further findings" in third


def test_checklist_rows_are_answered_by_the_report_or_the_authors(demo):
    missing = dict(missing_checklist_rows(demo))
    assert missing["18a"] == "Funding"
    assert not {"5a", "17", "23b"} & set(missing)
    assert "stard-ai-22" in dict(missing_checklist_rows(with_options(demo, template="reader-study")))


def test_tables_hold_the_counts_that_hand_arithmetic_gives(run):
    document = build_full_document(run(pd.DataFrame({"truth": list("aabbc"), "predicted": list("aabba")})))
    assert sections(document) == ALWAYS | {"Predictions"}
    by_class = table_of(document, "class-calls")
    assert printed(by_class)[0][:3] == ["a", "2/2", "1.00 (0.16, 1.00)"]
    assert printed(by_class)[2][5:7] == ["", "NA*"] and "* Never predicted." in by_class.footnote
    assert [row[:6] for row in table_of(document, "class-counts").rows] == [
        ["a", 2, 2, 0, 1, 2],
        ["b", 2, 2, 0, 0, 3],
        ["c", 1, 0, 1, 0, 4],
    ]
    assert printed(table_of(document, "headline"))[1][1:3] == ["0.333", "2/5"]


def test_a_style_reaches_text_tables_and_ticks_but_no_label(run, simulation):
    results = run(simulation(classes=("C50.9", "other")).probabilities().table(), style="lancet")
    document = build_full_document(results)
    kept = [block for block in document.blocks if getattr(block, "anchor", "") != "options"]
    text = all_text(replace(document, blocks=kept))
    assert "0·5" in text and "C50·9" not in text
    assert set(re.findall(r"(?<![\d.])\d+\.\d+(?![\d.])", text)) == {
        "50.9",
        "1911.03347",
    }  # and an arXiv number
    assert "95% CI 0·" in abstract_sentence(results)


def test_methods_tell_only_what_was_run(run, simulation, demo):
    plain = repr(methods_text(run(simulation().calls("predicted").table(), interval="percentile")))
    assert "with replacement" in plain and not re.search("pseudo-patient|spline|Obuchowski|Vickers", plain)
    assert all(words in repr(methods_text(demo)) for words in ("pseudo-patient", "Hillis SL", "exceed −0.05"))


@pytest.mark.parametrize("metric", ["accuracy", "sensitivity", "log_loss", "net_benefit", "fleiss_kappa"])
def test_a_single_metric_still_builds(run, simulation, metric):
    table = simulation(60, ("a", "b")).probabilities().calls("x", "y").table(site=["p", "q"])
    document = build_full_document(run(table, readers=["x", "y"], by="site", metrics=metric))
    assert "Macro F1" not in all_text(document)
    assert all(
        len(row) == len(each.columns)
        for each in document.blocks
        if isinstance(each, ReportTable)
        for row in each.rows
        if not isinstance(row, Subhead)
    )


def test_one_vs_rest_scores_have_no_overall_brier_score(run, simulation):
    table = simulation().probabilities().table()
    table["p_Lung"] /= 2
    overall = table_of(build_full_document(run(table)), "overall-probabilities")
    assert ["Brier score", "", "NA*"] in [row[:3] for row in printed(overall)]
    assert "do not sum to 1" in overall.footnote


def test_twenty_readers_of_whom_some_miss_a_cohort(run, simulation):
    names = [f"r{number}" for number in range(20)]
    table = simulation(80).calls(*names).table(site=["p", "q"])
    table.loc[table.site == "p", names[2:]] = ""
    document = build_full_document(
        run(table, readers=names, cohort="site", metrics=["accuracy", "sensitivity", "pairwise_kappa"])
    )
    rows = table_of(document, "readers").rows
    assert sum(row[0].startswith("Reader") for row in rows if not isinstance(row, Subhead)) == 22
    assert_printable(document)


def test_many_candidates_get_a_ranking(run, simulation):
    names = [f"m{number}" for number in range(30)]
    results = run(
        simulation().calls(*names).table(),
        models={name: name for name in names},
        select_by="accuracy",
        metrics="accuracy",
    )
    document = build_full_document(results)
    assert "Comparison of models" not in sections(document)
    assert table_of(document, "ranking").rows[0][:2] == [results.selection.apparent.key.rater, 1]


@pytest.mark.parametrize("count", [40, 100])
def test_many_long_names_are_all_drawn_and_every_count_is_given(run, simulation, count):
    document = build_full_document(run(simulation(400, LONG[:count]).calls("predicted").table()))
    assert_printable(document)
    parts = [
        block
        for block in document.blocks
        if isinstance(block, Figure) and block.anchor.startswith("confusion")
    ]
    labels = " ".join(label for part in parts for label in drawn.labels(part.chart))
    assert (len(parts) > 1) == (count == 100) and all(name in labels for name in LONG[:count])
    assert ("confusion-counts" in document.collect_labels()) == (count == 100)


@pytest.mark.parametrize(
    "kind",
    [
        "confusion",
        "forest",
        "roc",
        "precision_recall",
        "calibration",
        "top_call",
        "decision",
        "flow",
        "readers",
        "sensitivity_map",
        "agreement",
        "subgroups",
        "abstention",
    ],
)
def test_each_kind_of_plot(demo, kind):
    assert drawn.shown_texts(plot(demo, kind, cohort="external", classes=["Lung", "Breast"]))


def test_a_plot_draws_the_rater_and_classes_asked_for(demo):
    figure = plot(demo, "roc", rater="Version 1", cohort="internal", classes="lung")
    (axes,) = figure.axes
    area = np.trapezoid(*drawn.curve(axes, "Version 1").T[::-1])
    assert area == pytest.approx(
        demo.estimates.get("auroc", "Version 1", "Lung", group=Group(Level("cohort", "internal"))).estimate
    )
    assert "Version 1, Internal cohort" in [text.get_text() for text in drawn.shown_texts(figure)]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "calibraton"}, 'Did you mean "calibration"'),
        ({"kind": "rebalancing"}, "needs a result of compare_rebalancing"),
        ({"kind": "roc", "rater": "Reader 1"}, "with probabilities"),
        ({"kind": "roc", "cohort": "externl"}, 'Did you mean "external"'),
        ({"kind": "roc", "classes": ["Spleen"]}, 'no class "Spleen"'),
    ],
)
def test_a_plot_that_cannot_be_made_says_why(demo, arguments, message):
    with pytest.raises(InputError, match=message):
        plot(demo, **arguments)


def test_labels_stay_text_when_the_user_saves_a_plot(run):
    settings, labels = dict(matplotlib.rcParams), [r"$\frac{$", "א"]
    figure = plot(run(pd.DataFrame({"truth": labels, "predicted": labels})), "confusion")
    figure.savefig(io.BytesIO(), format="png", bbox_inches="tight")
    assert {labels[0], "[U+05D0]"} <= {text.get_text() for text in drawn.shown_texts(figure)}
    assert dict(matplotlib.rcParams) == settings
