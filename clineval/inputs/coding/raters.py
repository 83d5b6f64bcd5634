"""From one rater's labels and scores to its calls, its differential and its probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit

from clineval.errors import InputError
from clineval.inputs.cases import (
    NO_CALL,
    NOT_GIVEN,
    Confidence,
    Factor,
    Flags,
    Floats,
    Ints,
    Probabilities,
    Rater,
    merged_log_odds,
    most_probable,
)
from clineval.inputs.coding import no_calls
from clineval.inputs.coding.factors import in_order
from clineval.inputs.coding.meanings import Meanings
from clineval.inputs.coding.no_calls import Reason
from clineval.inputs.coding.patients import Groups
from clineval.inputs.coding.scores import Scores, saturated
from clineval.inputs.layout.columns import RaterColumns
from clineval.inputs.limits import MAX_CLASSES, MAX_LEVELS
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.label_codes import BLANK, Labels
from clineval.labels import counted, quoted, tidy
from clineval.results.doubts import Doubt, Informs
from clineval.results.quotes import quotes

STATED_CALL_STANDS = "The stated call is not the most probable class, and stands"
_MOST_BLANK_ROWS = 0.05  # of a model's rows, where they are combined


def class_labels(column: Column, separator: str | None = None) -> list[Labels]:
    """A column's labels, as first, second and later choices where a cell holds several."""
    found, codes = replace(column, codes=None).labels(), column.as_classes().codes
    choices = [found]
    if separator is not None:
        parts = [[part.strip() for part in text.split(separator) if part.strip()] for text in found.texts]
        depth = min(max([1, *map(len, parts)]), MAX_CLASSES)
        choices = [
            found.relabel([each[rank] if rank < len(each) else BLANK for each in parts])
            for rank in range(depth)
        ]
    if codes:
        choices = [
            each.relabel([codes.get(tidy(text), text) or BLANK for text in each.texts]) for each in choices
        ]
    most = max(choices, key=lambda each: len(each.texts)).texts
    # Spellings merge later, so leave them room.
    if len(most) > 4 * MAX_CLASSES:
        message = (
            f'Column "{column.name}" has {len(most):,} different labels, such as {quoted(most[:3])}, and '
            f"the limit is {MAX_CLASSES} classes. Is it an identifier or a score?"
        )
        raise InputError(column.problem(message))
    return choices


@dataclass(frozen=True, eq=False)
class Reads:
    """What one rater said, with the meaning of each label settled."""

    columns: RaterColumns
    choices: list[Labels]  # none, where the calls are to come from the scores
    scores: Scores | None
    reasons: Mapping[Reason, Flags]  # the rows in which no call was stated
    confidence: Floats | None = None


