"""Lists of single cases: wrong calls, disagreements with the readers, and answers under locked choices.

These tables hold identifiers, so they are private. They go into private/ and onto the page, and never into
the report.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd

from clineval.core.cases import NO_CALL, Cases, Factor, Flags, Ints, Rater
from clineval.engine.cohorts import split_by_level
from clineval.engine.raters import add_majority_vote, get_runs
from clineval.inputs.study import Study
from clineval.measures.teamwork import is_shared_error
from clineval.questions.choices import analysis_applying as applying
from clineval.questions.choices.analysis_applying import (
    apply_class_thresholds,
    flag_differentials,
    prepare_model,
)
from clineval.questions.readers.analysis_case_level import build_strict_majority
from clineval.results.finished import FinishedResults
from clineval.results.keys import RaterKey
from clineval.results.lock import Lock


class CaseField(Enum):
    """What a column in a list of cases holds."""

    UNIT = auto()
    CASE = auto()
    PATIENT = auto()
    ROW = auto()
    VIEWER = auto()
    RATER = auto()
    RUN = auto()
    FOLD = auto()
    REFERENCE = auto()
    CALL = auto()
    CALL_PROBABILITY = auto()
    REFERENCE_PROBABILITY = auto()
    CALL_SCORE = auto()
    REFERENCE_SCORE = auto()
    READER_CONFIDENCE = auto()
    OTHER_CALL = auto()
    FACTOR = auto()


_TITLES = {
    CaseField.UNIT: "{name}",
    CaseField.CASE: "Case",
    CaseField.PATIENT: "Patient",
    CaseField.ROW: "Row",
    CaseField.VIEWER: "Viewer",
    CaseField.RATER: "Rater",
    CaseField.RUN: "{name}",
    CaseField.FOLD: "Fold",
    CaseField.REFERENCE: "Reference",
    CaseField.CALL: "Call",
    CaseField.CALL_PROBABILITY: "Probability of the call",
    CaseField.REFERENCE_PROBABILITY: "Probability of the reference",
    CaseField.CALL_SCORE: "Score of the call",
    CaseField.REFERENCE_SCORE: "Score of the reference",
    CaseField.READER_CONFIDENCE: "Confidence",
    CaseField.OTHER_CALL: "Call of {name}",
    CaseField.FACTOR: "{name}",
}
_CONFIDENCE_FIELDS = (CaseField.CALL_PROBABILITY, CaseField.CALL_SCORE, CaseField.READER_CONFIDENCE)
_READERS_AGREEING = "Readers with that call"


@dataclass(frozen=True)
class CaseColumn:
    """The key of a column in a list of cases. Code finds a column by this key, and never by its title."""

    field: CaseField
    name: str = ""  # of the rater or the input column, for a field that can occur several times

    @property
    def title(self) -> str:
        """The heading that a spreadsheet gives the column."""
        return _TITLES[self.field].format(name=self.name)


_Columns = dict[CaseColumn, object]


def apply_titles(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a list of cases with titles in place of its `CaseColumn` keys."""
    return frame.rename(columns=lambda column: column.title)


def list_wrong_calls(study: Study, models: Iterable[str]) -> pd.DataFrame:
    """Return the wrong calls of these models, run by run, and then those of the readers.

    Within each run or reader, the most confident calls come first.
    """
    cases = study.cases
    by_name = {rater.name: rater for rater in cases.raters}
    raters = [by_name[name] for name in models] + [rater for rater in cases.raters if rater.role != "model"]
    frames = []
    for rater in raters:
        for run in get_runs(rater):
            rows = np.flatnonzero((cases.truth >= 0) & (run.calls >= 0) & (run.calls != cases.truth))
            frame = _build_frame(_get_call_columns(study, rows, run), cases, rows)
            frames.append(apply_titles(_sort_by_confidence(frame)))
    return pd.concat(frames, ignore_index=True)


