"""What a column's name suggests. A name is evidence beside the data, and seldom enough alone."""

import re
from functools import lru_cache

from clineval.labels import differing_parts, fold

# These are taken without a look at the cells.
CONVENTIONAL = {
    "truth": ("truth", "reference", "obs", "y_true"),
    "predicted": ("predicted", "prediction", "pred", "y_pred", ".pred_class"),
    "patient": ("patient", "patient_id", "participant_id", "subject_id"),
}
CONVENTIONAL_PATTERNS = ("p_{}", "prob_{}", ".pred_{}")

_MOST_WORDS = 40
_NUMBER = "(id|ids|uid|no|nr|nbr|num|number|code|key|barcode|name|path|file|index|idx)"
_CASE = "case|slide|image|img|wsi|sample|specimen|accession|file|tile|patch|scan"
_SURELY_TRUTH = "ground ?truth|truth|true|y ?true|gt|gold|reference|actual|obs"
_PERSON = r"reader|rater|observer|annotator|reviewer|grader|\w+ologist|\w+olog"
_SUMMARY = (
    "max|maximum|min|minimum|top|sum|total|mean|std|sd|var|entropy|margin|conf|confidence|val|value|score"
    "|uncertainty|true|truth|gt|pred|predicted|label|correct|loss|diff|adj|threshold|best|second|argmax"
)
# Each is searched for in the name's words, which `_words` puts in lower case with one space between them.
_KINDS = {
    # Columns of classes
    "surely truth": rf"\b({_SURELY_TRUTH})\b",
    "truth": rf"\b({_SURELY_TRUTH}|ref|expected|observed|final|correct|consensus|solution|confirmed)\b",
    "like truth": r"\b(labels?|targets?|y|diagnos[ei]s|dx|outcome|class)\b",
    "finding": r"\b(lesion|histo\w*|patho\w*|(sub)?type|categor\w*|grade|tumou?r|cancer|origin|primary|site"
    r"|disease|condition|finding|status|species|tissue|group|entity)\b",
    "provisional": r"\b(clinical|initial|provisional|referr\w+|original|suspected|frozen|prelim\w*)\b",
    "verdict": r"(^|\b(is|was|pred\w*|model|top ?\d) )(correct|right|wrong|hit|match|error|agree\w*)$",
    "call": r"\b(y ?pred|pred(s|ict\w*)?|y ?hat|hat|calls?|models?|outputs?|ai|top|1st|2nd|3rd|guess|llm|ddx"
    r"|differential|submission|inferred|estimated?|classified|argmax|sub(?! (type|class|group|site)))\b",
    "reader": rf"\b({_PERSON}|doctor|dr|expert|resident|physician|clinician|human)(s|id|name)?\b",
    "ranks": r"\b(top ?k|indices|idx|ranks?|ranking|classes|labels|ids)\b",
    "the machine": r"^(the |our )?(ai|model|ai model|algorithm|machine|computer)$",
    "aided": r"\b(aided|assisted|with ai|plus ai)\b",
    # Columns about each read
    "aid": r"\b(aid|aided|assisted|assistance|ai|cad)\b",
    "with aid": r"\b(aid|aided|assisted|assistance|ai|with|model|cad)\b",
    "without aid": r"\b(un ?aided|un ?assisted|without|no|non|not|none|alone|manual|baseline|control)\b",
    "sureness": r"\b(conf|confidence|confident|certainty|sure|sureness)\b",
    "duration": r"\b(seconds|secs?|minutes|mins|duration|elapsed|(read|reading|review|response) ?time"
    r"|time (taken|spent|s|min|ms|mm?|hh?))\b",
    "h:mm": r"\bhh? mm\b",
    "m:ss": r"\bmm? ss\b",
    "of the model": r"\b(ai|model|algorithm)\b",
    "seconds": r"\b(seconds|secs?|s)\b",
    "minutes": r"\b(minutes|mins?)\b",
    "milliseconds": r"\b(milliseconds|ms|msec)\b",
    # Columns of scores
    "scores": r"\b(p|prob\w*|scores?|logits?|logprobs?|y ?pred|preds?|predictions|softmax|conf|confidences?"
    r"|outputs?)\b",
    "logits": r"\b(logits?|log ?probs?)\b",
    "bare score": r"^((pred|predicted|prediction|model|ai) )?(score|prob|proba|probability)$",
    "confidence of a call": r"\b(conf|confidence|certainty)\b"
    r"|^(?=.*\b(top|max|calibrated|call)\b).*\b(p|score|prob\w*|softmax)\b",
    "summary": rf"^(({_SUMMARY})( (\d+|class|prob\w*))* ?)+$",
    # Identifiers
    "patient": rf"^((bcr|tcga|anon\w*) ?)?((patient|participant|donor|hasta) ?{_NUMBER}?|mrn|pid"
    r"|(subject|person|individual|pat|pt|nhs|medical ?record|chart) ?(id|no|nr|num|number))$",
    "identifier": rf"^(id|uid|path|file ?name|row ?index|row"
    rf"|({_CASE}|block|biopsy|exam|lesion|cell|record|study|submitter|question|\w+ instance) ?{_NUMBER})$",
    "case": rf"^({_CASE}|subject)s?$",  # it may also hold kinds of specimen, and not their numbers
    "row number": r"^(id|uid|row|row ?(id|index|no)|record ?id)$",
    "hospital number": r"^hospital ?(no|nr|num|number)$",  # a patient's, unless it has only a few values
    "numbered": r"\b(id|mrn|patient)\b|\b(no|nr|nbr|num|number)$",
    "no person": r"\b(batch|scanner|site|cent(re|er)|institution|plate"
    r"|age|weight|height|bmi|years?|months|days)\b",
    "personal name": r"\bname$",
    "date": r"\b(dates?|dob|dod|born|birth ?(date|day)|datetime|timestamp)\b|\bof birth$",
    "address": r"\b(post ?code|postal|zip|(tele)?phone)\b",
    "amount": r"\b(age|(birth ?)?weight|height|size|area|volume|length|diameter|depth|coverage|burden"
    r"|dose|cost|counts?|reads|cells|tiles|patches|pixels|nuclei|mutations|variants|platelets|level"
    r"|score|duration|days|hours|seconds|mm|um|ml|mg|ng|kb|mb|bp|load|wbc|neutrophils|income)\b"
    r"|^(n|number of) ",
    # What a row is
    "count": r"^(n|counts?|freq|frequency|cases|n cases|number|number of cases)$",
    "rater": r"^(model|classifier|algorithm|arch|architecture|encoder|backbone|llm|method)"
    r"( ?(id|name|version))?$",
    "who read": rf"^({_PERSON})( ?(id|name|no|initials))?$",
    "people": rf"\b({_PERSON}|\w+oscopist|\w+ographer|doctor|expert|resident|physician|clinician|consultant"
    r"|surgeon|registrar|gp|nurse|operator|technician|author\w*|sign(er|ed)|user|by|e ?mail"
    r"|(sur|fore|first ?|last ?|given ?|family ?|full ?)name)s?\b|^(who|dr|name)$",
    "fold": r"^(cv |k ?)?fold( ?(id|no|idx|index|number))?$",
    "run": r"^(run|seed|random seed|random state|repeat|repetition|rep|trial|attempt)"
    r"( ?(id|no|idx|index|number))?$",
    "part of a patient": r"\b(eye|side|laterality|stain|visit|view|scanner|time ?point|section|core)\b",
    "cohort": r"\b(split|set|subset|cohort|dataset|partition|phase|train|test|source file)\b",
    "surely cohort": r"^(is |in |data |cv )?(split|set|subset|cohort|dataset|partition|valid|val|validation"
    r"|eval|test set)( (set|name|id))?$",
    # In a table of families
    "family": r"\b(family|level|group|parent|lineage)\b",
    "remark": r"\b(comments?|notes?|remarks?|reviewer|description)\b",
    # Sheets
    "code list": r"\b(codes?|codebook|key|legend|dictionary|lookup)\b",
}
_SEARCHES = {kind: re.compile(pattern) for kind, pattern in _KINDS.items()}


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d+(?!st|nd|rd))", " ", name)
    return " ".join(re.findall(r"[^\W_]+", fold(spaced)))


