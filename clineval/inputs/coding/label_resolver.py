"""Read labels, and decide what each means: a class, perhaps renamed, or one of the ways of having none."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clineval.core.cases import NO_CALL, NO_TRUTH, NOT_GIVEN, UNKNOWN_TRUTH, Flags, Ints
from clineval.core.errors import InputError, Problem
from clineval.core.general_options import RENAME_FILE
from clineval.core.labels import (
    MISSING,
    clean_text,
    find_matching_labels,
    format_count,
    format_quoted,
    normalise_label,
)
from clineval.core.options import Options
from clineval.inputs.coding.grouping import group_rows
from clineval.inputs.layout.columns import RaterColumns, ScoreColumns
from clineval.inputs.limits import MAX_CLASSES
from clineval.inputs.log import Log
from clineval.inputs.tables.cell_values import BLANK, Labels
from clineval.inputs.tables.column import Column
from clineval.results.doubts import Informs
from clineval.results.wording import (
    quote_list,
)

NO_CALL_KEYS = frozenset({"nocall", "(nocall)", "no_call"})
_DONT_KNOW_KEYS = frozenset(
    {
        "don'tknow",
        "dontknow",
        "donotknow",
        "idon'tknow",
        "idontknow",
        "idonotknow",
        "dk",
        "notsure",
        "unsure",
        "cannotsay",
        "can'tsay",
        "cannottell",
        "can'ttell",
        "?",
    }
)
_MAX_SPELLINGS = 4 * MAX_CLASSES  # in one column; spellings of one class merge only later


class NoCallReason(NamedTuple):
    """Why a rater has no call for a case, in the words of the notes."""

    note: str  # comes before the number of cases
    plural: str  # names such entries where they are no abstention in the results
    in_print: str = ""  # for the appendix, if the author should look into the reason


LISTED_IN_ABSTAIN = NoCallReason("Calls listed in abstain are no call", "calls listed in abstain")
_DONT_KNOW = NoCallReason('"Don\'t know" and the like are no call', 'answers such as "Don\'t know"')
_BLANK_CALL = NoCallReason(
    "A blank call is no call, and counts as not correct",
    "blank calls",
    "A blank prediction counted as no answer, and so as wrong",
)


def read_choices(column: Column, separator: str | None = None) -> list[Labels]:
    """Return a column's labels with its codes applied, as a list of first, second and later choices.

    The list has one entry, unless cells hold several labels with `separator` between them.
    """
    labels = replace(column, codes=None).to_labels()
    choices = [labels] if separator is None else _split_choices(labels, separator)
    if codes := column.as_classes().codes:
        choices = [_apply_codes(choice, codes) for choice in choices]
    texts = max((choice.texts for choice in choices), key=len)
    if len(texts) > _MAX_SPELLINGS:
        message = (
            f'Column "{column.name}" has {len(texts):,} different labels, such as '
            f"{format_quoted(texts[:3])}, and the limit is {MAX_CLASSES} classes. Is it an identifier or a "
            "score?"
        )
        raise InputError(column.make_problem(message))
    return choices


def _split_choices(labels: Labels, separator: str) -> list[Labels]:
    lists = [[part.strip() for part in text.split(separator) if part.strip()] for text in labels.texts]
    depth = min(max([1, *map(len, lists)]), MAX_CLASSES)
    choices = []
    for rank in range(depth):
        choices.append(labels.relabel([parts[rank] if rank < len(parts) else BLANK for parts in lists]))
    return choices


def _apply_codes(labels: Labels, codes: Mapping[str, str]) -> Labels:
    return labels.relabel([codes.get(clean_text(text), text) or BLANK for text in labels.texts])


class LabelResolver:
    """The rules of `rename`, `unknown` and `abstain` for one study, with a count of what they changed.

    `truth` holds the labels of the reference standard. `units` gives each row's unit, where several rows
    make one case and so repeat its labels.
    """

    def __init__(
        self,
        options: Options,
        truth: Sequence[str],
        raters: Iterable[RaterColumns],
        log: Log,
        units: Ints | None = None,
    ) -> None:
        self._units = units
        self._log = log
        self._options = options
        # Declared classes that differ only as spellings do, such as 250.0 and 250.00, stay apart.
        key_counts = Counter(map(normalise_label, options.classes))
        self._exact_labels = {
            label.strip() for label in options.classes if key_counts[normalise_label(label)] > 1
        }
        self._new_names = {normalise_label(old): clean_text(new) for old, new in options.rename.items()}
        self._unknown_keys = set(map(normalise_label, options.unknown))
        self._abstain_keys = set(map(normalise_label, options.abstain))
        self._truth_keys = set(map(normalise_label, truth))
        declared = [*options.classes, *options.rename, *options.rename.values()]
        self._declared_keys = set(map(normalise_label, declared)) | self._unknown_keys | self._abstain_keys
        self._header_aliases: dict[str, str] = {}
        self._renamed_counts: Counter[tuple[str, str]] = Counter()
        self._missing_counts: Counter[str] = Counter()
        known = {
            normalise_label(label): clean_text(label) for label in sorted([*declared, *truth], reverse=True)
        }
        for rater in raters:
            self._declared_keys.update(normalise_label(label) for label, _ in rater.scores)
            self._match_headers(rater.scores, known)

    def _match_headers(self, scores: ScoreColumns, known: Mapping[str, str]) -> None:
        """Match headers to the `known` labels, given by key. R writes Colon/Rectum as Colon.Rectum."""
        headers = [header for header, _ in scores]
        header_keys = set(map(normalise_label, headers))
        unmatched = [label for key, label in known.items() if key not in header_keys]
        for header, column in scores:
            if normalise_label(header) in known:
                continue
            candidates = [unmatched[index] for index in find_matching_labels(header, unmatched)]
            if len(candidates) > 1:
                message = (
                    f'The probability column for "{header}" could be {format_quoted(candidates)}. '
                    "Say which with probabilities, as CLASS=COLUMN for each class."
                )
                self._log.problems.append(column.make_problem(message))
            elif candidates:
                self._header_aliases[normalise_label(header)] = candidates[0]
        keys = [self.make_key(self._resolve_alias(header)) for header in headers]
        if len(set(keys)) < len(keys):
            duplicates = [header for header, key in zip(headers, keys, strict=True) if keys.count(key) > 1]
            message = (
                f"The probability columns for {format_quoted(duplicates)} name the same class. Keep one."
            )
            self._log.problems.append(Problem(message, scores[0][1].option))

    def _resolve_alias(self, label: str) -> str:
        """Return the class whose name a header spells in its own way, or else the label itself."""
        return self._header_aliases.get(normalise_label(label), label)

    def make_key(self, label: str) -> str:
        """Return the key that all spellings of one class share."""
        return label.strip() if label.strip() in self._exact_labels else normalise_label(label)

    def spell(self, label: str) -> str:
        """Return the label as a class is shown."""
        return label.strip() if label.strip() in self._exact_labels else clean_text(label)

    def rename(self, label: str) -> str:
        """Return the name that the option `rename` gives to a label or a header, or else the label."""
        label = self._resolve_alias(label)
        return self._new_names.get(normalise_label(label), label)

    def encode(self, labels: Labels, classes: Sequence[str]) -> Ints:
        """Return each cell's index among the classes. Negative codes stay."""
        indices = {self.make_key(name): index for index, name in enumerate(classes)}
        return labels.recode([indices[self.make_key(text)] for text in labels.texts])

    def is_declared(self, label: str) -> bool:
        """Return whether an option or the header of a column of scores names the label."""
        return normalise_label(label) in self._declared_keys

    def is_abstention(self, label: str) -> bool:
        """Return whether `abstain` lists the label, as it is before or after `rename`."""
        return self._is_listed(label, self._abstain_keys)

    def _is_listed(self, label: str, keys: set[str]) -> bool:
        return normalise_label(label) in keys or normalise_label(self.rename(label)) in keys

    def _is_missing(self, label: str) -> bool:
        key = normalise_label(label)
        return (key in MISSING and key not in self._declared_keys) or not self.rename(label)

    def _is_implied_no_call(self, label: str, rater: RaterColumns) -> bool:
        """Return whether a label that no option or diagnosis uses says "no call", or "don't know"."""
        key = normalise_label(label)
        if key in self._declared_keys or key in self._truth_keys:
            return False
        if key in NO_CALL_KEYS:
            return True
        return rater.role != "model" and key.replace("_", "").rstrip(".!") in _DONT_KNOW_KEYS

    def resolve_option(self, labels: Sequence[str]) -> list[str]:
        """Return the labels of `classes`, a mix or the like as they are after `rename`.

        The user may have written them as they are before or after it.
        """
        old_keys = self._new_names.keys() - set(map(normalise_label, self._new_names.values()))
        if any(normalise_label(label) in old_keys for label in labels):
            return [self.rename(label) for label in labels]
        return [self.spell(label) for label in labels]

    def resolve_truth(self, labels: Labels) -> Labels:
        """Return the reference diagnoses renamed, with UNKNOWN_TRUTH or NO_TRUTH where there is none."""
        is_unknown = [self._is_listed(label, self._unknown_keys) for label in labels.texts]
        return self._resolve(labels, is_unknown, UNKNOWN_TRUTH, NO_TRUTH)

    def resolve_calls(self, labels: Labels, rater: RaterColumns) -> Labels:
        """Return the calls renamed, with NO_CALL for an abstention.

        A model's blank is NO_CALL too, and a reader's is NOT_GIVEN.
        """
        abstains = [
            self.is_abstention(text) or self._is_implied_no_call(text, rater) for text in labels.texts
        ]
        return self._resolve(labels, abstains, NO_CALL, NO_CALL if rater.role == "model" else NOT_GIVEN)

    def _resolve(
        self, labels: Labels, is_special: Sequence[bool], special_code: int, blank_code: int
    ) -> Labels:
        """Rename the labels. Those that are special or missing get the code for that instead."""
        replacements: list[str | int] = []
        for label, has_code, count in zip(labels.texts, is_special, self._count_cases(labels), strict=True):
            if has_code:
                replacements.append(special_code)
            elif self._is_missing(label):
                self._missing_counts[clean_text(label)] += count
                replacements.append(blank_code)
            else:
                new_name = self.rename(label)
                replacements.append(new_name)
                key = normalise_label(self._resolve_alias(label))
                if key in self._new_names and normalise_label(new_name) != key:
                    self._renamed_counts[key, new_name] += count
        resolved = labels.relabel(replacements)
        return Labels(resolved.texts, np.where(labels.codes == BLANK, blank_code, resolved.codes))

    def _count_cases(self, labels: Labels) -> list[int]:
        """Count the cases that have each label."""
        if self._units is not None:
            labels = Labels(labels.texts, labels.codes[group_rows(labels.codes, self._units).first_rows])
        return list(labels.count_cells().tolist())

    def explain_no_calls(self, raw: Labels, calls: Labels, rater: RaterColumns) -> dict[NoCallReason, Flags]:
        """Return a mask of the rows without a call for each reason. `calls` is `raw` once resolved."""
        is_listed = raw.mask_cells([self.is_abstention(label) for label in raw.texts])
        is_implied = (
            raw.mask_cells([self._is_implied_no_call(label, rater) for label in raw.texts]) & ~is_listed
        )
        is_blank = rater.given & (calls.codes == NO_CALL) & ~is_listed & ~is_implied
        return {LISTED_IN_ABSTAIN: is_listed, _DONT_KNOW: is_implied, _BLANK_CALL: is_blank}

    def note_changes(self) -> None:
        """Note the headers that were matched loosely, and the labels that were read as blank or renamed."""
        if self._header_aliases:
            matched = sorted(self._header_aliases.values())
            self._log.note(
                Informs.NOTE,
                f"{format_count(len(matched), 'probability column')} matched a class only across "
                f"punctuation: {quote_list('label', matched)}.",
            )
        if self._missing_counts:
            cells = format_count(self._missing_counts.total(), "cell" if self._units is None else "answer")
            missing = quote_list("label", sorted(self._missing_counts))
            self._log.note(
                Informs.NOTE,
                f"Read as blank: {missing} ({cells}). A class of that name can be listed in classes.",
                in_print=f"Taken as missing: {missing}.",
            )
        if self._renamed_counts:
            old_names = {normalise_label(old): old for old in self._options.rename}
            changes = ", ".join(
                f"{quote_list('label', [old_names[key]])} to {quote_list('label', [new_name])} ({count:,})"
                for (key, new_name), count in sorted(self._renamed_counts.items())
            )
            self._log.note(
                Informs.NOTE,
                f"Renamed, with the number of diagnoses and calls: {changes}.",
                in_print=f"Labels were renamed or merged, with the number of diagnoses affected: {changes}.",
            )

    def note_absent_labels(self, labels_in_file: Iterable[str]) -> None:
        """Warn of the labels in `rename`, `unknown` and `abstain` that the table lacks.

        `labels_in_file` yields every label of the unfiltered table, and is read only if an option needs it.
        """
        if not (self._options.rename or self._options.unknown or self._options.abstain):
            return
        keys: set[str] = set()
        for label in labels_in_file:
            keys.update(map(normalise_label, (label, self._resolve_alias(label), self.rename(label))))
        for option in ("rename", "unknown", "abstain"):
            # A file of spellings may list any number that this study lacks.
            stated = [label for label in getattr(self._log.given, option) if label != RENAME_FILE]
            if absent := [label for label in stated if normalise_label(label) not in keys]:
                self._log.note(
                    Informs.WARNING,
                    f"The {option} option names {quote_list('label', absent)}, which is nowhere in the "
                    "table.",
                )
