"""What may be published of the user's text: what they declared, and what enough patients share."""

from collections import Counter
from functools import cached_property
from itertools import filterfalse
from typing import get_args

import numpy as np

from clineval.core.cases import Cases, Factor, Flags
from clineval.core.flags import BETWEEN_TEXTS
from clineval.core.labels import find_label, normalise_label
from clineval.core.options import Options
from clineval.engine.raters import each_run
from clineval.inputs.coding.grouping import MISSING_LEVEL, MIXED_LEVEL
from clineval.inputs.layout.where import Condition, parse_conditions
from clineval.inputs.names import is_named_for_people
from clineval.inputs.privacy import MIN_PATIENTS_FOR_LABEL, collect_declared_labels, list_undeclared
from clineval.inputs.study import Study
from clineval.privacy.ledger import Ledger, Noun
from clineval.privacy.names import FullNames, Names, find_other_forms, find_surnames, name_key
from clineval.questions import list_views
from clineval.questions.verdict.results import Verdict
from clineval.results import keys
from clineval.results.estimates import Direction
from clineval.results.published import RARE_CLASSES, UNDECLARED_RATERS
from clineval.results.quotes import Quote, mark_number, quote, render_wording, reworded, without_columns

OUR_WORDS = {
    *(keys.LONE_MODEL, keys.AVERAGE_READER, keys.AVERAGE_AIDED, keys.MAJORITY, keys.DOCTORS),
    *(word for kind in (keys.Role, Direction, Verdict) for word in get_args(kind)),
    *("", *list_views()),
}
RUN_AND_FOLD = ("run", "fold")  # what the results call those columns
_A_NAME = "With the name of a reader, a doctor or an undeclared rater"
# A level with as many digits as a date or a record number may be one family's, or one day's list.
_MANY_DIGITS, _FEWEST_WITH_MANY_DIGITS = 6, 20
_YEARS = (1900, 2100)


