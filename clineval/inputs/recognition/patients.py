# MOVED
from clineval.inputs.recognition.identifiers import ask_for_patient  # noqa
