"""Pass every part of the results through the rules of privacy.

The gate walks through whatever the results hold, so a new kind of result cannot go round it. A text with no
rule of its own is judged as a label, and a value of a type that the gate does not know raises `TypeError`.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from typing import Any

import numpy as np

from clineval.core.errors import InputError
from clineval.core.labels import format_list
from clineval.inputs.privacy import split_publish
from clineval.inputs.study import Study
from clineval.privacy.options import list_options, publish_options
from clineval.privacy.small_groups import SmallGroups
from clineval.privacy.text_rules import OUR_WORDS, RUN_AND_FOLD, Ledger, TextRules
from clineval.questions.claims.results import Claim
from clineval.questions.participants.results import Characteristic
from clineval.questions.verdict.results import Concern, Decision, EarlierText, ReviewChanges
from clineval.results.doubts import Finding, Informs, WithheldFinding
from clineval.results.estimates import Caveat, Estimate, Estimates, Key
from clineval.results.finished import (
    PRIVATE_OPTION,
    Cohort,
    Disclosure,
    FinishedResults,
    PublishedResults,
    RaterFacts,
)
from clineval.results.keys import READER_GROUPS, REFERRED_BY, Group, Level, RaterKey
from clineval.results.lock import Lock, ModelChoices, Threshold
from clineval.results.metrics import Method, Metric
from clineval.results.reading import InputAccount, Note, ReadScales
from clineval.results.summaries import Size
from clineval.results.wording import quote

_TYPES_WITHOUT_TEXT = frozenset({type(None), bool, int, float, Metric, Method})
_CACHED_TYPES = frozenset({str, Group, Caveat})  # the same values of these come again and again


class _SmallGroupError(Exception):
    """A value is about a withheld group, so the nearest list or mapping must leave out its entry."""


def apply_gate(results: FinishedResults, study: Study) -> tuple[PublishedResults, Disclosure]:
    """Return the results that may be published, and the author's account of what was withheld.

    No number changes: what is published is a part of the results, with placeholders for some names.
    """
    names = [*results.classes, *study.family_names, *(rater.name for rater in study.cases.raters)]
    ledger = Ledger(split_publish(study, results.options), names)
    published = _Gate(results, study, ledger).publish_results()
    return published, ledger.disclosure


class _Gate:
    """Makes the published copy of one study's results."""

    def __init__(self, results: FinishedResults, study: Study, ledger: Ledger) -> None:
        self._results = results
        self._study = study
        self._ledger = ledger
        self._groups = SmallGroups(results, study.cases, ledger)
        self._rules = TextRules(study, results.options, ledger)
        self._metric_names = {metric.name for metric in results.metrics}
        self._our_names = {*self._metric_names, *results.family_views}
        self._rater_names = {rater.name for rater in study.cases.raters}
        self._cache: dict[tuple[type, Any], Any] = {}
        self._unchanged_parts: set[Any] = set()  # of estimates

    def publish_results(self) -> PublishedResults:
        """Return the results, with each of their fields as it may be published."""
        results = self._groups.drop_subset_counts(self._groups.blank_summaries(self._results))
        results = self._groups.count_withheld(results)
        # These go first, so that placeholders are numbered in the order of display.
        self._publish(results.classes)
        self._publish(results.cohorts)
        self._list_custom_metrics()
        listed_options = list_options(results.options, self._study, self._rules, self._metric_names)
        published: dict[str, Any] = {
            "options": publish_options(results.options, listed_options, self._rules),
            "reading": self._publish_account(results.reading, listed_options),
            "target_cohort": None,
        }
        if self._study.cohort and results.target_cohort:
            published["target_cohort"] = self._rules.judge_level(self._study.cohort, results.target_cohort)
        for field in fields(results):
            if field.name not in published:
                published[field.name] = self._publish(getattr(results, field.name))
        return PublishedResults(**published)

    def _list_custom_metrics(self) -> None:
        """List the names of the user's own metrics as published, and refuse one that names a person."""
        for metric in self._results.metrics:
            if metric.is_custom and self._rules.judge_prose("Your metrics", metric.name) != metric.name:
                raise InputError(
                    f'The name of your metric "{metric.name}" holds a name or an identifier of the study, '
                    'and would be published. Give it another: metrics={"name": function}.',
                    option="metrics",
                )

    def _publish(self, value: Any) -> Any:
        """Return any value as it may be published, or raise `_SmallGroupError`."""
        if type(value) in _TYPES_WITHOUT_TEXT:
            return value
        if type(value) is Estimate:  # first, since there are so many
            return self._publish_estimate(value)
        if type(value) not in _CACHED_TYPES:
            return self._publish_by_type(value)
        key = (type(value), value)
        if key not in self._cache:
            self._cache[key] = self._publish_by_type(value)
        return self._cache[key]

    def _publish_by_type(self, value: Any) -> Any:
        if self._is_about_small_group(value):
            raise _SmallGroupError
        match value:
            case list() | tuple() if not hasattr(value, "_fields"):
                return type(value)(_publish_entries(value, self._publish))
            case Enum() | np.number() | np.bool_() | Threshold():  # a threshold has numbers and our own words
                return value
            case str():
                return self._publish_text(value)
            case Level():
                return self._publish_level(value)
            case Caveat():
                return Caveat(value.kind, tuple(map(self._publish_detail, value.details)))
            case Estimates():
                return Estimates(self._publish(list(value)), value.metrics)
            case Characteristic():
                return self._publish_characteristic(value)
            case Cohort():
                return self._publish_cohort(value)
            case RaterFacts():
                return self._publish_facts(value)
            case Finding():
                return self._publish_finding(value)
            case Claim():  # the claimed figure was checked to be a number
                return replace(value, actual=self._publish(value.actual))
            case ReadScales():
                return self._publish_scales(value)
            case Decision():
                concerns = self._publish(value.concerns)
                return replace(value, concerns=concerns, without_cases=self._publish(value.without_cases))
            case Concern():
                return self._publish_concern(value)
            case Lock():
                return self._publish_lock(value)
            case ReviewChanges():
                return self._publish_changes(value)
            case EarlierText():
                return EarlierText(self._rules.judge_earlier_text(value.text))
            case np.ndarray() if value.dtype.kind in "fiub":
                return value
            case Mapping():
                return dict(_publish_entries(value.items(), lambda item: tuple(map(self._publish, item))))
        return self._publish_fields(value)

    def _is_about_small_group(self, value: Any) -> bool:
        match value:
            case Key() | RaterKey() | Finding():
                return self._groups.is_withheld(value.group, value.rater)
            case Cohort() | Characteristic():
                return self._groups.is_withheld(value.group)
        return isinstance(value, Group) and self._groups.is_withheld(value)

    def _publish_fields(self, value: Any) -> Any:
        """Return a named tuple or a dataclass with each field published, and refuse any other type."""
        if isinstance(value, tuple):
            return type(value)(*map(self._publish, value))
        if is_dataclass(value) and not isinstance(value, type):
            published = {field.name: self._publish(getattr(value, field.name)) for field in fields(value)}
            return replace(value, **published)
        raise TypeError(f"The gate has no rule for {type(value).__name__}, so it cannot be published.")

    def _publish_estimate(self, row: Estimate) -> Estimate:
        if self._groups.is_row_withheld(row):
            raise _SmallGroupError
        # Apart from their numbers, most rows hold only what has passed unchanged before.
        parts = {part for part in (*row.key, *row[1:]) if type(part) not in _TYPES_WITHOUT_TEXT}
        if parts <= self._unchanged_parts:
            return row
        published = self._publish_fields(row)
        if published == row:
            self._unchanged_parts |= parts
        return published

    def _publish_text(self, text: str) -> str:
        """Judge a text that is not known for something else as a label, which needs a reason to pass."""
        if text in self._our_names or (text in OUR_WORDS and text not in self._study.cases.classes):
            return text
        return self._rules.judge_rater(text) if text in self._rater_names else self._rules.judge_label(text)

    def _publish_level(self, level: Level) -> Level:
        column, value = level
        if column == REFERRED_BY and value in self._study.identities.doctors:
            return level
        if column == READER_GROUPS and value in self._study.reader_groups:
            return Level(column, self._rules.judge_chosen_text("Groups of readers", "group", value))
        heading = column if column in RUN_AND_FOLD else self._rules.judge_heading(column)
        return Level(heading, self._rules.judge_level(column, value))

    def _publish_detail(self, detail: str | float) -> str | float:
        return self._rules.judge_wording(detail) if isinstance(detail, str) else detail

    def _publish_cohort(self, cohort: Cohort) -> Cohort:
        subgroups = {
            self._rules.judge_heading(column): self._publish(sizes)
            for column, sizes in cohort.subgroups.items()
        }
        return replace(self._publish_fields(replace(cohort, subgroups={})), subgroups=subgroups)

    def _publish_facts(self, facts: RaterFacts) -> RaterFacts:
        subgroups = {
            group: size
            for group, size in facts.subgroups.items()
            if not self._groups.is_withheld(group, facts.name)
        }
        published: RaterFacts = self._publish_fields(facts._replace(subgroups=subgroups, runs={}, folds={}))
        return published._replace(
            runs=self._publish_parts(facts.runs, "run", facts.name),
            folds=self._publish_parts(facts.folds, "fold", facts.name),
        )

    def _publish_parts(self, sizes: Mapping[Group, Size], column: str, rater: str) -> dict[Group, Size]:
        """Return the sizes of runs or folds. A small one loses its name, but still counts as one of them."""
        published = {}
        for number, (group, size) in enumerate(sizes.items(), 1):
            if self._groups.is_withheld(group, rater):
                shown = Group(self._publish(group.cohort), Level(column, f"({number}, withheld)"))
            else:
                shown = self._publish(group)
            published[shown] = self._publish(size)
        return published

    def _publish_finding(self, finding: Finding) -> Finding:
        names_columns = finding.kind is WithheldFinding.WITHHELD_SUBGROUPS
        publish_name = self._rules.judge_heading if names_columns else self._publish
        return replace(
            finding,
            group=self._publish(finding.group),
            rater=self._publish(finding.rater),
            names=tuple(map(publish_name, finding.names)),
        )

    def _publish_characteristic(self, characteristic: Characteristic) -> Characteristic:
        column = characteristic.name
        pooled = self._groups.pool_levels(characteristic)
        heading = self._rules.judge_heading(column)
        if not self._rules.has_safe_quartiles(column):
            reason = "Quartiles of numbers as large as dates or record numbers"
            self._ledger.leave_out(column, reason, {"publish": column})
            pooled = pooled.without_quartiles()
        if pooled.quartiles is not None:
            self._ledger.publish("Quartiles of", heading)
        levels = {self._rules.judge_level(column, level): share for level, share in pooled.levels.items()}
        return replace(pooled, group=self._publish(pooled.group), name=heading, levels=levels)

    def _publish_scales(self, scales: ReadScales) -> ReadScales:
        confidence = {
            level: self._rules.judge_chosen_text("Levels of confidence", "level", word)
            for level, word in scales.confidence.items()
        }
        return replace(scales, confidence=confidence)

    def _publish_concern(self, concern: Concern) -> Concern:
        """Leave out the misses of runs that are withheld. The concern stays, as it decides the verdict."""
        misses = tuple(miss for miss in concern.misses if not self._groups.is_miss_withheld(miss))
        return Concern(concern.doubt, self._rules.judge_wording(concern.wording), self._publish(misses))

    def _publish_changes(self, since: ReviewChanges) -> ReviewChanges:
        return replace(
            since,
            options={name: self._publish(before) for name, before in since.options.items()},
            lead=self._publish(since.lead),
            changes=self._publish(since.changes),
            marks=self._publish(since.marks),
            dropped_cohorts=self._publish(since.dropped_cohorts),
            new_cohorts=self._publish(since.new_cohorts),
        )

    def _publish_lock(self, lock: Lock) -> Lock:
        """Publish a lock. Of one that was read from a file, only the names of this study are kept."""
        column = self._study.cohort
        is_new = self._study.lock is None
        cohort = self._rules.judge_level(column, lock.made_on.cohort) if column and is_new else ""
        models = {
            self._publish(name): self._publish_choices(choices) for name, choices in lock.models.items()
        }
        families = self._publish(lock.families) if is_new else tuple({} for _ in lock.families)
        made_on = replace(lock.made_on, cohort=cohort)
        model = self._publish(lock.model)
        return replace(lock, model=model, made_on=made_on, models=models, families=families)

    def _publish_choices(self, choices: ModelChoices) -> ModelChoices:
        names = [field.name for field in fields(choices) if field.name != "output"]  # a word of ours
        return replace(choices, **{name: self._publish(getattr(choices, name)) for name in names})

    def _publish_account(self, account: InputAccount, listed_options: Mapping[str, Any]) -> InputAccount:
        """Keep the flow and the notes that are for print, and no name of a column."""
        notes = []
        for note in account.notes:
            if note.in_print:
                wording = self._rules.judge_wording(note.in_print)
                notes.append(replace(note, wording=wording, in_print=wording, advice="", topic=""))
        if undeclared := self._rules.undeclared_raters:
            names = format_list(quote("text", self._rules.judge_rater(name)) for name in undeclared)
            wording = f"Analysed as models, and not named: {names}."
            notes.append(Note(Informs.NOTE, wording, in_print=wording))
        flow = tuple(
            replace(step, wording=self._rules.judge_step(step), condition=()) for step in account.flow
        )
        columns = {"patient": PRIVATE_OPTION} if "patient" in account.columns_used else {}
        return InputAccount(flow, tuple(notes), columns, account.hashes, listed_options)


def _publish_entries(entries: Iterable[Any], publish: Callable[[Any], Any]) -> list[Any]:
    """Return the published entries, without those that are about a withheld group."""
    published = []
    for entry in entries:
        try:
            published.append(publish(entry))
        except _SmallGroupError:
            continue
    return published
