# MOVED
from clineval.questions.performance.report_figures import build_confusion_grid as confusion_grid, build_confusion_matrices as matrices, build_confusions_table as confusions_table, describe_mean_counts as mean_counts, draw_confusion_matrices as confusion_figures, draw_unlabelled_matrices as unnamed_matrix  # noqa
