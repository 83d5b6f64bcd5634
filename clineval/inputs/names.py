"""Conventional names: of columns, of cohorts, and in the output of well-known tools.

A column with any other name is judged by its cells, or asked about.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import combinations_with_replacement
from typing import NamedTuple

from clineval.core.labels import fold_text, strip_common_ends

# Columns

# These are taken without a look at the cells.
CONVENTIONAL = {
    "truth": ("truth", "reference", "obs", "y_true"),
    "predicted": ("predicted", "prediction", "pred", "y_pred", ".pred_class"),
    "patient": ("patient", "patient_id", "participant_id", "subject_id"),
}
CONVENTIONAL_PATTERNS = ("p_{}", "prob_{}", ".pred_{}")

_READERS = "reader, rater, observer, annotator, grader, reviewer"
_DOCTORS = "pathologist, radiologist, dermatologist, doctor, dr, expert, resident, physician, clinician"
# A whole name, which may end in one of the _ENDINGS. "lesion id" must have one.
_NAMES = {
    "label": "label, labels, target, targets, y, class, diagnosis, final diagnosis, dx, outcome",
    "patient": "patient, participant, subject, donor, mrn, pid, bcr patient, person id, nhs id",
    "case": "case, slide, image, img, wsi, sample, specimen, accession, file, filename, path, tile, patch, "
    "scan, block id, biopsy id, exam id, lesion id, cell id, study id, question id",
    "row": "id, uid, row, record id",
    "part": "eye, side, laterality, stain, visit, view, timepoint, time point, section, core, block",
    "count": "n, count, counts, freq, frequency, cases",
    "model": "model, classifier, algorithm, arch, architecture, encoder, backbone, llm",
    "reader": _READERS,
    "doctor": _DOCTORS,
    "fold": "fold, kfold, k fold, cv fold",
    "run": "run, seed, random seed, random state, repeat, repetition, rep, trial",
    "step": "epoch, step, iteration",
    "cohort": "cohort, split, set, subset, dataset, partition, data split, data set, cv split, valid, val, "
    "validation, eval, test set, validation set, is valid, is val, is validation",
}
_ENDINGS = re.compile(r"(?:(?<= )|(?<=patient))(id|uid|no|nr|nbr|num|number|barcode|name|path|index|idx)$")
# One word of a name, as pred is of pred_vit.
_WORDS = {
    "truth": "truth, groundtruth, true, gt, gold, reference, ref, actual, expected, solution",
    "call": "pred, preds, predict, predicted, prediction, predictions, hat, yhat, call, ai, model, llm, top, "
    "differential, ddx, submission",
    "scores": "p, prob, probs, proba, probability, probabilities, score, scores, logit, logits, softmax, "
    "confidence, conf, pred, preds, predictions, output",
    "ranks": "topk, indices, idx, ranks, ranking, classes, labels, ids",
    "codes": "code, codes, codebook, key, legend, dictionary, lookup",
    "logits": "logit, logits, logprob, logprobs",
    "split": "split, set, subset, cohort, dataset, partition, phase, train, test",
    "person": f"{_READERS}, {_DOCTORS}",
    "staff": "consultant, surgeon, registrar, endoscopist, nurse, operator, technician, author, signed, "
    "user, gp, oncologist, cytologist, haematologist, hematologist, ophthalmologist, "
    "cardiologist, email, surname",
    "remark": "comment, comments, note, notes, remark, remarks, description",
    # Of each read
    "aided": "aided, assisted, aid, assistance, ai, cad, with, model",
    "unaided": "unaided, unassisted, without, no, non, none, alone, manual, baseline, control",
    "confidence": "confidence, conf, confident, certainty, sure",
    "duration": "seconds, secs, sec, minutes, mins, duration, elapsed",
    "seconds": "seconds, secs, sec, s",
    "minutes": "minutes, mins, min",
    "milliseconds": "milliseconds, msec, ms",
}
_NAME_SETS = {role: frozenset(names.split(", ")) for role, names in _NAMES.items()}
_WORD_SETS = {role: frozenset(words.split(", ")) for role, words in _WORDS.items()}
_WORDS_IN_NAMES = frozenset(" ".join(_NAMES.values()).replace(",", "").split()) - {"n", "k", "is"}
_USUAL_WORDS = _WORDS_IN_NAMES | _WORD_SETS["truth"] | _WORD_SETS["call"] | _WORD_SETS["split"]
IDENTIFIERS = ("patient", "case", "row")  # the roles in _NAMES that identify something
_MAX_WORDS = 40  # of a name that is searched for a pattern
_WORD = re.compile(r"(?:\d+|[^\W\d_](?:(?!(?<=[a-z])[A-Z])[^\W\d_])*)(?:[+)]+|-$)?")
# Thai, Japanese, Chinese and Korean headers have no spaces, so a class may end at any character.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD_OR_CHARACTER = re.compile(
    f"[{_UNSPACED}]|" + _WORD.pattern.replace(r"[^\W\d_]", rf"[^\W\d_{_UNSPACED}]")
)


def _split_words_and_numbers(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", fold_text(spaced))


@lru_cache(maxsize=65536)
def split_words(name: str) -> tuple[str, ...]:
    """Return the words of a name in lower case, without its numbers.

    >>> split_words("isTrain_set2")
    ('is', 'train', 'set')
    """
    return tuple(word for word in _split_words_and_numbers(name) if not word.isdigit())


@lru_cache(maxsize=65536)
def _list_name_forms(name: str) -> frozenset[str]:
    """Return the name as spaced words and, if it has one of the _ENDINGS, also without that and with "id"."""
    spaced = " ".join(_split_words_and_numbers(name))
    stem = _ENDINGS.sub("", spaced).strip()
    return frozenset({spaced} if stem == spaced else {spaced, stem, f"{stem} id"})


def is_named(name: str, *roles: str) -> bool:
    """Return whether the whole name is a conventional one for any of these roles.

    >>> is_named("PatientID", "patient"), is_named("Slide no", "case"), is_named("patient_age", "patient")
    (True, True, False)
    """
    return any(not _NAME_SETS[role].isdisjoint(_list_name_forms(name)) for role in roles)


def has_word(name: str, *roles: str) -> bool:
    """Return whether one word of the name is a conventional one for any of these roles.

    >>> has_word("PredictedLabel", "call"), has_word("observer.1", "person"), has_word("sex", "truth")
    (True, True, False)
    """
    return any(not _WORD_SETS[role].isdisjoint(split_words(name)) for role in roles)


def has_usual_word(name: str) -> bool:
    """Return whether a name has any word of a conventional name, other than that of a score."""
    return not _USUAL_WORDS.isdisjoint(split_words(name))


def is_reader_name(name: str) -> bool:
    """Return whether a column is named as one reader's calls."""
    return has_word(name, "person") and not has_word(name, "truth")


