"""The conventional names of columns. A column with any other name is judged by its cells, or asked about."""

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
_NAME_SETS, _WORD_SETS = (
    {role: frozenset(names.split(", ")) for role, names in table.items()} for table in (_NAMES, _WORDS)
)
_USUAL_WORDS = frozenset(" ".join(_NAMES.values()).replace(",", "").split()).union(
    *(_WORD_SETS[role] for role in ("truth", "call", "split"))
) - {"n", "k", "is"}
IDENTIFIERS = ("patient", "case", "row")
_MOST_WORDS = 40
_WORD = re.compile(r"(?:\d+|[^\W\d_](?:(?!(?<=[a-z])[A-Z])[^\W\d_])*)(?:[+)]+|-$)?")
# Thai, Japanese, Chinese and Korean headers have no spaces, so a class may end at any character.
_UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD_OR_CHARACTER = re.compile(
    f"[{_UNSPACED}]|" + _WORD.pattern.replace(r"[^\W\d_]", rf"[^\W\d_{_UNSPACED}]")
)


def _split(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


@lru_cache(maxsize=65536)
def words_of(name: str) -> tuple[str, ...]:
    """Return the words of a name in lower case, without its numbers.

    >>> words_of("isTrain_set2")
    ('is', 'train', 'set')
    """
    return tuple(word for word in _split(name) if not word.isdigit())


@lru_cache(maxsize=65536)
def _whole_names(name: str) -> frozenset[str]:
    plain = " ".join(_split(name))
    stem = _ENDINGS.sub("", plain).strip()
    return frozenset({plain} if stem == plain else {plain, stem, f"{stem} id"})


def is_named(name: str, *roles: str) -> bool:
    """Return whether the whole name is a conventional one for any of these roles.

    >>> is_named("PatientID", "patient"), is_named("Slide no", "case"), is_named("patient_age", "patient")
    (True, True, False)
    """
    return any(not _NAME_SETS[role].isdisjoint(_whole_names(name)) for role in roles)


def has_word(name: str, *roles: str) -> bool:
    """Return whether one word of the name is a conventional one for any of these roles.

    >>> has_word("PredictedLabel", "call"), has_word("observer.1", "person"), has_word("sex", "truth")
    (True, True, False)
    """
    return any(not _WORD_SETS[role].isdisjoint(words_of(name)) for role in roles)


def has_usual_word(name: str) -> bool:
    """Return whether a name has any word of a conventional name, other than that of a score."""
    return not _USUAL_WORDS.isdisjoint(words_of(name))


def is_reader(name: str) -> bool:
    """Return whether a column is named as one reader's calls."""
    return has_word(name, "person") and not has_word(name, "truth")


def is_call(name: str) -> bool:
    """Return whether a column, or a rater, is named as a model's."""
    return has_word(name, "call") and not has_word(name, "person")


def holds_people(name: str) -> bool:
    """Return whether a column is named as one of people's names, as pathologist and signed_by are."""
    words = words_of(name)
    if words in (("name",), ("who",), ("dr",)) or words[-1:] == ("by",):
        return True
    return any(has_word(word, "person", "staff") for word in words if word != "dr")  # DR is a retinopathy too


def without_seed(name: str) -> str:
    """Return a model's name in lower case, without its seed, run or fold, and any numbers that follow it.

    >>> without_seed("vit_seed2_20260101"), without_seed("ViT"), without_seed("resnet50 fold 1")
    ('vit', 'vit', 'resnet50')
    """
    rest = re.sub(r"(?<![a-z])(seed|run|repeat|rep|trial|fold)([\W_]*\d+)+", "", name.lower())
    return rest.strip(" _-./")


def model_names(titles: list[str]) -> list[str]:
    """Return the part of each column's name that tells it from the others, as it was typed.

    >>> model_names(["pred_GPT-4o", "pred_vit"]), model_names(["m1_{}", "m2_{}"])
    (['GPT-4o', 'vit'], ['m1', 'm2'])
    """
    whole = [title.replace("{}", "").strip("_-. ") or title for title in titles]
    parts = differing_parts([re.split(r"([\W_]+)", title) for title in whole])
    names = ["".join(each).strip("_-. ") for each in parts]
    are_telling = all(re.search(r"[^\W\d]", name) for name in names) and len(set(names)) == len(names)
    return names if are_telling else whole


@lru_cache(maxsize=4096)
def splits(name: str) -> tuple[tuple[str, str], ...]:
    """Each way to read the name as a pattern around some of its words, which may be a class or a case.

    >>> splits("y_pred0")[-1]
    ('y_pred{}', '0')
    """
    words = list(_WORD_OR_CHARACTER.finditer(name))
    if len(words) > _MOST_WORDS:
        words = list(_WORD.finditer(name))
    if "{" in name or len(words) > _MOST_WORDS:
        return ()
    return tuple(
        (f"{name[: first.start()]}{{}}{name[last.end() :]}", name[first.start() : last.end()])
        for place, first in enumerate(words)
        for last in words[place:]
    )
