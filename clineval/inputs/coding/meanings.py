"""What each label of the input means: a class, perhaps renamed, or one of the ways of having none."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from clineval.errors import Problem
from clineval.inputs.cases import NO_CALL, NO_TRUTH, NOT_GIVEN, UNKNOWN_TRUTH, Flags, Ints
from clineval.inputs.coding.no_calls import BLANK_CALL, IMPLIED, LISTED, Reason
from clineval.inputs.coding.patients import group_by
from clineval.inputs.layout.columns import RaterColumns
from clineval.inputs.layout.score_columns import ScoreColumns
from clineval.inputs.log import Log
from clineval.inputs.tables.label_codes import BLANK, Labels
from clineval.labels import MISSING, counted, fitting_labels, label_key, quoted, tidy
from clineval.options import RENAME_FILE, Options
from clineval.results.doubts import Informs
from clineval.results.quotes import quotes

DONT_KNOW = frozenset(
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
NO_CALL_KEYS = frozenset({"nocall", "(nocall)", "no_call"})


class Meanings:
    """Applies `rename`, `unknown` and `abstain`, and counts what they did."""

    def __init__(
        self,
        options: Options,
        truth: Sequence[str],
        raters: Iterable[RaterColumns],
        log: Log,
        units: Ints | None = None,
    ) -> None:
        """`units` gives each row's unit, where several rows make one case and so repeat its labels."""
        self._units = units
        self._log = log
        self._options = options
        # Declared classes that differ only as spellings do, such as 250.0 and 250.00, stay apart.
        keys = Counter(map(label_key, options.classes))
        self._apart = {label.strip() for label in options.classes if keys[label_key(label)] > 1}
        self._rename = {label_key(old): tidy(new) for old, new in options.rename.items()}
        self._unknown = {label_key(label) for label in options.unknown}
        self._abstain = {label_key(label) for label in options.abstain}
        self._aliases: dict[str, str] = {}
        self._renamed: Counter[tuple[str, str]] = Counter()
        self._missing: Counter[str] = Counter()
        declared = [*options.classes, *options.rename, *options.rename.values()]
        self._named = {label_key(label) for label in (*declared, *options.unknown, *options.abstain)}
        self._truth_keys = {label_key(label) for label in truth}
        known = {label_key(label): tidy(label) for label in sorted([*declared, *truth], reverse=True)}
        for rater in raters:
            self._named.update(label_key(label) for label, _ in rater.scores)
            self._match_headers(rater.scores, known)

    def key(self, label: str) -> str:
        """Return what the spellings of one class have in common."""
        return label.strip() if label.strip() in self._apart else label_key(label)

    def spell(self, label: str) -> str:
        """Return the label as a class is shown."""
        return label.strip() if label.strip() in self._apart else tidy(label)

    def is_declared(self, label: str) -> bool:
        return label_key(label) in self._named

    def code(self, found: Labels, classes: Sequence[str]) -> Ints:
        """Return each cell's place among the classes."""
        places = {self.key(name): place for place, name in enumerate(classes)}
        return found.recode([places[self.key(text)] for text in found.texts])

    def _match_headers(self, scores: ScoreColumns, known: Mapping[str, str]) -> None:
        """Match headers to the `known` labels, given by key. R writes Colon/Rectum as Colon.Rectum."""
        headers = [header for header, _ in scores]
        own = set(map(label_key, headers))
        free = [label for key, label in known.items() if key not in own]
        for header, column in scores:
            if label_key(header) in known:
                continue
            fitting = [free[place] for place in fitting_labels(header, free)]
            if len(fitting) > 1:
                message = (
                    f'The probability column for "{header}" could be {quoted(fitting)}. '
                    "Say which with probabilities, as CLASS=COLUMN for each class."
                )
                self._log.problems.append(column.problem(message))
            elif fitting:
                self._aliases[label_key(header)] = fitting[0]
        keys = [self.key(self._unaliased(header)) for header in headers]
        if len(set(keys)) < len(keys):
            twins = [header for header, key in zip(headers, keys, strict=True) if keys.count(key) > 1]
            message = f"The probability columns for {quoted(twins)} name the same class. Keep one."
            self._log.problems.append(Problem(message, scores[0][1].option))

    def _unaliased(self, label: str) -> str:
        """Return the class whose name a header spells in its own way, or else the label itself."""
        return self._aliases.get(label_key(label), label)

    def renamed(self, label: str) -> str:
        label = self._unaliased(label)
        return self._rename.get(label_key(label), label)

    def in_option(self, labels: Sequence[str]) -> list[str]:
        """The labels of `classes`, a mix or the like, which may be written as before or as after `rename`."""
        targets = {label_key(label) for label in self._rename.values()}
        before = any(label_key(label) in self._rename.keys() - targets for label in labels)
        return [self.renamed(label) if before else self.spell(label) for label in labels]

    def _is_listed(self, label: str, keys: set[str]) -> bool:
        """Whether an option lists the label, as it is before or after `rename`."""
        return label_key(label) in keys or label_key(self.renamed(label)) in keys

    def is_abstention(self, label: str) -> bool:
        return self._is_listed(label, self._abstain)

    def _is_missing(self, label: str) -> bool:
        key = label_key(label)
        return (key in MISSING and key not in self._named) or not self.renamed(label)

    def _count_cases(self, found: Labels) -> list[int]:
        """Count the cases that have each label."""
        if self._units is not None:
            found = Labels(found.texts, found.codes[group_by(found.codes, self._units).first])
        return list(found.counts().tolist())

    def _resolved(self, found: Labels, is_special: Sequence[bool], special: int, blank: int) -> Labels:
        """Rename the labels. Those that are special or missing get the code for that instead."""
        meanings: list[str | int] = []
        for label, has_code, count in zip(found.texts, is_special, self._count_cases(found), strict=True):
            if has_code:
                meanings.append(special)
            elif self._is_missing(label):
                self._missing[tidy(label)] += count
                meanings.append(blank)
            else:
                meanings.append(new := self.renamed(label))
                key = label_key(self._unaliased(label))
                if key in self._rename and label_key(new) != key:
                    self._renamed[key, new] += count
        resolved = found.relabel(meanings)
        return Labels(resolved.texts, np.where(found.codes == BLANK, blank, resolved.codes))

    def of_truth(self, found: Labels) -> Labels:
        unknown = [self._is_listed(label, self._unknown) for label in found.texts]
        return self._resolved(found, unknown, UNKNOWN_TRUTH, NO_TRUTH)

    def of_calls(self, found: Labels, rater: RaterColumns) -> Labels:
        abstains = [self.is_abstention(label) or self._implies_no_call(label, rater) for label in found.texts]
        return self._resolved(found, abstains, NO_CALL, NO_CALL if rater.role == "model" else NOT_GIVEN)

    def no_calls(self, typed: Labels, calls: Labels, rater: RaterColumns) -> dict[Reason, Flags]:
        """The rows without a call, by reason. `calls` is what `of_calls` made of `typed`."""
        in_abstain = typed.among([self.is_abstention(label) for label in typed.texts])
        implied = typed.among([self._implies_no_call(label, rater) for label in typed.texts]) & ~in_abstain
        blank = rater.given & (calls.codes == NO_CALL) & ~in_abstain & ~implied
        return {LISTED: in_abstain, IMPLIED: implied, BLANK_CALL: blank}

    def _implies_no_call(self, label: str, rater: RaterColumns) -> bool:
        key = label_key(label)
        if key in self._named or key in self._truth_keys:
            return False
        return key in NO_CALL_KEYS or (
            rater.role != "model" and key.replace("_", "").rstrip(".!") in DONT_KNOW
        )

    def report(self, in_file: Iterable[str]) -> None:
        """`in_file` yields every label of the unfiltered table, and is read only if an option needs it."""
        log, options = self._log, self._options
        if self._aliases:
            matched = sorted(self._aliases.values())
            log.note(
                Informs.NOTE,
                f"{counted(len(matched), 'probability column')} matched a class only across punctuation: "
                f"{quotes('label', matched)}.",
            )
        if self._missing:
            cells = counted(sum(self._missing.values()), "cell" if self._units is None else "answer")
            log.note(
                Informs.NOTE,
                f"Read as blank: {quotes('label', sorted(self._missing))} ({cells}). "
                "A class of that name can be listed in classes.",
                in_print=f"Taken as missing: {quotes('label', sorted(self._missing))}.",
            )
        self._report_renamed()
        if options.rename or options.unknown or options.abstain:
            forms = (form for text in in_file for form in (text, self._unaliased(text), self.renamed(text)))
            seen = set(map(label_key, forms))
            for option in ("rename", "unknown", "abstain"):
                # A file of spellings may list any number that this study lacks.
                stated = [label for label in getattr(log.given, option) if label != RENAME_FILE]
                if absent := [label for label in stated if label_key(label) not in seen]:
                    log.note(
                        Informs.WARNING,
                        f"The {option} option names {quotes('label', absent)}, which is nowhere in the "
                        "table.",
                    )

    def _report_renamed(self) -> None:
        spelled = {label_key(old): old for old in self._options.rename}
        changes = [
            f"{quotes('label', [spelled[old]])} to {quotes('label', [new])} ({count:,})"
            for (old, new), count in sorted(self._renamed.items())
        ]
        if changes:
            self._log.note(
                Informs.NOTE,
                f"Renamed, with the number of diagnoses and calls: {', '.join(changes)}.",
                in_print="Labels were renamed or merged, with the number of diagnoses affected: "
                f"{', '.join(changes)}.",
            )
