"""Fixtures that write input files, and describe how they were read."""

import pytest

from tests.inputs.samples import catch_error, join_notes


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    """Run the test in its temporary folder."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    """Give a function that writes text or bytes into the temporary folder, and returns the path."""

    def write(content, name="cases.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def save(write):
    """Give a function that writes a DataFrame as CSV into the temporary folder, and returns the path."""
    return lambda table, name="cases.csv": write(table.to_csv(index=False), name)


@pytest.fixture
def refusal():
    """Give a function that returns the message with which `load` turns the input down."""
    return lambda table=None, **options: str(catch_error(table, **options))


@pytest.fixture
def notes():
    """Give a function that returns a study's notes as one text."""
    return join_notes


@pytest.fixture
def content():
    """Give a function that returns everything in a study's cases, as plain values that can be compared."""

    def content(study):
        cases = study.cases
        patients = cases.patient.tolist()
        return {
            "classes": cases.classes,
            "truth": cases.truth.tolist(),
            "patients": [patients.index(patient) for patient in patients],
            "raters": [
                (
                    rater.name,
                    rater.calls.tolist(),
                    repr(rater.probabilities.values.tolist()) if rater.probabilities else None,
                )
                for rater in cases.raters
            ],
            "factors": [(factor.levels, factor.codes.tolist()) for factor in cases.factors.values()],
        }

    return content
