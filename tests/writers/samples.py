"""Documents with made-up numbers and awkward text, for the tests of every writer."""

from math import inf

import numpy as np

from clineval.report.blocks import (
    AlignedText,
    Contents,
    Document,
    Figure,
    Heading,
    Listing,
    PageLink,
    PageSetup,
    Paragraph,
    ReportColumn,
    ReportTable,
    Subhead,
)
from clineval.report.figures.axes import plot_band
from clineval.report.figures.layout import Frame, Room
from clineval.report.figures.panels import Panel, lay_out_panels
from clineval.report.numbers import NumberStyle
from clineval.version import software_versions
from clineval.writers.record import Record, RecordedInput

UNBROKEN = "Adenocarcinoma_of_the_extrahepatic_bile_ducts_NOS_grade_three"
MARKUP = ["<b>bold</b>", "R&D &amp;", "$x^2$", "=1+1", "../x", "https://example.org", "{=A1}"]
SCRIPTS = ["İğne biyopsisi ışık", "Ήπαρ αδένωμα", "Печень қ", "Việt"]
SENTENCE = (
    "Each class is set against all the others, with limits from 2000 replicates of patients (P = .03). "
)


def figure(anchor, inches=2.5):
    x, frame = np.linspace(0, 1, 50), Frame(NumberStyle(format=1), room=Room(tallest=inf, height=inches))
    panel = Panel(f"Drawn {anchor} $x^2$", lambda ax: plot_band(ax, (x, x, x**2, x**0.5), {}))
    (chart,) = lay_out_panels(frame, [panel], "Across", "Up")
    return Figure(anchor, f"Curves of {anchor}", chart, "The band holds the 95% limits.")


def class_table(anchor, labels, measures=("Sensitivity", "PPV")):
    columns = [ReportColumn("Class", "left"), ReportColumn("n")]
    for measure in measures:
        columns += [ReportColumn("Estimate (95% CI)", spanner=measure), ReportColumn("n/N", spanner=measure)]
    rows = []
    for i, label in enumerate(labels):
        hits, cases = 2 ** (i % 6), 3 ** (i % 6)
        cells = [AlignedText(f"0.{92 - i % 80} (0.10, 0.99)", "0"), AlignedText(f"{hits}/{cases}", str(hits))]
        rows.append([label, cases, *cells * len(measures)])
    return ReportTable(
        anchor, f"Results of {anchor}", columns, rows, SENTENCE, "PPV, positive predictive value."
    )


def numbered_classes(count):
    return [f"Class {number:03}" for number in range(count)]


def checklist(long_text=SENTENCE):
    columns = [ReportColumn("Item", "left"), ReportColumn("Asks for", "left"), ReportColumn("Where", "left")]
    rows = [
        Subhead("Methods"),
        ["12e", "Which measures and graphs, and why", PageLink(["methods"])],
        ["13", "Any rebalancing", long_text],
        Subhead("Results"),
        ["23a", "Results with intervals", PageLink(["long", "roc", "absent"], "Reported here:")],
    ]
    return ReportTable("checklist", "Checklist", columns, rows)


def report(**layout):
    awkward = [*MARKUP, *SCRIPTS, UNBROKEN, "肺癌", "bell\x07"]
    blocks = [
        Heading("Summary", anchor="summary"),
        Paragraph(SENTENCE * 3, lead="Design."),
        Listing([SENTENCE * 2, "Second finding"], numbered=True),
        class_table("awkward", awkward),
        Heading("Contents", new_page=True),
        Contents(),
        Heading("Methods", anchor="methods"),
        Heading("Intervals", level=2),
        Paragraph(SENTENCE * 4),
        Listing(["A reference", "Another"], kind="small"),
        figure("roc", 6),
        class_table("long", numbered_classes(100)),
        Heading("Wide results"),
        class_table("wide", ["Lung", "Ovary", "Kidney"], [f"Measure {number}" for number in range(8)]),
        figure("calibration"),
        Heading("Reporting"),
        checklist(),
    ]
    return Document("Tumour origin in liver biopsies", "Simulated data", blocks, PageSetup(**layout))


def record(options, seed, sha256):
    inputs = [RecordedInput(role="table", sha256=sha256)]
    return Record(
        format=1, versions=software_versions(), options=options, seed=seed, inputs=inputs, outputs={}
    )