@dataclass(frozen=True, eq=False)
class RaterBuilder:
    classes: tuple[str, ...]
    truth: Ints  # of the cases, after any combining
    meanings: Meanings
    groups: Groups | None
    min_confidence: float | None
    log: Log

    @property
    def _unit(self) -> str:
        return "patient" if self.groups is None or self.groups.noun == "patient" else "unit"

    def build(self, reads: Reads) -> Rater:
        who = reads.columns
        choices = [self.meanings.code(found, self.classes) for found in reads.choices]
        stated = np.where(who.given, choices[0], NOT_GIVEN) if choices else None
        outputs = None if reads.scores is None else self._outputs(reads.scores, stated, who)
        in_rows = reads.reasons
        if outputs is not None:
            had = who.given if stated is None else stated != NOT_GIVEN
            is_blank = np.isnan(outputs.values[:, 0])
            what = "Scores that a reader gave without a diagnosis were not used"
            self.log.tally(Informs.WARNING, what, who.title, ~had & ~is_blank, in_print=what)
            if stated is None:
                in_rows = {no_calls.BLANK_SCORES: had & is_blank}
            else:
                what = "No probabilities, so left out of the measures that need them"
                self.log.tally(
                    Informs.WARNING,
                    what,
                    who.title,
                    had & is_blank,
                    in_print="Predictions without probabilities have no part in the measures that need them",
                )
                self._count_disagreements(outputs, stated, who.title)
            if self.groups is not None:
                means = [self.groups.means(column) for column in outputs.values.T]
                log_odds = None if outputs.log_odds is None else self.groups.mean_log_odds(outputs.log_odds)
                outputs = outputs._replace(values=np.column_stack(means), log_odds=log_odds)
        calls, derived = self._calls(stated, outputs, who)
        confidence = self._confidence(reads, stated, calls)
        if self.min_confidence is not None and who.role == "model" and (confidence or outputs):
            top = confidence.values if confidence else outputs.values.max(axis=1) if outputs else 1
            # 1 - 0.07 falls a hair short of 0.93.
            under = (top < self.min_confidence - 1e-12) & (calls >= 0)
            calls, derived[no_calls.unsure(self.min_confidence)] = np.where(under, NO_CALL, calls), under
        makes_calls = stated is not None or outputs is None or not outputs.is_one_score
        if makes_calls:
            reasons = self._reasons(calls, derived, in_rows, who)
            no_calls.count_no_calls(who.title, reasons, self.truth, self.log)
        ranked = self._differential(calls, choices, who) if len(choices) > 1 else None
        probabilities = None if outputs is None else self._merged(outputs, who.title)
        if probabilities and who.role != "model":
            probabilities = replace(probabilities, are_scores=True)
        rater = Rater(who.name, who.role, calls, probabilities, ranked, who.unaided, confidence, makes_calls)
        return replace(rater, run=who.run, folds=self._folds(who.fold))

    def _differential(self, calls: Ints, choices: list[Ints], who: RaterColumns) -> Ints | None:
        """Return each case's ranked list. A unit has one if all its rows with a call give the same."""
        if self.groups is None:
            return differential(calls, choices[1:])
        is_listed, lists = choices[0] >= 0, []
        for choice in choices:
            ranks = np.where(is_listed, np.maximum(choice, NO_CALL), NOT_GIVEN)
            lists.append(self.groups.highest(ranks))
            if self.groups.differ(ranks, is_listed).any():
                self.log.note(
                    Informs.WARNING,
                    f"{who.title} gave different ranked lists for the rows of one {self._unit}. They cannot "
                    "be combined, so only first choices are scored.",
                    in_print=True,
                )
                return None
        return differential(calls, lists)[:, : len(choices)]

    def _outputs(self, scores: Scores, stated: Ints | None, who: RaterColumns) -> Scores:
        renamed = [self.meanings.renamed(label) for label in scores.labels]
        classes = self.meanings.code(Labels(renamed, np.arange(len(renamed))), self.classes)
        calls = np.where([self.meanings.is_abstention(label) for label in scores.labels], NO_CALL, classes)
        outputs = scores._replace(classes=classes, calls=calls)
        if len(classes) > 1:
            return outputs
        # A reader's stray label must not turn a study of two classes into one of three.
        others = np.setdiff1d(np.append(self.truth, [] if stated is None else stated), [*classes, -1, -2])
        others = others if len(others) else np.setdiff1d(np.arange(len(self.classes)), classes)
        if len(others) == 1:
            return self._with_other_class(outputs, int(others[0]))
        if stated is None and not scores.are_scores:
            message = (
                f'One probability column is enough only for two classes, and "{who.private_name}" has one '
                f"for {quoted(self.classes)}. Give a column for each class, or the calls as predicted, or "
                "list the two classes in classes and merge the rest with rename."
            )
            raise InputError(who.scores[0][1].problem(message))
        self.log.note(
            Informs.WARNING,
            f"Only {quotes('label', [self.classes[classes[0]]])} has a probability, which is read as a "
            "one-vs-rest score.",
            in_print=True,
        )
        return outputs

    def _with_other_class(self, one: Scores, other: int) -> Scores:
        labels, log_odds = (self.classes[one.classes[0]], self.classes[other]), one.log_odds
        first, second = quotes("label", labels[:1]), quotes("label", labels[1:])
        if one.are_scores:
            self.log.note(
                Informs.NOTE,
                f"A higher score speaks for {first}, and a lower one for {second}.",
                in_print=True,
            )
        else:
            self.log.note(Informs.NOTE, f"The probability of {second} is 1 minus that of {first}.")
        values = np.column_stack([one.values, -one.values if one.are_scores else 1 - one.values])
        if log_odds is None and not one.are_scores and saturated(values):
            log_odds = logit(one.values)
        return one._replace(
            column_order=(1, 0),  # as in predict_proba, so a score of 0.5 is negative
            values=values,
            classes=np.append(one.classes, other),
            calls=np.append(one.calls, other),
            exclusive=not one.are_scores,
            log_odds=None if log_odds is None else np.column_stack([log_odds, -log_odds]),
        )

    def _count_disagreements(self, outputs: Scores, stated: Ints, name: str) -> None:
        top = outputs.values.max(axis=1, keepdims=True)
        agrees = ((outputs.values == top) & (outputs.classes == stated[:, None])).any(axis=1)
        differs = (stated >= 0) & ~np.isnan(top[:, 0]) & ~agrees & outputs.has_top_class
        gives_way = (
            f"The stated call is not the most probable class, and gives way to the {self._unit}'s mean "
            "probabilities"
        )
        what = STATED_CALL_STANDS if self.groups is None else gives_way
        outcome = "was kept" if self.groups is None else "gave way to the mean probabilities"
        in_print = f"The model's reported prediction was not its most probable class, and {outcome}"
        self.log.tally(Informs.WARNING, what, name, differs, in_print=in_print)
        # No decision rule is right nearly every time that it overrules the probabilities.
        if self.groups is None and differs.sum() >= 10 and np.mean((stated == self.truth)[differs]) >= 0.95:
            self.log.note(
                Doubt.CORRECTED_PREDICTIONS,
                f"In {counted(int((differs & (stated == self.truth)).sum()), 'case')}, the stated prediction "
                "is the reference diagnosis and not the most probable class. It may have been corrected.",
            )

    def _calls(
        self, stated: Ints | None, outputs: Scores | None, who: RaterColumns
    ) -> tuple[Ints, dict[Reason, Flags]]:
        """The call for each case, and the cases in which votes or probabilities led to none.

        A patient's call comes from the mean probabilities, and without them is the commonest.
        """
        calls = np.where(who.given, NO_CALL, NOT_GIVEN) if stated is None else stated
        answered = self._in_cases(who.given if stated is None else stated >= 0)
        tied = by_scores = np.zeros(len(answered), dtype=bool)
        if self.groups is not None:
            calls, tied = self.groups.commonest(calls)
        if outputs is not None and outputs.has_top_class and (stated is None or self.groups is not None):
            by_scores = answered & ~np.isnan(outputs.values[:, 0])
            calls = np.where(by_scores, self._most_probable(outputs, by_scores, who.title), calls)
        if self.groups and stated is not None and (self.groups.differ(stated) & answered & ~by_scores).any():
            text = f"Without probabilities, a {self._unit}'s call is the commonest among their cases."
            self.log.note(Informs.NOTE, text)
        tie = no_calls.TIED if self._unit == "patient" else no_calls.TIED_IN_UNIT
        return calls, {tie: tied & ~by_scores, no_calls.LISTED: by_scores & (calls == NO_CALL)}

    def _confidence(self, reads: Reads, stated: Ints | None, calls: Ints) -> Confidence | None:
        """A patient's is the mean over the cases that got the patient's call."""
        if reads.confidence is None or stated is None:
            return None
        values = np.where(stated >= 0, reads.confidence, np.nan)
        what = "No confidence, so left out of the measures that need it"
        self.log.tally(
            Informs.WARNING,
            what,
            reads.columns.title,
            (stated >= 0) & np.isnan(values),
            in_print="Predictions without a confidence have no part in the measures that need one",
        )
        if self.groups is not None:
            values = self.groups.means(np.where(stated == calls[self.groups.of_case], values, np.nan))
        return Confidence(calls, values)

    def _folds(self, column: Column | None) -> Factor | None:
        if column is None or len((found := column.distinct()).texts) < 2:
            return None
        if len(found.texts) > MAX_LEVELS:
            self.log.note(
                Informs.NOTE,
                f"The {len(found.texts):,} folds are pooled, and are too many to show one by one.",
                in_print=True,
            )
            return None
        folds = in_order(found, {})
        return folds if self.groups is None else self.groups.factor(column.name, folds, self.log)

    def _most_probable(self, outputs: Scores, used: Flags, name: str) -> Ints:
        # In blocks, since it copies what it is given.
        blocks = np.array_split(outputs.values, 1 + outputs.values.size // 500_000)
        best = np.concatenate([most_probable(block, outputs.column_order) for block in blocks])
        at_top = outputs.values == outputs.values.max(axis=1, keepdims=True)
        calls = np.where(best < 0, NO_CALL, outputs.calls[best])
        tied = used & (at_top & (outputs.calls != calls[:, None])).any(axis=1)
        what = "Classes tied as the most probable, and the first column is the call"
        self.log.tally(
            Informs.NOTE,
            what,
            name,
            tied,
            combined=True,
            in_print="Where classes tied as the most probable, the first listed was the prediction",
        )
        return calls

    def _in_cases(self, rows: Flags) -> Flags:
        return rows if self.groups is None else self.groups.any(rows)

    def _reasons(
        self, calls: Ints, derived: Mapping[Reason, Flags], in_rows: Mapping[Reason, Flags], who: RaterColumns
    ) -> dict[Reason, Flags]:
        """One reason for each case without a call: a derived one, else the first that its rows give."""
        reasons = dict(derived)
        unexplained = (calls == NO_CALL) & ~np.logical_or.reduce(list(derived.values()))
        for reason, rows in in_rows.items():
            own = unexplained & self._in_cases(rows)
            unexplained &= ~own
            reasons[reason] = own | reasons.get(reason, False)
            if self.groups is not None:
                what = f"In combining a {self._unit}'s rows, {reason.things} gave way to the other rows"
                gave_way = rows & ~own[self.groups.of_case]
                # No worst case can be worked out for them later, so more than a few are a doubt.
                is_a_doubt = who.role == "model" and gave_way.mean() > _MOST_BLANK_ROWS
                self.log.tally(
                    Doubt.BLANK_PREDICTIONS if is_a_doubt else Informs.NOTE,
                    what,
                    who.title,
                    gave_way,
                    in_print="Where records were combined into a case, those without an answer gave way to "
                    "the others",
                )
        return reasons

    def _merged(self, outputs: Scores, name: str) -> Probabilities:
        values = np.zeros((len(outputs.values), len(self.classes)))
        for column, place in zip(outputs.values.T, outputs.classes, strict=True):
            values[:, place] += column
        values[np.isnan(outputs.values[:, 0])] = np.nan
        has_column = np.isin(np.arange(len(self.classes)), outputs.classes)
        log_odds = outputs.log_odds
        if merged := [self.classes[place] for place in np.flatnonzero(np.bincount(outputs.classes) > 1)]:
            if outputs.are_scores:
                raise InputError(
                    f"rename merges classes into {quoted(merged)}, but their scores cannot be added, as "
                    "probabilities can. Give the merged class one score.",
                    option="rename",
                )
            self.log.note(
                Informs.NOTE,
                f"The probabilities of merged classes were added, for {quotes('label', merged)}.",
                in_print=True,
            )
            past_one = values.max(axis=1) > 1 + 1e-9
            self.log.tally(
                Informs.NOTE if outputs.exclusive else Informs.WARNING,
                "The sum for a merged class passed 1, and is read as 1",
                name,
                past_one,
                combined=True,
                in_print="The summed score of a merged class was capped at 1",
            )
            np.minimum(values, 1, out=values)
        if log_odds is not None and merged:
            log_odds = merged_log_odds(log_odds, outputs.classes[:, None] == np.arange(len(self.classes)))
        elif log_odds is not None:
            log_odds = np.where(np.isnan(values), np.nan, -np.inf)
            log_odds[:, outputs.classes] = outputs.log_odds
        order = tuple(outputs.classes[list(outputs.column_order)].tolist())
        return Probabilities(values, has_column, outputs.exclusive, log_odds, outputs.are_scores, order)


def differential(calls: Ints, later: Sequence[Ints]) -> Ints:
    """Each class once, in the order given, with no gaps. Without a call there is no differential."""
    ranked = np.maximum(np.column_stack([calls, *later]), NO_CALL)
    ranked[calls < 0] = NO_CALL
    for rank in range(1, ranked.shape[1]):
        ranked[(ranked[:, :rank] == ranked[:, [rank]]).any(axis=1), rank] = NO_CALL
    return np.take_along_axis(ranked, np.argsort(ranked < 0, axis=1, kind="stable"), axis=1)
