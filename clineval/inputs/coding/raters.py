"""Build each rater's calls, differential and probabilities, and the ensemble of a model's runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from clineval.core.cases import (
    NO_CALL,
    NOT_GIVEN,
    Confidence,
    Factor,
    Flags,
    Floats,
    Ints,
    Probabilities,
    Rater,
    find_most_probable,
)
from clineval.core.errors import InputError
from clineval.core.labels import format_count
from clineval.inputs.coding.grouping import RowGroups, build_sorted_factor
from clineval.inputs.coding.label_resolver import LISTED_IN_ABSTAIN, LabelResolver, NoCallReason
from clineval.inputs.coding.scores import (
    RaterScores,
    assign_classes,
    build_probabilities,
    complete_single_score,
)
from clineval.inputs.layout.columns import RaterColumns
from clineval.inputs.limits import MAX_LEVELS
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import Labels
from clineval.inputs.tables.column import Column
from clineval.results.doubts import Doubt, Informs

STATED_CALL_STANDS = "The stated call is not the most probable class, and stands"

_TIE_IN_PATIENT = NoCallReason(
    "A tie among a patient's calls is no call",
    "ties among a patient's calls",
    "A tie among a patient's diagnoses counted as no answer",
)
_TIE_IN_UNIT = NoCallReason(
    "A tie among a unit's calls is no call",
    "ties among a unit's calls",
    "A tie among the diagnoses that were combined counted as no answer",
)
_BLANK_SCORES = NoCallReason(
    "No probabilities, so no call, and left out of the measures that need them",
    "blank probabilities",
    "Missing probabilities counted as no answer, and have no part in the measures that need them",
)

_MAX_BLANK_SHARE = 0.05  # of a model's rows, where they are combined
_CONFIDENCE_TOLERANCE = 1e-12  # 1 - 0.07 falls a hair short of 0.93
_BLOCK_SIZE = 500_000  # scores
# Stated calls seem corrected if so many overrule the probabilities, and this share of them is right.
_MIN_OVERRULED = 10
_SUSPICIOUS_ACCURACY = 0.95


@dataclass(frozen=True, eq=False)
class RaterAnswers:
    """What one rater gave for each row, with the meaning of each label resolved."""

    columns: RaterColumns
    choices: list[Labels]  # empty, where the calls are to come from the scores
    scores: RaterScores | None
    no_calls: Mapping[NoCallReason, Flags]  # the rows in which no call was stated
    confidence: Floats | None = None


@dataclass(frozen=True, eq=False)
class RaterBuilder:
    """The classes and cases of a study, from which `build` makes a `Rater` of each rater's answers.

    Answers have an entry for each row, and a `Rater` has one for each case. They differ where `groups`
    combines rows. A stated call is one that the input gives, and not one derived from scores.
    """

    classes: tuple[str, ...]
    truth: Ints  # of the cases
    resolver: LabelResolver
    groups: RowGroups | None
    min_confidence: float | None
    log: Log

    @property
    def _unit_noun(self) -> str:
        return "patient" if self.groups is None or self.groups.noun == "patient" else "unit"

    def build(self, answers: RaterAnswers) -> Rater:
        """Return the rater's calls, probabilities and differential, and note what was missing or derived."""
        rater = answers.columns
        choices = [self.resolver.encode(labels, self.classes) for labels in answers.choices]
        stated = np.where(rater.given, choices[0], NOT_GIVEN) if choices else None
        scores, row_reasons = answers.scores, answers.no_calls
        if scores is not None:
            scores = assign_classes(scores, self.classes, self.resolver)
            if len(scores.classes) == 1:
                scores = complete_single_score(scores, rater, self.truth, stated, self.classes, self.log)
            self._note_unpaired_scores(scores, stated, rater)
            if stated is None:
                row_reasons = {_BLANK_SCORES: rater.given & scores.is_blank}
            else:
                self._note_overruled_scores(scores, stated, rater)
            scores = self._combine_scores(scores)

        calls, case_reasons = self._decide_calls(stated, scores, rater)
        confidence = self._combine_confidence(answers, stated, calls)
        if rater.role == "model":
            calls, unsure = self._apply_min_confidence(calls, scores, confidence)
            case_reasons |= unsure
        makes_calls = stated is not None or scores is None or not scores.is_one_score
        if makes_calls:
            self._note_no_calls(self._explain_no_calls(calls, case_reasons, row_reasons, rater), rater)
        ranked = self._combine_differentials(calls, choices, rater) if len(choices) > 1 else None
        probabilities = None if scores is None else build_probabilities(scores, rater, self.classes, self.log)
        folds = None if rater.fold is None else self._code_folds(rater.fold)
        return Rater(
            rater.name,
            rater.role,
            calls,
            probabilities,
            ranked,
            rater.unaided,
            confidence,
            makes_calls,
            run=rater.run,
            fold_of=rater.fold_of,
            folds=folds,
        )

    def _note_unpaired_scores(self, scores: RaterScores, stated: Ints | None, rater: RaterColumns) -> None:
        """Count the rows that have scores without a read, and those that have a read without scores."""
        was_given = rater.given if stated is None else stated != NOT_GIVEN
        note = "Scores that $a_reader gave without a diagnosis were not used"
        self.log.tally(Informs.WARNING, note, rater.title, ~was_given & ~scores.is_blank, in_print=note)
        if stated is not None:
            self.log.tally(
                Informs.WARNING,
                "No probabilities, so left out of the measures that need them",
                rater.title,
                was_given & scores.is_blank,
                in_print="Predictions without probabilities have no part in the measures that need them",
            )

    def _note_overruled_scores(self, scores: RaterScores, stated: Ints, rater: RaterColumns) -> None:
        """Count the rows whose stated call is not the most probable class."""
        is_top = scores.values == scores.values.max(axis=1, keepdims=True)
        agrees = (is_top & (scores.classes == stated[:, None])).any(axis=1)
        overrules = (stated >= 0) & ~scores.is_blank & ~agrees & scores.has_top_class
        if self.groups is None:
            note, outcome = STATED_CALL_STANDS, "was kept"
        else:
            note = (
                f"The stated call is not the most probable class, and gives way to the {self._unit_noun}'s "
                "mean probabilities"
            )
            outcome = "gave way to the mean probabilities"
        in_print = f"The model's reported prediction was not its most probable class, and {outcome}"
        self.log.tally(Informs.WARNING, note, rater.title, overrules, in_print=in_print)
        if self.groups is not None or overrules.sum() < _MIN_OVERRULED:
            return
        # No decision rule is right nearly every time that it overrules the probabilities.
        is_right = (stated == self.truth)[overrules]
        if is_right.mean() >= _SUSPICIOUS_ACCURACY:
            self.log.note(
                Doubt.CORRECTED_PREDICTIONS,
                f"In {format_count(int(is_right.sum()), '$case')}, the stated prediction "
                "is the reference diagnosis and not the most probable class. It may have been corrected.",
            )

    def _combine_mask(self, mask: Flags) -> Flags:
        """Return a mask of the cases that have a masked row."""
        return mask if self.groups is None else self.groups.any(mask)

    def _combine_scores(self, scores: RaterScores) -> RaterScores:
        """Return each case's scores: the mean of its rows'."""
        if self.groups is None:
            return scores
        means = [self.groups.mean(column) for column in scores.values.T]
        log_odds = None if scores.log_odds is None else self.groups.mean_log_odds(scores.log_odds)
        return scores._replace(values=np.column_stack(means), log_odds=log_odds)

    def _decide_calls(
        self, stated: Ints | None, scores: RaterScores | None, rater: RaterColumns
    ) -> tuple[Ints, dict[NoCallReason, Flags]]:
        """Return the call for each case, and the cases in which votes or probabilities led to none.

        A unit's call comes from its mean probabilities, and without them is the commonest.
        """
        if stated is None:
            calls = np.where(rater.given, NO_CALL, NOT_GIVEN)
            is_answered = self._combine_mask(rater.given)
        else:
            calls = stated
            is_answered = self._combine_mask(stated >= 0)
        is_tied = np.zeros(len(is_answered), dtype=bool)
        if self.groups is not None:
            calls, is_tied = self.groups.vote(calls)
        uses_scores = np.zeros(len(is_answered), dtype=bool)
        if scores is not None and scores.has_top_class and (stated is None or self.groups is not None):
            uses_scores = is_answered & ~scores.is_blank
            calls = np.where(uses_scores, self._call_top_class(scores, uses_scores, rater), calls)
        if self.groups is not None and stated is not None:
            was_put_to_vote = self.groups.flag_mixed(stated) & is_answered & ~uses_scores
            if was_put_to_vote.any():
                self.log.note(
                    Informs.NOTE,
                    f"Without probabilities, a {self._unit_noun}'s call is the commonest among their cases.",
                )
        tie = _TIE_IN_PATIENT if self._unit_noun == "patient" else _TIE_IN_UNIT
        return calls, {tie: is_tied & ~uses_scores, LISTED_IN_ABSTAIN: uses_scores & (calls == NO_CALL)}

    def _call_top_class(self, scores: RaterScores, uses_scores: Flags, rater: RaterColumns) -> Ints:
        """Return the call of each case's highest score, and count the ties among the cases that use it."""
        # In blocks, since `find_most_probable` makes arrays as large as it is given.
        blocks = np.array_split(scores.values, 1 + scores.values.size // _BLOCK_SIZE)
        top_columns = np.concatenate([find_most_probable(block, scores.column_order) for block in blocks])
        calls = np.where(top_columns < 0, NO_CALL, scores.calls[top_columns])
        is_top = scores.values == scores.values.max(axis=1, keepdims=True)
        is_tied = (is_top & (scores.calls != calls[:, None])).any(axis=1)
        self.log.tally(
            Informs.NOTE,
            "Classes tied as the most probable, and the first column is the call",
            rater.title,
            uses_scores & is_tied,
            combined=True,
            in_print="Where classes tied as the most probable, the first listed was the prediction",
        )
        return calls

    def _combine_confidence(
        self, answers: RaterAnswers, stated: Ints | None, calls: Ints
    ) -> Confidence | None:
        """Return each case's confidence. A unit's is the mean over the rows that have the unit's call."""
        if answers.confidence is None or stated is None:
            return None
        values = np.where(stated >= 0, answers.confidence, np.nan)
        self.log.tally(
            Informs.WARNING,
            "No confidence, so left out of the measures that need it",
            answers.columns.title,
            (stated >= 0) & np.isnan(values),
            in_print="Predictions without a confidence have no part in the measures that need one",
        )
        if self.groups is not None:
            values = self.groups.mean(np.where(stated == calls[self.groups.group_of_row], values, np.nan))
        return Confidence(calls, values)

    def _apply_min_confidence(
        self, calls: Ints, scores: RaterScores | None, confidence: Confidence | None
    ) -> tuple[Ints, dict[NoCallReason, Flags]]:
        """Return the calls with NO_CALL where the model is too unsure, and those cases by their reason."""
        cut_off = self.min_confidence
        if cut_off is None:
            return calls, {}
        if confidence is not None:
            top_probability = confidence.values
        elif scores is not None:
            top_probability = scores.values.max(axis=1)
        else:
            return calls, {}
        is_unsure = (top_probability < cut_off - _CONFIDENCE_TOLERANCE) & (calls >= 0)
        reason = NoCallReason(
            f"No call, as the top probability is under {cut_off:g}", f"top probabilities under {cut_off:g}"
        )
        return np.where(is_unsure, NO_CALL, calls), {reason: is_unsure}

    def _explain_no_calls(
        self,
        calls: Ints,
        case_reasons: Mapping[NoCallReason, Flags],
        row_reasons: Mapping[NoCallReason, Flags],
        rater: RaterColumns,
    ) -> dict[NoCallReason, Flags]:
        """Give each case without a call one reason: that of the case, or else the first of its rows'."""
        reasons = dict(case_reasons)
        is_unexplained = (calls == NO_CALL) & ~np.logical_or.reduce(list(case_reasons.values()))
        for reason, row_mask in row_reasons.items():
            has_reason = is_unexplained & self._combine_mask(row_mask)
            is_unexplained &= ~has_reason
            reasons[reason] = has_reason | reasons.get(reason, False)
            if self.groups is not None:
                self._note_overridden_rows(row_mask & ~has_reason[self.groups.group_of_row], reason, rater)
        return reasons

    def _note_overridden_rows(self, mask: Flags, reason: NoCallReason, rater: RaterColumns) -> None:
        """Count the rows without a call that gave way to the other rows of their unit."""
        # No worst case can be worked out for them later, so more than a few are a doubt.
        is_doubt = rater.role == "model" and mask.mean() > _MAX_BLANK_SHARE
        self.log.tally(
            Doubt.BLANK_PREDICTIONS if is_doubt else Informs.NOTE,
            f"In combining a {self._unit_noun}'s rows, {reason.plural} gave way to the other rows",
            rater.title,
            mask,
            in_print="Where $records were combined into $a_case, those without an answer gave way to "
            "the others",
        )

    def _note_no_calls(self, reasons: Mapping[NoCallReason, Flags], rater: RaterColumns) -> None:
        """Count the scored cases of each reason. The counts add up to the abstentions in the results."""
        is_scored = self.truth >= 0
        if not is_scored.any():
            is_scored[:] = True  # without a reference standard, agreement is measured on all cases
        for reason, mask in reasons.items():
            consequence = Informs.WARNING if reason.in_print else Informs.NOTE
            self.log.tally(
                consequence,
                reason.note,
                rater.title,
                mask & is_scored,
                combined=True,
                in_print=reason.in_print,
            )
        for reason, mask in reasons.items():
            if mask.any() and not (mask & is_scored).any():
                # It has no number, which would be taken for one of abstentions.
                self.log.note(
                    Informs.NOTE,
                    f"The cases left unscored, for want of a reference diagnosis, include {reason.plural}.",
                )

    def _combine_differentials(self, calls: Ints, choices: list[Ints], rater: RaterColumns) -> Ints | None:
        """Return each case's ranked list. A unit has one if all its rows with a call give the same."""
        if self.groups is None:
            return _build_differential(calls, choices[1:])
        has_call = choices[0] >= 0
        unit_choices = []
        for choice in choices:
            codes = np.where(has_call, np.maximum(choice, NO_CALL), NOT_GIVEN)
            if self.groups.flag_mixed(codes, has_call).any():
                self.log.note(
                    Informs.WARNING,
                    f"{rater.title} gave different ranked lists for the rows of one {self._unit_noun}. They "
                    "cannot be combined, so only first choices are scored.",
                    in_print=True,
                )
                return None
            unit_choices.append(self.groups.max(codes))
        return _build_differential(calls, unit_choices)[:, : len(choices)]

    def _code_folds(self, column: Column) -> Factor | None:
        """Return each case's fold, or None if there is only one or there are too many to show."""
        labels = column.to_levels()
        if len(labels.texts) < 2:
            return None
        if len(labels.texts) > MAX_LEVELS:
            self.log.note(
                Informs.NOTE,
                f"The {len(labels.texts):,} folds are pooled, and are too many to show one by one.",
                in_print=True,
            )
            return None
        folds = build_sorted_factor(labels, {})
        return folds if self.groups is None else self.groups.combine_factor(column.name, folds, self.log)


def _build_differential(calls: Ints, later_choices: Sequence[Ints]) -> Ints:
    """Return cases by ranks, with each class once and no gaps. Without a call there is no differential."""
    ranked = np.maximum(np.column_stack([calls, *later_choices]), NO_CALL)
    ranked[calls < 0] = NO_CALL
    for rank in range(1, ranked.shape[1]):
        is_repeat = (ranked[:, :rank] == ranked[:, [rank]]).any(axis=1)
        ranked[is_repeat, rank] = NO_CALL
    gaps_last = np.argsort(ranked < 0, axis=1, kind="stable")
    return np.take_along_axis(ranked, gaps_last, axis=1)


def combine_runs(raters: Sequence[Rater], n_classes: int, min_confidence: float | None) -> tuple[Rater, ...]:
    """Return the raters with each model's runs as one rater, whose calls and scores are their ensemble."""
    combined = []
    for _, namesakes in groupby(raters, lambda rater: rater.name):
        runs = tuple(namesakes)
        combined.append(runs[0] if len(runs) == 1 else _build_ensemble(runs, n_classes, min_confidence))
    return tuple(combined)


def _build_ensemble(runs: tuple[Rater, ...], n_classes: int, min_confidence: float | None) -> Rater:
    """Return the ensemble of the runs.

    A call on which they agree stands. Any other is the most probable on average, or else the commonest.
    """
    name = runs[0].name
    if len({(run.probabilities is None, run.confidence is None, run.makes_calls) for run in runs}) > 1:
        raise InputError(
            f'The runs of "{name}" must give the same kind of output, but some have scores or '
            "calls that others lack. Complete them, or leave them out with where.",
            option="run",
        )
    case_indices = np.arange(len(runs[0].calls))
    by_case = RowGroups(np.tile(case_indices, len(runs)), case_indices)  # of the runs' rows, end to end
    votes = np.array([run.calls for run in runs])
    calls, _ = by_case.vote(votes.ravel())
    probabilities = _average_probabilities(runs, by_case)
    if probabilities is not None:
        values = np.where(probabilities.outputs, probabilities.values, -np.inf)
        top_classes = find_most_probable(values, probabilities.column_order)
        if min_confidence:
            top_classes = np.where(probabilities.values.max(axis=1) < min_confidence, NO_CALL, top_classes)
        runs_disagree = ((votes != calls) & (votes != NOT_GIVEN)).any(axis=0)
        calls = np.where(runs_disagree & probabilities.present, top_classes, calls)
    confidence = _average_confidence(runs, by_case)
    ranked = _rank_by_borda_count(runs, calls, n_classes)
    return Rater(name, "model", calls, probabilities, ranked, None, confidence, runs[0].makes_calls, runs)


def _average_probabilities(runs: Sequence[Rater], by_case: RowGroups) -> Probabilities | None:
    """Return each case's mean over the runs that have probabilities for it."""
    by_run = [run.probabilities for run in runs if run.probabilities is not None]
    if not by_run:
        return None
    n_runs = np.sum([run.present for run in by_run], axis=0)
    total = sum(np.nan_to_num(run.values) for run in by_run)
    log_odds = [run.log_odds for run in by_run if run.log_odds is not None]
    return replace(
        by_run[0],
        values=total / np.where(n_runs, n_runs, np.nan)[:, None],
        outputs=np.logical_or.reduce([run.outputs for run in by_run]),
        exclusive=all(run.exclusive for run in by_run),
        log_odds=by_case.mean_log_odds(np.concatenate(log_odds)) if len(log_odds) == len(by_run) else None,
    )


def _average_confidence(runs: Sequence[Rater], by_case: RowGroups) -> Confidence | None:
    """Return each case's commonest top call, with the mean confidence of the runs that made it."""
    by_run = [run.confidence for run in runs if run.confidence is not None]
    if not by_run:
        return None
    top_calls = np.concatenate([run.top_call for run in by_run])
    values = np.concatenate([run.values for run in by_run])
    winners, _ = by_case.vote(top_calls)
    return Confidence(
        winners, by_case.mean(np.where(top_calls == winners[by_case.group_of_row], values, np.nan))
    )


def _rank_by_borda_count(runs: Sequence[Rater], calls: Ints, n_classes: int) -> Ints | None:
    """Return a differential of the call, then the classes that stand highest in the runs' differentials."""
    differentials = [run.ranked for run in runs if run.ranked is not None]
    if not differentials:
        return None
    depth = max(ranked.shape[1] for ranked in differentials)
    points = np.zeros((len(calls), n_classes))
    for ranked in differentials:
        cases, ranks = np.nonzero(ranked >= 0)
        points[cases, ranked[cases, ranks]] += depth - ranks
    order = np.argsort(-points, axis=1, kind="stable")[:, :depth]
    later_choices = np.where(np.take_along_axis(points, order, axis=1) > 0, order, NO_CALL)
    return _build_differential(calls, list(later_choices.T))[:, :depth]
