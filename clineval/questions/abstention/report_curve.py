# MOVED
from clineval.questions.abstention.report import NEEDS_NEW_CASES, draw_answer_curves as answer_curves, list_cut_off_results as along_cut_offs  # noqa