def list_cases_in_cell(study: Study, place: RaterKey, truth: str | None, call: str | None) -> pd.DataFrame:
    """Return the cases in one cell of a confusion matrix, with everyone's calls, under `CaseColumn` keys.

    An empty `call` means no answer. If `call` is None, the list has every case with `truth` as its reference
    or its call. If both are None, it has all errors. Wrong calls come first, the most confident at the top.
    A model with runs has a row for each run.
    """
    cases = study.cases
    rater = add_majority_vote(cases).get_rater(place.rater)
    in_group = cases.truth >= 0
    for level in filter(None, place.group):
        in_group &= split_by_level(cases, level.column)[level]
    frames, is_correct = [], []
    for run in get_runs(rater):
        rows = np.flatnonzero(in_group & run.given & _is_in_cell(cases, run, truth, call))
        columns = _get_call_columns(study, rows, run) | _get_other_calls(study, rows, rater)
        frames.append(_build_frame(columns, cases, rows))
        is_correct.append(run.calls[rows] == cases.truth[rows])
    frame = _sort_by_confidence(pd.concat(frames, ignore_index=True))
    wrong_first = np.argsort(np.concatenate(is_correct)[frame.index], kind="stable")
    return frame.iloc[wrong_first].reset_index(drop=True)


def _is_in_cell(cases: Cases, run: Rater, truth: str | None, call: str | None) -> Flags:
    if truth is None:
        return run.calls != cases.truth if call is None else np.zeros(len(cases), dtype=bool)
    truth_code = cases.classes.index(truth)
    if call is None:
        return (cases.truth == truth_code) | (run.calls == truth_code)
    call_code = cases.classes.index(call) if call else NO_CALL
    return (cases.truth == truth_code) & (run.calls == call_code)


def _get_identifying_columns(study: Study, rows: Ints, rater: Rater) -> _Columns:
    """Return the columns that say which case each row is, and whose result."""
    identities = study.identities
    origins = study.cases.origin[rows]
    identifiers: dict[CaseColumn, tuple[str, ...] | None] = {
        CaseColumn(CaseField.UNIT, name): values for name, values in identities.unit.items()
    }
    identifiers[CaseColumn(CaseField.CASE)] = identities.cases
    identifiers[CaseColumn(CaseField.PATIENT)] = identities.patients

    columns: _Columns = {}
    for column, values in identifiers.items():
        if values:
            columns[column] = ["; ".join(texts) for texts in identities.collect_row_values(values, origins)]
    if identities.rows:
        columns[CaseColumn(CaseField.ROW)] = [identities.rows[origin] for origin in origins]
    if identities.links:
        links_by_case = identities.collect_row_values(identities.links, origins)
        columns[CaseColumn(CaseField.VIEWER)] = ["\n".join(links) for links in links_by_case]
    columns[CaseColumn(CaseField.RATER)] = _get_private_name(study, rater)
    if rater.run is not None:
        columns[CaseColumn(CaseField.RUN, rater.run.column.capitalize())] = rater.run.value
    return columns


def _get_call_columns(study: Study, rows: Ints, rater: Rater) -> _Columns:
    """Return the identifying columns, the reference, and the rater's call with its confidence."""
    cases = study.cases
    truth, calls = cases.truth[rows], rater.calls[rows]
    columns = _get_identifying_columns(study, rows, rater)
    if rater.folds is not None:
        columns[CaseColumn(CaseField.FOLD)] = _decode_levels(rater.folds)[rows]
    columns[CaseColumn(CaseField.REFERENCE)] = _decode_calls(cases, truth)
    columns[CaseColumn(CaseField.CALL)] = _decode_calls(cases, calls)
    if rater.probabilities is not None:
        if rater.probabilities.are_scores:
            call_field, reference_field = CaseField.CALL_SCORE, CaseField.REFERENCE_SCORE
        else:
            call_field, reference_field = CaseField.CALL_PROBABILITY, CaseField.REFERENCE_PROBABILITY
        values = rater.probabilities.values
        columns[CaseColumn(call_field)] = np.where(calls >= 0, values[rows, calls], np.nan)
        columns[CaseColumn(reference_field)] = values[rows, truth]
    elif rater.confidence is not None:
        confidence = np.where(calls >= 0, rater.confidence.values[rows], np.nan)
        columns[CaseColumn(CaseField.CALL_PROBABILITY)] = confidence
    elif rater.sureness is not None:
        columns[CaseColumn(CaseField.READER_CONFIDENCE)] = rater.sureness[rows]
    return columns


