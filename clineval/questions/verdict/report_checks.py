# MOVED
from clineval.questions.verdict.report_evidence import build_checks_table as checks_table  # noqa
from clineval.questions.verdict.report_evidence import build_verdict_paragraphs as verdict_paragraphs  # noqa
