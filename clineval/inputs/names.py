"""What a column's name suggests. A name is evidence beside the data, and seldom enough alone."""

import re
from functools import lru_cache

from clineval.labels import fold

# These are taken without a look at the cells.
CONVENTIONAL = {
    "truth": ("truth", "reference", "obs", "y_true"),
    "predicted": ("predicted", "prediction", "pred", "y_pred", ".pred_class"),
    "patient": ("patient", "patient_id", "participant_id", "subject_id"),
}
CONVENTIONAL_PATTERNS = ("p_{}", "prob_{}", ".pred_{}")

_MOST_WORDS = 40
_NUMBERED = "(id|ids|uid|no|nr|num|number|code|key|barcode|name|path|file|index|idx)"
# Each is searched for in the name's words, which `_words` puts in lower case with one space between them.
_KINDS = {
    "truth": r"\b(ground ?truth|truth|true|y ?true|gt|gold|ref|reference|actual|expected|obs|observed|final"
    r"|correct|consensus|solution|confirmed)\b",
    "like truth": r"\b(labels?|targets?|y|diagnos[ei]s|dx|outcome|class|category|type|subtype|grade|histology)\b",
    "provisional": r"\b(clinical|initial|provisional|referr\w+|original|suspected|frozen|prelim\w*|previous)\b",
    "call": r"\b(y ?pred|pred\w*|y ?hat|hat|calls?|models?|outputs?|ai|top|1st|2nd|3rd|guess|llm|differential|ddx"
    r"|sub|submission|response|inferred|estimated|classified|argmax)\b",
    "reader": r"\b(reader|rater|observer|annotator|reviewer|doctor|dr|expert|grader|resident|physician|clinician"
    r"|human|\w+ologist|\w*olog)(s|id|name)?\b",
    "scores": r"\b(p|prob\w*|scores?|logits?|y ?pred|preds?|softmax|conf|confidences?|outputs?)\b",
    "logits": r"\blogits?\b",
    "confidence of a call": r"\b(conf|confidence|certainty)\b"
    r"|^(?=.*\b(top|max|calibrated|call)\b).*\b(p|score|prob\w*|softmax)\b",
    "bare score": r"^((pred|predicted|prediction|model|ai) )?(score|prob|proba|probability)$",
    "summary": r"^((max|maximum|min|minimum|top|sum|total|mean|std|sd|var|entropy|margin|conf|confidence|val|value"
    r"|uncertainty|true|truth|gt|pred|predicted|label|correct|loss|score|diff|adj|threshold|best|second|argmax)"
    r"( (\d+|class|label|prob\w*|score))* ?)+$",
    "patient": rf"^((bcr|tcga|anon\w*) ?)?((patient|participant|donor|hasta) ?{_NUMBERED}?"
    rf"|(subject|person|individual|pat|pt|nhs|hospital|medical ?record|chart) ?(id|no|nr|num|number)|mrn|pid)$",
    # Without a word such as "id", one of these may hold kinds of specimen and not their numbers.
    "case": r"^(case|slide|image|img|wsi|sample|specimen|accession|block|file|tile|patch|scan|subject)s?$",
    "identifier": rf"^(id|uid|path|file ?name|row ?index|row|(case|slide|image|img|wsi|sample|specimen|accession"
    rf"|block|biopsy|file|tile|patch|scan|exam|lesion|cell|record|study|submitter|question) ?{_NUMBERED})$",
    "personal name": r"\bname$",
    "part of a patient": r"\b(eye|side|laterality|stain|visit|view|scanner|time ?point|section|core|region)\b",
    "cohort": r"\b(split|set|subset|cohort|dataset|partition|phase|train|test|source file)\b",
    "numbered": r"\b(id|no|nr|num|number|patient|mrn)\b",
    "count": r"^(n|counts?|freq|frequency|cases|n cases|number|number of cases)$",
    "rater": r"^(model|classifier|algorithm|arch|architecture|encoder|backbone|llm)( ?(id|name|version))?$",
    "who read": r"^(reader|rater|observer|annotator|reviewer|grader|\w+ologist)( ?(id|name|no|initials))?$",
    "fold": r"^(cv |k ?)?fold( ?(id|no|idx|index|number))?$",
    "run": r"^(run|seed|random seed|repeat|repetition|rep|trial)( ?(id|no|idx|index|number))?$",
}
_SEARCHES = {kind: re.compile(pattern) for kind, pattern in _KINDS.items()}


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d+(?!st|nd|rd))", " ", name)
    return " ".join(re.findall(r"[^\W_]+", fold(spaced)))


def suggests(name: str, *kinds: str) -> bool:
    """
    >>> suggests("PredictedLabel", "call"), suggests("observer.1", "reader"), suggests("sex", "truth")
    (True, True, False)
    """
    return any(_SEARCHES[kind].search(_words(name)) for kind in kinds)


def is_reader(name: str) -> bool:
    """A pathologist's diagnosis that is called final is the reference, and no read."""
    return suggests(name, "reader") and not suggests(name, "truth")


def is_call(name: str) -> bool:
    return suggests(name, "call") and not suggests(name, "reader")


@lru_cache(maxsize=4096)
def splits(name: str) -> tuple[tuple[str, str], ...]:
    """Each way to read the name as a pattern around some of its words, which may be a class or a case.

    >>> splits("y_pred0")[-1]
    ('y_pred{}', '0')
    """
    words = list(re.finditer(r"(?:\d+|[^\W\d_](?:(?!(?<=[a-z])[A-Z])[^\W\d_])*)(?:[+)]+|-$)?", name))
    if "{" in name or len(words) > _MOST_WORDS:
        return ()
    return tuple(
        (f"{name[: first.start()]}{{}}{name[last.end() :]}", name[first.start() : last.end()])
        for place, first in enumerate(words)
        for last in words[place:]
    )