def _get_other_calls(study: Study, rows: Ints, rater: Rater) -> _Columns:
    """Return a column with the calls of each rater but this one."""
    columns: _Columns = {}
    for other in study.cases.raters:
        if other.makes_calls and other.name != rater.name:
            column = CaseColumn(CaseField.OTHER_CALL, _get_private_name(study, other))
            columns[column] = _decode_calls(study.cases, other.calls[rows])
    return columns


def _get_private_name(study: Study, rater: Rater) -> str:
    """Return the name that the input gives the rater, where the report says "Reader 1"."""
    return study.identities.readers.get(rater.name, rater.name)


def _decode_calls(cases: Cases, calls: Ints) -> np.ndarray:
    # NOT_GIVEN is -2 and NO_CALL is -1, so they index the last two labels.
    labels = np.array([*cases.classes, "", "(no answer)"], dtype=object)
    return labels[calls]


def _decode_levels(factor: Factor) -> np.ndarray:
    return np.array(factor.levels, dtype=object)[factor.codes]


def _build_frame(columns: _Columns, cases: Cases, rows: Ints) -> pd.DataFrame:
    """Return the columns, and then the cases' factors, as a frame in which no two columns share a title."""
    by_title = {column.title: (column, values) for column, values in columns.items()}
    for name, factor in cases.factors.items():
        factor_values = _decode_levels(factor) if factor.numbers is None else factor.numbers
        by_title.setdefault(name, (CaseColumn(CaseField.FACTOR, name), factor_values[rows]))
    return pd.DataFrame(dict(by_title.values()))


def _key_by_title(columns: _Columns) -> dict[str, object]:
    return {column.title: values for column, values in columns.items()}


def _sort_by_confidence(frame: pd.DataFrame) -> pd.DataFrame:
    for field in _CONFIDENCE_FIELDS:
        if CaseColumn(field) in frame:
            return frame.sort_values(CaseColumn(field), ascending=False, kind="stable")
    return frame


def list_differing_cases(study: Study, results: FinishedResults) -> dict[str, pd.DataFrame]:
    """Return, by sheet name, the errors that the model shares with most readers, and those it makes alone.

    Each cohort is judged with its own leading model. The cases on which most readers agree come first.
    """
    cases = study.cases
    if not cases.readers_with_calls:
        return {}
    majority = build_strict_majority(cases)
    shared_errors, lone_errors = [], []
    for cohort in results.cohorts:
        if not cohort.readers or cohort.lead not in cohort.models_with_calls:
            continue
        model = cases.get_rater(cohort.lead)
        in_cohort = cases.truth >= 0
        factor = cases.factors.get(study.cohort or "")
        if factor is not None:
            in_cohort &= factor.codes == factor.levels.index(cohort.name)
        is_shared = is_shared_error(cases.truth, model.calls, majority.calls)
        is_lone = (model.calls >= 0) & (model.calls != cases.truth) & (majority.calls == cases.truth)
        shared_errors.append(_compare_with_readers(study, model, majority, in_cohort & is_shared))
        lone_errors.append(_compare_with_readers(study, model, majority, in_cohort & is_lone))

    sheets = {}
    for name, frames in {"Reference in doubt": shared_errors, "Model alone wrong": lone_errors}.items():
        if frames:
            frame = pd.concat(frames, ignore_index=True)
            sheets[name] = frame.sort_values(_READERS_AGREEING, ascending=False, kind="stable")
    return sheets