def is_prediction_name(name: str) -> bool:
    """Return whether a column, or a rater, is named as a model's."""
    return has_word(name, "call") and not has_word(name, "person")


def is_named_for_people(name: str) -> bool:
    """Return whether a column is named as one of people's names, as pathologist and signed_by are."""
    words = split_words(name)
    if words in (("name",), ("who",), ("dr",)) or words[-1:] == ("by",):
        return True
    return any(has_word(word, "person", "staff") for word in words if word != "dr")  # DR is a retinopathy too


def strip_seed(name: str) -> str:
    """Return a model's name in lower case, without its seed, run or fold, and any numbers that follow it.

    >>> strip_seed("vit_seed2_20260101"), strip_seed("ViT"), strip_seed("resnet50 fold 1")
    ('vit', 'vit', 'resnet50')
    """
    rest = re.sub(r"(?<![a-z])(seed|run|repeat|rep|trial|fold)([\W_]*\d+)+", "", name.lower())
    return rest.strip(" _-./")


def derive_model_names(titles: list[str]) -> list[str]:
    """Return the part of each column's name that tells it from the others, as it was typed.

    >>> derive_model_names(["pred_GPT-4o", "pred_vit"]), derive_model_names(["m1_{}", "m2_{}"])
    (['GPT-4o', 'vit'], ['m1', 'm2'])
    """
    full_names = [title.replace("{}", "").strip("_-. ") or title for title in titles]
    differing = strip_common_ends([re.split(r"([\W_]+)", name) for name in full_names])
    short_names = ["".join(parts).strip("_-. ") for parts in differing]
    have_letters = all(re.search(r"[^\W\d]", name) for name in short_names)
    are_distinct = len(set(short_names)) == len(short_names)
    return short_names if have_letters and are_distinct else full_names


