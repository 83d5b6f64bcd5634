"""The names by which a template chooses tables and figures are those that the sections give them."""

from clineval.core.data_files import DEMO_STUDY
from clineval.questions import load_sections
from clineval.report.blocks import Figure, ReportTable
from clineval.report.report import Report
from clineval.report.sections import build_section


def test_each_stands_under_its_own_section(run):
    report = Report.from_results(run(DEMO_STUDY, replicates=20))
    for name, section in load_sections().items():
        anchors = {
            block.anchor for block in build_section(name, report) if isinstance(block, ReportTable | Figure)
        }
        assert anchors <= set(section.exhibits), name