def _compare_with_readers(study: Study, model: Rater, majority: Rater, mask: Flags) -> pd.DataFrame:
    """Return the masked cases, with the model's call beside the readers' majority and their own calls."""
    cases = study.cases
    rows = np.flatnonzero(mask)
    columns = _get_identifying_columns(study, rows, model)
    model_name = columns.pop(CaseColumn(CaseField.RATER))
    table = _key_by_title(columns)
    table["Model"] = f"{model_name} (ensemble)" if model.runs else model_name
    if study.cohort:
        table["Cohort"] = _decode_levels(cases.factors[study.cohort])[rows]
    table["Reference"] = _decode_calls(cases, cases.truth[rows])
    table["Model's call"] = _decode_calls(cases, model.calls[rows])
    if not np.isnan(model.top_scores).all():
        table["Its highest score"] = model.top_scores[rows]

    readers = cases.readers_with_calls
    majority_calls = majority.calls[rows]
    table["Most readers' call"] = _decode_calls(cases, majority_calls)
    table[_READERS_AGREEING] = np.sum([reader.calls[rows] == majority_calls for reader in readers], axis=0)
    table["Readers of the case"] = np.sum([reader.given[rows] for reader in readers], axis=0)
    return pd.DataFrame(table | _key_by_title(_get_other_calls(study, rows, model)))


def list_locked_answers(study: Study, lock: Lock) -> pd.DataFrame:
    """Return the leading model's answer for each case under the locked choices, run by run.

    Cases without a reference diagnosis are listed too.
    """
    model = study.cases.get_rater(lock.model)
    with np.errstate(all="ignore"):
        runs = get_runs(prepare_model(model, lock, study.cases.classes))
        return pd.concat([_list_answers_of_run(run, study, lock) for run in runs], ignore_index=True)


def _list_answers_of_run(run: Rater, study: Study, lock: Lock) -> pd.DataFrame:
    cases = study.cases
    choices = lock.lead_choices
    table = _key_by_title(_get_identifying_columns(study, np.arange(len(cases)), run))
    if study.cohort:
        table["Cohort"] = _decode_levels(cases.factors[study.cohort])
    # A missing reference has the code -1 or -2, which picks one of the two blanks.
    table["Reference"] = np.array([*cases.classes, "", ""], dtype=object)[cases.truth]

    answers = applying.compute_answers(run, choices, lock.families, cases.classes)
    table["Answer"] = answers.names
    table["Answered with"] = np.select(
        [answers.level < 0, answers.level == 0], ["nothing", "class"], default="family"
    )
    table["Answer is right"] = _mark_coverage(cases, answers.covers)
    confidence_title = "Highest score" if choices.output == "scores" else "Confidence"
    table[confidence_title] = answers.probability

    if choices.differential and choices.differential.value is not None:
        differential = flag_differentials(run, choices, cases.classes)
        assert differential.flagged is not None
        table["Differential"] = _join_flagged_classes(differential, cases.classes)
        flagged = differential.flagged & differential.given[:, None]
        table["Holds the reference"] = _mark_coverage(cases, flagged)
    if choices.class_thresholds:
        thresholded = apply_class_thresholds(run, choices, cases.classes)
        table["At their thresholds"] = _join_flagged_classes(thresholded, cases.classes)
    return pd.DataFrame(table)[run.given]


def _mark_coverage(cases: Cases, flagged: Flags) -> np.ndarray:
    """Return "yes" where a case's flagged classes include its reference, "no" where not, or else a blank."""
    can_be_judged = (cases.truth >= 0) & flagged.any(axis=1)
    is_covered = flagged[np.arange(len(cases)), np.maximum(cases.truth, 0)]
    return np.where(can_be_judged, np.where(is_covered, "yes", "no"), "")


def _join_flagged_classes(run: Rater, classes: tuple[str, ...]) -> list[str]:
    """Return each case's flagged classes as one text, the most probable first."""
    assert run.flagged is not None and run.probabilities is not None
    orders = np.argsort(-run.probabilities.ranking_scores, axis=1, kind="stable")
    return [
        "; ".join(classes[code] for code in order[flagged[order]]) if is_given else ""
        for order, flagged, is_given in zip(orders, run.flagged, run.given, strict=True)
    ]