@lru_cache(maxsize=4096)
def list_patterns(name: str) -> tuple[tuple[str, str], ...]:
    """Return each way to read the name as a pattern around some of its words, with those words.

    The words may be a class or a case.

    >>> list_patterns("y_pred0")[-1]
    ('y_pred{}', '0')
    """
    words = list(_WORD_OR_CHARACTER.finditer(name))
    if len(words) > _MAX_WORDS:
        words = list(_WORD.finditer(name))
    if "{" in name or len(words) > _MAX_WORDS:
        return ()
    spans = [(first.start(), last.end()) for first, last in combinations_with_replacement(words, 2)]
    return tuple((name[:start] + "{}" + name[end:], name[start:end]) for start, end in spans)


# Cohorts: what a name says about their use for training, tuning or testing

_TUNING = {"tuning", "tune", "calibration"}
_DEVELOPMENT = {"development", "dev", "derivation", "discovery"}
_VALIDATION = {"validation", "valid", "val"}  # for tuning in machine learning, and for testing in medicine
_TRAINING = {"training", "train", "trainset", "trainval"}
_TEST_IN_OTHER_LANGUAGES = {"prueba", "teste", "тест", "测试", "测试集", "テスト"}  # most write "test"
_HELD_OUT = {"test", "testing", "testset", "holdout", "hold", "heldout", "held", *_TEST_IN_OTHER_LANGUAGES}
_TEST = {*_HELD_OUT, "external", "prospective"}
_FILLERS = {"set", "data", "out", "id", "ids", "patient", "patients", "case", "cases", "slide", "slides"}


