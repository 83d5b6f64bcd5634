"""What a cohort's name says about its use: training, tuning or testing."""

from collections.abc import Sequence

from clineval.inputs.names import words_of

_TUNING = {"tuning", "tune", "calibration"}
_DEVELOPMENT = {"development", "dev", "derivation", "discovery"}
_VALIDATION = {"validation", "valid", "val"}  # for tuning in machine learning, and for testing in medicine
_TRAINING = {"training", "train", "trainset", "trainval"}
_TEST_IN_OTHER_LANGUAGES = {"prueba", "teste", "тест", "测试", "测试集", "テスト"}  # most write "test"
_HELD_OUT = {"test", "testing", "testset", "holdout", "hold", "heldout", "held", *_TEST_IN_OTHER_LANGUAGES}
_TEST = {*_HELD_OUT, "external", "prospective"}
_FILLERS = {"set", "data", "out", "id", "ids", "patient", "patients", "case", "cases", "slide", "slides"}


def _named(cohorts: Sequence[str], words: set[str]) -> list[str]:
    return [name for name in cohorts if words & set(words_of(name))]


def is_for_training(cohort: str) -> bool:
    return bool(_named([cohort], _TRAINING)) and not _named([cohort], _TEST)


def beyond_doubt(cohorts: Sequence[str]) -> str | None:
    """The tuning cohort, if the names allow only one.

    >>> beyond_doubt(["test", "train", "val"]), beyond_doubt(["development", "validation"])
    ('val', 'development')
    >>> beyond_doubt(["training", "validation"]), beyond_doubt(["Ankara", "Izmir"])
    (None, None)
    """
    tests = _named(cohorts, _TEST)
    rest = [name for name in cohorts if name not in (*tests, *_named(cohorts, _TRAINING))]
    if tuning := _named(rest, _TUNING):
        candidates = tuning
    elif tests and (len(rest) == 1 or _named(rest, _VALIDATION)):
        candidates = rest
    else:
        candidates = _named(rest, _DEVELOPMENT)
    return candidates[0] if len(candidates) == 1 else None


def named_for_tuning(cohorts: Sequence[str]) -> list[str]:
    return _named(cohorts, _TUNING)


def named_for_testing(cohorts: Sequence[str]) -> list[str]:
    return _named(cohorts, _TEST | _VALIDATION)


def is_for_testing(cohort: str) -> bool:
    return bool(_named([cohort], _TEST))


def is_the_test(cohort: str) -> bool:
    """Whether the name says no more than that its cases are the test.

    >>> is_the_test("Test set"), is_the_test("held-out"), is_the_test("external test")
    (True, True, False)
    """
    return is_for_testing(cohort) and set(words_of(cohort)) <= _HELD_OUT | _FILLERS


def is_the_training_set(name: str) -> bool:
    """Whether the name says no more than that its cases, or their identifiers, are those of training."""
    return is_for_training(name) and set(words_of(name)) <= _TRAINING | _FILLERS


def used_in_development(cohorts: Sequence[str]) -> list[str]:
    """Return the cohorts whose names say that the model was trained or tuned on them.

    A plain validation cohort counts only beside a test cohort, since medicine calls its tests validation.

    >>> used_in_development(["train", "val", "test"]), used_in_development(["development", "validation"])
    (['train', 'val'], ['development'])
    >>> used_in_development(["internal validation", "external test"])
    []
    """
    used = _named(cohorts, _TRAINING | _TUNING | _DEVELOPMENT)
    if _named(cohorts, _HELD_OUT):
        used += [name for name in _named(cohorts, _VALIDATION) if not _named([name], {"internal"})]
    return [name for name in cohorts if name in used and not _named([name], _TEST)]
