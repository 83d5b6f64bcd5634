"""From one rater's labels and scores to its calls, its differential and its probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clineval.errors import InputError
from clineval.inputs.cases import NO_CALL, NOT_GIVEN, Flags, Floats, Ints, Probabilities, Rater, most_probable
from clineval.inputs.coding.classes import coded
from clineval.inputs.coding.meanings import Meanings
from clineval.inputs.coding.patients import Groups
from clineval.inputs.coding.scores import Scores
from clineval.inputs.layout.columns import RaterColumns
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.tables.column import BLANK, Column, Labels
from clineval.labels import quoted


def class_labels(column: Column, separator: str | None = None) -> list[Labels]:
    """A column's labels, as first, second and later choices where a cell holds several."""
    found = column.labels()
    choices = [found]
    if separator is not None:
        parts = [[part.strip() for part in text.split(separator) if part.strip()] for text in found.texts]
        depth = min(max([1, *map(len, parts)]), MAX_CLASSES)
        choices = [
            found.relabel([each[rank] if rank < len(each) else BLANK for each in parts])
            for rank in range(depth)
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


@dataclass(frozen=True, eq=False)
class _Outputs:
    """Scores before classes merge: the model chose, and was confident or not, among these."""

    labels: tuple[str, ...]
    values: Floats
    classes: Ints  # of each column
    calls: Ints  # that each column stands for: its class, or no call
    exclusive: bool


@dataclass(frozen=True, eq=False)
class RaterBuilder:
    classes: tuple[str, ...]
    truth: Ints  # of the cases before they are grouped
    meanings: Meanings
    groups: Groups | None
    min_confidence: float | None
    log: Log

    def build(self, reads: Reads) -> Rater:
        who, given = reads.columns, reads.columns.given
        choices = [coded(found, self.classes) for found in reads.choices]
        stated = np.where(given, choices[0], NOT_GIVEN) if choices else None
        outputs = None if reads.scores is None else self._outputs(reads.scores, stated, who)
        if outputs is not None and stated is not None:
            self._count_disagreements(outputs, stated, who.name)
        if self.groups is not None:
            stated, outputs = self._combined(self.groups, stated, outputs, who.name)
            given = self.groups.any(given)
        if outputs is None:
            assert stated is not None
            calls = stated
        else:
            calls = np.where(given, self._calls(outputs, stated, who.name), NOT_GIVEN)
        ranked = _differential(calls, choices[1:]) if len(choices) > 1 and self.groups is None else None
        if len(choices) > 1 and self.groups is not None:
            self.log.warn(
                "Ranked differentials cannot be combined for a patient, so only first choices are scored."
            )
        probabilities = None if outputs is None else self._merged(outputs, who.name)
        return Rater(who.name, who.role, calls, probabilities, ranked, who.unaided)

    def _outputs(self, scores: Scores, stated: Ints | None, who: RaterColumns) -> _Outputs:
        renamed = [self.meanings.renamed(label) for label in scores.labels]
        classes = coded(Labels(renamed, np.arange(len(renamed))), self.classes)
        calls = np.where([self.meanings.is_abstention(label) for label in scores.labels], NO_CALL, classes)
        if len(classes) > 1:
            return _Outputs(tuple(scores.labels), scores.values, classes, calls, scores.exclusive)
        # A reader's stray label must not turn a study of two classes into one of three.
        others = np.setdiff1d(np.append(self.truth, [] if stated is None else stated), [*classes, -1, -2])
        others = others if len(others) else np.setdiff1d(np.arange(len(self.classes)), classes)
        if len(others) == 1:
            other = int(others[0])
            self.log.note(
                f'The probability of "{self.classes[other]}" is 1 minus that of "{self.classes[classes[0]]}".'
            )
            values = np.column_stack([scores.values, 1 - scores.values])
            labels = (self.classes[classes[0]], self.classes[other])
            return _Outputs(labels, values, np.append(classes, other), np.append(calls, other), True)
        if stated is None:
            message = (
                f'One probability column is enough only for two classes, and "{who.private_name}" has one '
                f"for {quoted(self.classes)}. Give a column for each class, or the calls as predicted, or "
                "list the two classes in classes and merge the rest with rename."
            )
            raise InputError(who.scores[0][1].problem(message))
        self.log.warn(
            f'Only "{self.classes[classes[0]]}" has a probability, which is read as a one-vs-rest score.'
        )
        return _Outputs(tuple(scores.labels), scores.values, classes, calls, False)

    def _count_disagreements(self, outputs: _Outputs, stated: Ints, name: str) -> None:
        top = outputs.values.max(axis=1, keepdims=True)
        agrees = ((outputs.values == top) & (outputs.classes == stated[:, None])).any(axis=1)
        differs = (stated >= 0) & ~np.isnan(top[:, 0]) & ~agrees & (len(outputs.classes) > 1)
        fate = "stands" if self.groups is None else "gives way to the patient's mean probabilities"
        self.log.tally(
            f"The stated call is not the most probable class, and {fate}", name, differs, warning=True
        )

    def _combined(
        self, groups: Groups, stated: Ints | None, outputs: _Outputs | None, name: str
    ) -> tuple[Ints | None, _Outputs | None]:
        """One call for each patient: from the mean probabilities, and without them the commonest call."""
        tied = np.zeros(len(groups.first), dtype=bool)
        calls = None
        if stated is not None:
            calls, tied = groups.commonest(stated)
        if outputs is not None:
            means = np.column_stack([groups.means(column) for column in outputs.values.T])
            outputs = replace(outputs, values=means)
            if stated is not None and calls is not None and len(outputs.classes) > 1:
                by_mean = ~np.isnan(means[:, 0]) & groups.any(stated >= 0)
                calls, tied = np.where(by_mean, self._most_probable(outputs, name), calls), tied & ~by_mean
        if stated is not None and (
            outputs is None or np.isnan(outputs.values).any() or len(outputs.classes) == 1
        ):
            self.log.note("Without probabilities, a patient's call is the commonest among their cases.")
        self.log.tally("A tie among a patient's calls is no call", name, tied, warning=True)
        return calls, outputs

    def _most_probable(self, outputs: _Outputs, name: str) -> Ints:
        # In blocks, since it copies what it is given.
        blocks = np.array_split(outputs.values, 1 + outputs.values.size // 500_000)
        best = np.concatenate([most_probable(block, outputs.labels) for block in blocks])
        at_top = outputs.values == outputs.values.max(axis=1, keepdims=True)
        calls = np.where(best < 0, NO_CALL, outputs.calls[best])
        tied = (at_top & (outputs.calls != calls[:, None])).any(axis=1)
        self.log.tally("Classes tied as the most probable, and the first by name is the call", name, tied)
        self.log.tally("Calls listed in abstain are no call", name, (best >= 0) & (calls == NO_CALL))
        return calls

    def _calls(self, outputs: _Outputs, stated: Ints | None, name: str) -> Ints:
        calls = self._most_probable(outputs, name) if stated is None else stated
        if self.min_confidence is None:
            return calls
        # 1 - 0.07 falls a hair short of 0.93.
        unsure: Flags = (outputs.values.max(axis=1) < self.min_confidence - 1e-12) & (calls >= 0)
        self.log.tally(f"No call, as the top probability is under {self.min_confidence:g}", name, unsure)
        return np.where(unsure, NO_CALL, calls)

    def _merged(self, outputs: _Outputs, name: str) -> Probabilities:
        values = np.zeros((len(outputs.values), len(self.classes)))
        for column, place in zip(outputs.values.T, outputs.classes, strict=True):
            values[:, place] += column
        values[np.isnan(outputs.values[:, 0])] = np.nan
        has_column = np.isin(np.arange(len(self.classes)), outputs.classes)
        if has_column.sum() < len(outputs.classes):
            merged = [self.classes[place] for place in np.flatnonzero(np.bincount(outputs.classes) > 1)]
            self.log.note(f"The probabilities of merged classes were added, for {quoted(merged)}.")
            past_one = values.max(axis=1) > 1 + 1e-9
            self.log.tally(
                "The sum for a merged class passed 1, and is read as 1", name, past_one, not outputs.exclusive
            )
            np.minimum(values, 1, out=values)
        return Probabilities(values, has_column, outputs.exclusive)


def _differential(calls: Ints, later: Sequence[Ints]) -> Ints:
    """Each class once, in the order given, with no gaps. Without a call there is no differential."""
    ranked = np.maximum(np.column_stack([calls, *later]), NO_CALL)
    ranked[calls < 0] = NO_CALL
    for rank in range(1, ranked.shape[1]):
        ranked[(ranked[:, :rank] == ranked[:, [rank]]).any(axis=1), rank] = NO_CALL
    return np.take_along_axis(ranked, np.argsort(ranked < 0, axis=1, kind="stable"), axis=1)
