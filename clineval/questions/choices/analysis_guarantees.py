# MOVED
from clineval.questions.choices.analysis_thresholds import cut_off_for_accuracy as accurate, threshold_for_sensitivity as keeping, threshold_for_specificity as excluding  # noqa
