# MOVED
from clineval.questions.probabilities.report import describe_missing_measures as what_is_not_given, name_model_outputs as scores_or_probabilities  # noqa