def words_of(text: str) -> list[str]:
    """Return the words of a name in lower case, without its numbers.

    >>> words_of("isTrain_set2")
    ['is', 'train', 'set']
    """
    return [word for word in _words(text).split() if not word[0].isdigit()]


def suggests(name: str, *kinds: str) -> bool:
    """
    >>> suggests("PredictedLabel", "call"), suggests("observer.1", "reader"), suggests("sex", "truth")
    (True, True, False)
    """
    return any(_SEARCHES[kind].search(_words(name)) for kind in kinds)


def without_seed(name: str) -> str:
    """Return a model's name in lower case, without its seed, run or fold, and any numbers that follow it.

    >>> without_seed("vit_seed2_20260101"), without_seed("ViT"), without_seed("resnet50 fold 1")
    ('vit', 'vit', 'resnet50')
    """
    rest = re.sub(r"(?<![a-z])(seed|run|repeat|rep|trial|fold)([\W_]*\d+)+", "", name.lower())
    return rest.strip(" _-./")


def is_reader(name: str) -> bool:
    """A pathologist's diagnosis that is called final is the reference, and no read."""
    return suggests(name, "reader") and not suggests(name, "truth")


def is_call(name: str) -> bool:
    return suggests(name, "call") and not suggests(name, "reader")


def model_names(titles: list[str]) -> list[str]:
    """What tells the columns apart.

    >>> model_names(["pred_resnet", "pred_vit"]), model_names(["m1_{}", "m2_{}"])
    (['resnet', 'vit'], ['m1', 'm2'])
    """
    words = [re.findall(r"[^\W_]+", title) for title in titles]
    names = ["_".join(each) for each in differing_parts(words)]
    if all(re.search(r"[^\W\d]", name) for name in names) and len(set(names)) == len(names):
        return names
    return ["_".join(each) or title for each, title in zip(words, titles, strict=True)]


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
