# MOVED
from clineval.questions.verdict.report import build_pass_mark_table as pass_mark_table  # noqa
