"""All of the results pass the gate, whatever they hold, so a new kind of result cannot go round it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from typing import Any

import numpy as np

from clineval.core.labels import format_list
from clineval.inputs.privacy import split_publish
from clineval.inputs.study import Study
from clineval.privacy.cells import SmallCells
from clineval.privacy.ledger import Ledger
from clineval.privacy.options import list_options, publish_options
from clineval.privacy.rules import OUR_WORDS, RUN_AND_FOLD, Rules
from clineval.questions.claims.results import Claim
from clineval.questions.participants.results import Characteristic
from clineval.questions.verdict.results import Concern, Decision, FromEarlier, Since
from clineval.results.caveats import Caveat
from clineval.results.counts import Size
from clineval.results.doubts import Informs
from clineval.results.estimates import Estimate, Estimates, Key
from clineval.results.findings import Finding, WithheldFinding
from clineval.results.finished import Cohort, FinishedResults, RaterFacts
from clineval.results.keys import READER_GROUPS, REFERRED_BY, Group, Level, Place
from clineval.results.lock import Lock, ModelChoices, Threshold
from clineval.results.methods import Method
from clineval.results.metrics import Metric
from clineval.results.published import PRIVATE_OPTION, Disclosure, PublishedResults
from clineval.results.readers import ReadScales
from clineval.results.reading import Note, Reading

_WITHOUT_TEXT = frozenset({type(None), bool, int, float, Metric, Method})
_OFTEN_THE_SAME = frozenset({str, Group, Caveat})


class _TooSmallError(Exception):
    """Leaves out the entry of the nearest list or mapping."""


def through_the_gate(results: FinishedResults, study: Study) -> tuple[PublishedResults, Disclosure]:
    """No number changes: what is published is a part of the results, with placeholders for some names."""
    names = [*results.classes, *study.family_names, *(each.name for each in study.cases.raters)]
    ledger = Ledger(split_publish(study, results.options), names)
    cells = SmallCells(results, study.cases, ledger)
    passage = _Passage(results, study, Rules(study, results.options, ledger), cells, ledger)
    return passage.of_all(cells.with_counts(cells.without_summaries(results))), ledger.disclosure


class _Passage:
    def __init__(
        self, results: FinishedResults, study: Study, rules: Rules, cells: SmallCells, ledger: Ledger
    ) -> None:
        self._study, self._rules, self._cells, self._ledger = study, rules, cells, ledger
        self._least = results.options.min_patients
        self._metrics = {each.name for each in results.metrics}
        self._views = {*results.family_views}
        self._raters = {each.name for each in study.cases.raters}
        self._memory: dict[tuple[type, Any], Any] = {}
        self._unchanged: set[Any] = set()

    def of_all(self, results: FinishedResults) -> PublishedResults:
        # First, so that placeholders are numbered in the order of display.
        self(results.classes), self(results.cohorts)
        cohort, target = self._study.cohort, results.target_cohort
        options = list_options(results.options, self._study, self._rules, self._metrics)
        own = {
            "options": publish_options(results.options, options, self._rules),
            "reading": self._reading(results.reading, options),
            "target_cohort": cohort and target and self._rules.level(cohort, target),
        }
        rest = (each.name for each in fields(results) if each.name not in own)
        return PublishedResults(**own, **{name: self(getattr(results, name)) for name in rest})  # type: ignore[arg-type]

    def __call__(self, value: Any) -> Any:
        if type(value) in _WITHOUT_TEXT:
            return value
        if type(value) is Estimate:  # first, since there are so many
            return self._estimate(value)
        if type(value) not in _OFTEN_THE_SAME:
            return self._anew(value)
        if (key := (type(value), value)) not in self._memory:
            self._memory[key] = self._anew(value)
        return self._memory[key]

    def _anew(self, value: Any) -> Any:
        if self._is_too_small(value):
            raise _TooSmallError
        match value:
            case list() | tuple() if not hasattr(value, "_fields"):
                return type(value)(self._entries(value, self))
            case Enum() | np.number() | np.bool_():
                return value
            case str():
                return self._name(value)
            case Level():
                return self._level(value)
            case Caveat():
                return Caveat(value.kind, tuple(self._detail(each) for each in value.details))
            case Estimates():
                return Estimates(self(list(value)), value.metrics)
            case Characteristic():
                return self._characteristic(value)
            case Cohort():
                columns = {
                    self._rules.heading(name): self(levels) for name, levels in value.subgroups.items()
                }
                return replace(self._record(replace(value, subgroups={})), subgroups=columns)
            case RaterFacts():
                return self._facts(value)
            case Finding():
                return self._finding(value)
            case Claim():  # the figure was checked to be a number
                return replace(value, actual=self(value.actual))
            case Threshold():  # numbers and our own words
                return value
            case ReadScales():
                return replace(
                    value,
                    confidence={
                        at: self._rules.choice("Levels of confidence", "level", word)
                        for at, word in value.confidence.items()
                    },
                )
            case Decision():
                return replace(value, concerns=self(value.concerns), without_cases=self(value.without_cases))
            case Concern():
                # A run may have too few cases to be shown. The concern stays, since it decides the verdict.
                misses = [each for each in value.misses if each.mark.actual.cases >= self._least]
                return Concern(value.doubt, self._rules.wording(value.wording), self(tuple(misses)))
            case Lock():
                return self._lock(value)
            case Since():
                named = ("lead", "changes", "marks", "dropped_cohorts", "new_cohorts")
                options = {name: self(before) for name, before in value.options.items()}
                return replace(value, options=options, **{name: self(getattr(value, name)) for name in named})
            case FromEarlier():
                return FromEarlier(self._rules.from_earlier(value.text))
            case np.ndarray() if value.dtype.kind in "fiub":
                return value
            case Mapping():
                return dict(self._entries(value.items(), lambda item: (self(item[0]), self(item[1]))))
        return self._record(value)

    def _is_too_small(self, value: Any) -> bool:
        match value:
            case Key() | Place() | Finding():
                return self._cells.holds(value.group, value.rater)
            case Cohort() | Characteristic():
                return self._cells.holds(value.group)
        return isinstance(value, Group) and self._cells.holds(value)

    def _entries(self, entries: Iterable[Any], passed: Callable[[Any], Any]) -> list[Any]:
        kept = []
        for entry in entries:
            try:
                kept.append(passed(entry))
            except _TooSmallError:
                continue
        return kept

    def _estimate(self, row: Estimate) -> Estimate:
        """Most rows hold only what has passed unchanged before, apart from their numbers."""
        if self._cells.holds_row(row):
            raise _TooSmallError
        parts = {each for each in (*row.key, *row[1:]) if type(each) not in _WITHOUT_TEXT}
        if parts <= self._unchanged:
            return row
        if (passed := self._record(row)) == row:
            self._unchanged |= parts
        return passed

    def _record(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return type(value)(*[each if type(each) in _WITHOUT_TEXT else self(each) for each in value])
        if is_dataclass(value) and not isinstance(value, type):
            return replace(value, **{each.name: self(getattr(value, each.name)) for each in fields(value)})
        raise TypeError(f"The gate has no rule for {type(value).__name__}, so it cannot be published.")

    def _name(self, text: str) -> str:
        """Text that is not known for something else is judged as a label, which needs a reason to pass."""
        if (
            text in self._metrics
            or text in self._views
            or (text in OUR_WORDS and text not in self._study.cases.classes)
        ):
            return text
        return self._rules.rater(text) if text in self._raters else self._rules.label(text)

    def _choices(self, choices: ModelChoices) -> ModelChoices:
        named = (each.name for each in fields(choices) if each.name != "output")
        return replace(choices, **{name: self(getattr(choices, name)) for name in named})

    def _lock(self, lock: Lock) -> Lock:
        """Of one that was read from a file, only the names of this study are printed."""
        column, is_new = self._study.cohort, self._study.lock is None
        cohort = self._rules.level(column, lock.made_on.cohort) if column and is_new else ""
        models = {self(name): self._choices(each) for name, each in lock.models.items()}
        families = self(lock.families) if is_new else tuple({} for _ in lock.families)
        made_on = replace(lock.made_on, cohort=cohort)
        return replace(lock, model=self(lock.model), made_on=made_on, models=models, families=families)

    def _level(self, level: Level) -> Level:
        if level.column == REFERRED_BY and level.value in self._study.identities.doctors:
            return level
        if level.column == READER_GROUPS and level.value in self._study.reader_groups:
            return Level(READER_GROUPS, self._rules.choice("Groups of readers", "group", level.value))
        column = level.column if level.column in RUN_AND_FOLD else self._rules.heading(level.column)
        return Level(column, self._rules.level(*level))

    def _detail(self, detail: str | float) -> str | float:
        return self._rules.wording(detail) if isinstance(detail, str) else detail

    def _facts(self, facts: RaterFacts) -> RaterFacts:
        """A small run or fold has no results and needs no name, but still counts among the model's."""

        def parts(sizes: Mapping[Group, Size], column: str) -> dict[Group, Size]:
            def named(number: int, group: Group) -> Any:
                unnamed = Group(self(group.cohort), Level(column, f"({number}, withheld)"))
                return unnamed if self._cells.holds(group, facts.name) else self(group)

            return {named(number, group): self(size) for number, (group, size) in enumerate(sizes.items(), 1)}

        shown = {
            group: size for group, size in facts.subgroups.items() if not self._cells.holds(group, facts.name)
        }
        passed: RaterFacts = self._record(facts._replace(subgroups=shown, runs={}, folds={}))
        return passed._replace(runs=parts(facts.runs, "run"), folds=parts(facts.folds, "fold"))

    def _finding(self, finding: Finding) -> Finding:
        rule = self._rules.heading if finding.kind is WithheldFinding.WITHHELD_SUBGROUPS else self
        return replace(
            finding,
            group=self(finding.group),
            rater=self(finding.rater),
            names=tuple(map(rule, finding.names)),
        )

    def _characteristic(self, each: Characteristic) -> Characteristic:
        each, name = self._cells.pool(each), self._rules.heading(each.name)
        if not self._rules.has_safe_quartiles(each.name):
            why = "Quartiles of numbers as large as dates or record numbers"
            self._ledger.leave_out(each.name, why, {"publish": each.name})
            each = each.without_quartiles()
        if each.quartiles is not None:
            self._ledger.publish("Quartiles of", name)
        levels = {self._rules.level(each.name, level): share for level, share in each.levels.items()}
        return replace(each, group=self(each.group), name=name, levels=levels)

    def _reading(self, reading: Reading, options: Mapping[str, Any]) -> Reading:
        rules = self._rules

        def printed(note: Note) -> Note:
            words = rules.wording(note.in_print)
            return replace(note, wording=words, in_print=words, advice="", topic="")

        notes = [printed(each) for each in reading.notes if each.in_print]
        if rules.unnamed:
            told = f"Analysed as models, and not named: {format_list(map(rules.rater, rules.unnamed))}."
            notes.append(Note(Informs.NOTE, told, in_print=told))
        flow = tuple(replace(step, wording=rules.wording(step.wording)) for step in reading.flow)
        columns = {"patient": PRIVATE_OPTION} if "patient" in reading.columns_used else {}
        return Reading(flow, tuple(notes), columns, reading.hashes, options)
