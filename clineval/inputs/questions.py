# MOVED
from clineval.inputs.asking import apply_answer as answered, ask as question, strip_answers as without_answers  # noqa
