# MOVED
from clineval.questions.readers.analysis_aid import compare_reader_groups as between_groups  # noqa