class Rules:
    """Each public method returns what to print for one kind of text, and enters that in the ledger."""

    def __init__(self, study: Study, options: Options, ledger: Ledger) -> None:
        self._study, self._ledger, self._least = study, ledger, options.min_patients
        self._conditions = parse_conditions(options.where)
        self._declared = collect_declared_labels(study, options)
        undeclared = list_undeclared(study, options)
        self._rare = {each.text for each in undeclared if each.kind == "label"}
        self.unnamed = [each.text for each in undeclared if each.kind == "rater"]
        self._levels = _count_levels(study)
        self._called = _list_called_classes(study.cases)
        people = [*study.identities.readers.values(), *study.identities.doctors.values()]
        forms, surnames = (
            list(filterfalse(self._is_ordinary, found))
            for found in (find_other_forms(people), find_surnames(people))
        )
        full_names = FullNames([*people, *self.unnamed], self._is_ordinary)
        self._people = Names([*people, *forms], study.origins.identifiers, full_names)
        self._possible_people = Names([*people, *forms, *surnames, *self.unnamed], (), full_names)
        self._columns_of_people = {
            normalise_label(name)
            for name, factor in study.cases.factors.items()
            if any(map(self._possible_people.is_person, factor.levels))
        } | {normalise_label(study.columns_used.get("referred_by", ""))}

    def _is_ordinary(self, words: str) -> bool:
        """Tell whether part of a reader's name is a job or a class."""
        return is_named_for_people(words) or find_label(words, self._called) is not None

    @cached_property
    def _classes_with_names(self) -> list[str]:
        """Return the published classes that hold a reader's name, as Hodgkin lymphoma may."""
        return list(filter(self.may_publish, filter(self._people.stand_in, self._study.cases.classes)))

    def _objection_to_label(self, label: str) -> str:
        cases, key = self._study.cases, normalise_label(label)
        place = find_label(label, cases.classes)
        if key in self._declared or (place is not None and cases.classes[place] in OUR_WORDS):
            return ""
        if place is not None and cases.classes[place] in self._rare:
            return RARE_CLASSES
        patients = self._study.origins.patients_by_label.get(key, 0)
        if place is None and patients < max(self._least, MIN_PATIENTS_FOR_LABEL):
            return "Rare labels that are no class"
        # "Ask Dr Okafor" is a remark. Beside a reader called Hodgkin, a model's call is still a class.
        is_a_remark = self._possible_people.stand_in(label) and find_label(label, self._called) is None
        return _A_NAME if is_a_remark else ""

    def may_publish(self, label: str) -> bool:
        """Tell whether a label is declared, or is shared by enough patients and names no reader."""
        return not self._objection_to_label(label)

    def label(self, text: str) -> str:
        """Judge a class, a family, or a label that an option or a note names."""
        classes = self._study.cases.classes
        place = find_label(text, classes)
        heading, text = ("Other labels", text) if place is None else ("Classes", classes[place])
        return self._ledger.judge(
            heading, "label", normalise_label(text), text, self._objection_to_label(text)
        )

    def rater(self, text: str) -> str:
        """Judge a rater as the results name them, in which the readers have their numbers already."""
        models = [each.name for each in self._study.cases.select_raters("model")]
        if text in self._study.identities.readers or text == keys.LONE_MODEL:
            return text
        place = find_label(text, models)
        name = text if place is None else models[place]
        objection = UNDECLARED_RATERS if place is None or name in self.unnamed else ""
        return self._ledger.judge("Models", "rater", name, name, objection)

    def heading(self, text: str) -> str:
        """Judge the name of a column that the user asked to see, such as that of a subgroup."""
        # Joined files that use one name for two columns put their own names in front of it.
        for prefix, role in self._study.origins.file_prefixes.items():
            text = role + text[len(prefix) :] if text.lower().startswith(prefix.lower()) else text
        return self.choice("Columns", "column", text)

    def choice(self, heading: str, noun: Noun, text: str) -> str:
        """Judge text that the user chose to show, which only a person's name withholds."""
        objection = _A_NAME if self._possible_people.stand_in(text) else ""
        return text and self._ledger.judge(heading, noun, normalise_label(text), text, objection)

    def _objection_to_level(self, column: str, text: str) -> str:
        source = self._study.columns_used.get(column, column) if column in RUN_AND_FOLD else column
        if normalise_label(source) in self._columns_of_people or is_named_for_people(source):
            return "In a column of people"
        if self._possible_people.stand_in(text):
            return _A_NAME
        least = max(self._least, MIN_PATIENTS_FOR_LABEL)
        if sum(map(str.isdigit, text)) >= _MANY_DIGITS and column != "run":  # a seed is any number
            least = max(least, _FEWEST_WITH_MANY_DIGITS)
        is_shared = self._levels[normalise_label(column), normalise_label(text)] >= least
        return "" if is_shared else f"Levels of under {least} patients"

    def level(self, column: str, text: str) -> str:
        """Judge a level of a cohort, a subgroup, a characteristic, a run or a fold."""
        if text in (MISSING_LEVEL, MIXED_LEVEL, keys.ALL_LEVELS):
            return text
        key, objection = (
            (normalise_label(column), normalise_label(text)),
            self._objection_to_level(column, text),
        )
        whose = self.heading(column) if column in self._study.cases.factors else column
        return self._ledger.judge(f"Values of {whose}", "level", key, text, objection)

    def has_safe_quartiles(self, column: str) -> bool:
        """Tell whether a column's numbers are too small for dates or record numbers, or are released."""
        numbers = self._study.cases.factors[column].numbers
        values = np.array([]) if numbers is None else np.abs(numbers[~np.isnan(numbers)])
        if self._ledger.is_released(column) or not len(values):
            return True
        if _YEARS[0] <= values.min() and values.max() <= _YEARS[1]:
            return True
        is_long = (values % 1 == 0).all() and np.median(values) >= 1000
        return not (is_long or np.percentile(values, 75) >= 10_000)

    def prose(self, heading: str, text: str) -> str:
        """Return what the authors wrote for print, without people's names and the study's identifiers."""
        shown = self._people.replace(text, self._name_in_prose, self._classes_with_names)
        self._ledger.publish(heading, shown)
        return shown

    def from_earlier(self, text: str) -> str:
        """Return text that an earlier folder published, without the names that this study withholds."""
        return self._possible_people.replace(text, self._name_in_prose)

    def _name_in_prose(self, text: str) -> str:
        why = "Names and identifiers that were replaced in your text"
        return self._ledger.judge("", "name", name_key(text), " ".join(text.split()), why)

    def wording(self, text: str) -> str:
        """Return a sentence of ours, in which any of the user's text is marked with `quote`."""
        for number, condition in enumerate(self._conditions, 1):
            if condition.reason in text:
                text = text.replace(condition.reason, self._reason(number, condition))
        return reworded(without_columns(text, self._describe_column), self._quoted)

    def _reason(self, number: int, condition: Condition) -> str:
        """Say why a condition left rows out, in our own words unless all of its own may be published."""
        whole, factors = BETWEEN_TEXTS.join(condition.texts), list(self._study.cases.factors)
        if all(map(self._ledger.is_released, condition.texts)):
            is_shown = True
        elif (place := find_label(condition.column, factors)) is None or self._possible_people.stand_in(
            whole
        ):
            is_shown = False
        elif self._study.cases.factors[factors[place]].numbers is not None:
            is_shown = self.has_safe_quartiles(factors[place])
        else:
            is_shown = not any(self._objection_to_level(factors[place], each) for each in condition.values)
        if is_shown:
            self._ledger.publish("Selection", whole)
            return render_wording(condition.reason)
        criterion = f"selection criterion {number}"
        self._ledger.leave_out(whole, "Conditions of where", {"publish": condition.texts}, criterion)
        return f"not meeting {criterion}"

    def _describe_column(self, column: str) -> str:
        """Return our own words for a column that the user did not ask to see, and otherwise nothing."""
        if find_label(column, list(self._study.cases.factors)) is not None or self._ledger.is_released(
            column
        ):
            return ""
        if column in self._study.identities.unit:
            return "case"
        if column == self._study.columns_used.get("patient"):
            return "patient"
        is_selected = find_label(column, [each.column for each in self._conditions]) is not None
        return "a variable of the selection criteria" if is_selected else "a variable"

    def _quoted(self, each: Quote) -> str:
        """Judge one marked piece. It stays marked, so that the report leaves it as it is."""
        if each.kind == "number":
            return mark_number(each.text)
        if each.kind == "level":
            return quote("text", self.level(each.column, each.text))
        judge = {"label": self.label, "rater": self.rater}.get(each.kind, self.heading)
        return quote("text", judge(each.text))


def _list_called_classes(cases: Cases) -> list[str]:
    """Return the classes that a model calls or, in a study of readers alone, that every reader calls."""
    models = cases.select_raters("model")
    calls = [set(np.unique(rater.calls).tolist()) for rater in models or cases.raters]
    places = set.union(*calls) if models else set.intersection(*calls)
    return [name for place, name in enumerate(cases.classes) if place in places]


def _count_levels(study: Study) -> Counter[tuple[str, str]]:
    """Count the patients of each level. A fold or a run that several models have counts as the largest."""
    cases, counts = study.cases, Counter(study.origins.patients_by_value)

    def enter(column: str, factor: Factor, among: Flags | bool = True) -> None:
        patients = cases.count_patients(len(factor.levels), factor.codes, among=among).tolist()
        for level, number in zip(factor.levels, patients, strict=True):
            key = normalise_label(column), normalise_label(level)
            counts[key] = max(counts[key], number)

    for column, factor in cases.factors.items():
        enter(column, factor)
    for run in (run for rater in cases.raters for run in each_run(rater)):
        if run.run is not None:
            enter(run.run.column, Factor((run.run.value,), np.zeros_like(run.calls)), run.given)
        if run.folds is not None:
            enter("fold", run.folds, run.given)
    return counts