def _has_any_word(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(split_words(name))


def _filter_by_words(cohorts: Sequence[str], words: set[str]) -> list[str]:
    return [name for name in cohorts if _has_any_word(name, words)]


def is_for_training(cohort: str) -> bool:
    """Return whether the name has a word for training, and none for a test."""
    return _has_any_word(cohort, _TRAINING) and not is_for_testing(cohort)


def is_for_testing(cohort: str) -> bool:
    """Return whether the name has a word for a test. Validation is none, since it may mean tuning."""
    return _has_any_word(cohort, _TEST)


def is_plain_test_name(cohort: str) -> bool:
    """Return whether the name says no more than that its cases are the test.

    >>> is_plain_test_name("Test set"), is_plain_test_name("held-out"), is_plain_test_name("external test")
    (True, True, False)
    """
    return is_for_testing(cohort) and set(split_words(cohort)) <= _HELD_OUT | _FILLERS


def is_plain_training_name(name: str) -> bool:
    """Return whether the name says no more than that its cases, or their identifiers, are for training."""
    return is_for_training(name) and set(split_words(name)) <= _TRAINING | _FILLERS


def list_tuning_cohorts(cohorts: Sequence[str]) -> list[str]:
    """Return the cohorts that are named for tuning or calibration."""
    return _filter_by_words(cohorts, _TUNING)


def list_test_cohorts(cohorts: Sequence[str]) -> list[str]:
    """Return the cohorts that are named for a test or for validation."""
    return _filter_by_words(cohorts, _TEST | _VALIDATION)


def list_development_cohorts(cohorts: Sequence[str]) -> list[str]:
    """Return the cohorts whose names say that the model was trained or tuned on them.

    A plain validation cohort counts only beside a test cohort, since medicine calls its tests validation.

    >>> list_development_cohorts(["train", "val", "test"])
    ['train', 'val']
    >>> list_development_cohorts(["development", "validation"])
    ['development']
    >>> list_development_cohorts(["internal validation", "external test"])
    []
    """
    used = _filter_by_words(cohorts, _TRAINING | _TUNING | _DEVELOPMENT)
    if _filter_by_words(cohorts, _HELD_OUT):
        used += [
            name for name in _filter_by_words(cohorts, _VALIDATION) if "internal" not in split_words(name)
        ]
    return [name for name in cohorts if name in used and not is_for_testing(name)]


def infer_tuning_cohort(cohorts: Sequence[str]) -> str | None:
    """Return the tuning cohort if the names allow only one, and otherwise None.

    >>> infer_tuning_cohort(["test", "train", "val"]), infer_tuning_cohort(["development", "validation"])
    ('val', 'development')
    >>> infer_tuning_cohort(["training", "validation"]), infer_tuning_cohort(["Ankara", "Izmir"])
    (None, None)
    """
    has_test = any(map(is_for_testing, cohorts))
    others = [name for name in cohorts if not _has_any_word(name, _TEST | _TRAINING)]
    if tuning := list_tuning_cohorts(others):
        candidates = tuning
    elif has_test and (len(others) == 1 or _filter_by_words(others, _VALIDATION)):
        candidates = others
    else:
        candidates = _filter_by_words(others, _DEVELOPMENT)
    return candidates[0] if len(candidates) == 1 else None


# Tools


class Tool(NamedTuple):
    """How a well-known tool lays out its predictions. What the general rules find is not repeated."""

    name: str
    columns: tuple[str, ...]  # by which its tables are known
    # Each option's columns, of which the first that has several values is taken.
    roles: Mapping[str, tuple[str, ...]] = {}
    extract: Mapping[str, str] = {}  # used where every cell fits
    files: tuple[str, ...] = ()  # regular expressions; in each folder, the first that fits any name is used
    same_cases: str | None = None  # and that of the files that hold those cases at another level
    # Any column that varies and has no role, other than these, is a setting that tells models apart.
    no_settings: tuple[str, ...] | None = None


TOOLS = (
    Tool(
        "CLAM or TOAD",
        ("slide_id", "Y", "Y_hat"),
        {"truth": ("Y",), "predicted": ("Y_hat",)},
        files=(r"fold_\d+\.csv",),
    ),
    Tool(
        "STAMP",
        ("PATIENT", "pred", "loss"),
        files=(
            r"patient-preds-\d+\.csv",
            r"patient-preds\.csv",
            r"patient-preds_95_confidence_interval\.csv",
        ),
    ),
    Tool(
        "Slideflow",
        ("slide", "y_true", "y_pred0"),
        files=tuple(rf"{level}predictions(_eval|_val_epoch\d+)?\..*" for level in ("slide_", "patient_", "")),
        same_cases=r"(patient|tile)_predictions.*",
    ),
    Tool(
        "caret",
        ("pred", "obs", "rowIndex"),
        {"case": ("rowIndex",), "fold": ("fold", "Resample"), "run": ("repeat",)},
        {"Resample": "{fold}.{repeat}"},
        no_settings=("weights", "Resample"),
    ),
    Tool(
        "tidymodels",
        (".row", ".config"),
        {
            "case": (".row",),
            "fold": ("id2", "fold", "id"),
            "run": ("id",),
            "rater": ("wflow_id", ".iter", ".config"),
        },
    ),
)

# The resample in which a tool scores the model on its own training data: caret's, and tidymodels'.
APPARENT_RESAMPLES = {"Resample": "AllData", "id": "Apparent"}

# Identifiers that hold their patient: the column that is made from them, and the part that goes into it.
BARCODES = {
    "tcga_patient": re.compile(r"TCGA[-._][0-9A-Z]{2}[-._][0-9A-Z]{4}", re.IGNORECASE),
    "patient_in_name": re.compile(r"(?<![a-z])patient[-_]?\d+", re.IGNORECASE),  # as in CAMELYON17
}
