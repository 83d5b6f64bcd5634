import pytest

from clineval.errors import InputError
from clineval.inputs.loading import load


@pytest.fixture
def write(tmp_path):
    def write(content, name="cases.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def refusal():
    """The message with which `load` turns the input down."""

    def refusal(table=None, **options):
        with pytest.raises(InputError) as caught:
            load(table, **options)
        return str(caught.value)

    return refusal


@pytest.fixture
def content():
    """Everything in a study's cases, as plain values that can be compared."""

    def content(study):
        cases = study.cases
        people = cases.patient.tolist()
        return {
            "classes": cases.classes,
            "truth": cases.truth.tolist(),
            "patients": [people.index(person) for person in people],
            "raters": [
                (
                    each.name,
                    each.calls.tolist(),
                    each.probabilities and repr(each.probabilities.values.tolist()),
                )
                for each in cases.raters
            ],
            "factors": [(each.levels, each.codes.tolist()) for each in cases.factors.values()],
        }

    return content


@pytest.fixture
def notes():
    return lambda study: "\n".join(note.text for note in study.notes)
