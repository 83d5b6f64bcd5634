"""Judge what may be published of the user's text: what they declared, and what enough patients share."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np

from clineval.core.cases import Cases, Factor, Flags
from clineval.core.flags import PUBLISH_SEPARATOR
from clineval.core.labels import find_label, normalise_label
from clineval.core.options import Options
from clineval.engine.raters import get_runs
from clineval.inputs.coding.grouping import MISSING_LEVEL, MIXED_LEVEL
from clineval.inputs.layout.where import Condition, parse_conditions
from clineval.inputs.names import is_named_for_people
from clineval.inputs.privacy import MIN_PATIENTS_FOR_LABEL, collect_declared_labels, list_undeclared
from clineval.inputs.study import Study
from clineval.privacy.names import FullNames, NameFinder, find_other_forms, find_surnames, normalise_name
from clineval.questions import list_views
from clineval.questions.verdict.results import Verdict
from clineval.results import keys
from clineval.results.estimates import Direction
from clineval.results.finished import RARE_CLASSES, UNDECLARED_RATERS, Disclosure, Withheld
from clineval.results.reading import FlowStep
from clineval.results.wording import WITH_ARTICLE, Quote, mark_number, quote, replace_quotes

PlaceholderNoun = Literal["label", "level", "column", "name", "rater", "group"]

OUR_WORDS = {
    *(keys.LONE_MODEL, keys.AVERAGE_READER, keys.AVERAGE_AIDED, keys.MAJORITY, keys.DOCTORS),
    *(word for kind in (keys.Role, Direction, Verdict) for word in get_args(kind)),
    *("", *list_views()),
}
RUN_AND_FOLD = ("run", "fold")  # what the results call those columns
_HAS_A_NAME = "With the name of a reader, a doctor or an undeclared rater"
# A level with as many digits as a date or a record number may be one family's, or one day's list.
_MANY_DIGITS = 6
_MIN_PATIENTS_WITH_MANY_DIGITS = 20
# Numbers from these sizes up may be dates or record numbers, unless all of them are years.
_LARGE_WHOLE_NUMBER = 1000
_LARGE_NUMBER = 10_000
_YEARS = (1900, 2100)


class Ledger:
    """The gate's account: what it let through, and the placeholder for each thing that it did not."""

    def __init__(self, released: Sequence[str], in_use: Collection[str]) -> None:
        """`released` are the texts of the option publish. No placeholder may be one of the names `in_use`."""
        self._released = {normalise_label(text): text for text in released}
        self._unused = dict(self._released)
        self._in_use = set(map(normalise_label, in_use))
        self._published: dict[str, dict[str, str]] = {}
        self._withheld: dict[Hashable, Withheld] = {}
        self._last_numbers: Counter[PlaceholderNoun] = Counter()

    def is_released(self, text: str) -> bool:
        """Return whether the option publish names the text, and record that the entry was of use."""
        self._unused.pop(normalise_label(text), None)
        return normalise_label(text) in self._released

    def publish(self, heading: str, text: str) -> str:
        """Record under a heading that the text is published, and return it."""
        self._unused.pop(normalise_label(text), None)
        self._published.setdefault(heading, {}).setdefault(normalise_label(text), text)
        return text

    def judge(self, heading: str, noun: PlaceholderNoun, key: Hashable, text: str, objection: str) -> str:
        """Return the text or, if there is an objection that the user has not overruled, its placeholder.

        Texts with the same `noun` and `key` share a placeholder. With no heading, the text is not listed.
        """
        if not objection or self.is_released(text):
            return self.publish(heading, text) if heading else text
        if (noun, key) not in self._withheld:
            placeholder = self._make_placeholder(noun)
            self._withheld[noun, key] = Withheld(text, placeholder, objection, {"publish": text})
        return self._withheld[noun, key].placeholder

    def leave_out(self, text: str, reason: str, release: Mapping[str, Any], placeholder: str = "") -> None:
        """Record that what the text describes is left out, and which options would release it."""
        self._withheld.setdefault(text, Withheld(text, placeholder, reason, release))

    def _make_placeholder(self, noun: PlaceholderNoun) -> str:
        while True:
            self._last_numbers[noun] += 1
            number = self._last_numbers[noun]
            text = f"Rater {number}" if noun == "rater" else f"(withheld {noun} {number})"
            if normalise_label(text) not in self._in_use:
                return text

    @property
    def disclosure(self) -> Disclosure:
        """The account so far, for the author."""
        published = {heading: list(texts.values()) for heading, texts in self._published.items()}
        withheld = list(self._withheld.values())
        return Disclosure(published, withheld, list(self._released.values()), list(self._unused.values()))


class TextRules:
    """The rules for one study. Each `judge_` method returns what to print, and enters that in the ledger."""

    def __init__(self, study: Study, options: Options, ledger: Ledger) -> None:
        self._study = study
        self._ledger = ledger
        self._min_patients = max(options.min_patients, MIN_PATIENTS_FOR_LABEL)
        self._conditions = parse_conditions(options.where)
        self._declared_labels = collect_declared_labels(study, options)
        undeclared = list_undeclared(study, options)
        self._rare_classes = {entry.text for entry in undeclared if entry.kind == "label"}
        self.undeclared_raters = [entry.text for entry in undeclared if entry.kind == "rater"]
        self._patients_by_level = _count_patients_by_level(study)
        self._called_classes = _list_called_classes(study.cases)

        people = [*study.identities.readers.values(), *study.identities.doctors.values()]
        forms = [form for form in find_other_forms(people) if not self._is_ordinary(form)]
        surnames = [name for name in find_surnames(people) if not self._is_ordinary(name)]
        full_names = FullNames([*people, *self.undeclared_raters], self._is_ordinary)
        self._people = NameFinder([*people, *forms], study.origins.identifiers, full_names)
        self._possible_people = NameFinder(
            [*people, *forms, *surnames, *self.undeclared_raters], (), full_names
        )
        self._columns_of_people = {normalise_label(study.columns_used.get("referred_by", ""))}
        for column, factor in study.cases.factors.items():
            if any(map(self._possible_people.is_person, factor.levels)):
                self._columns_of_people.add(normalise_label(column))

    def _is_ordinary(self, words: str) -> bool:
        """Return whether part of a reader's name is a job or a class."""
        return is_named_for_people(words) or find_label(words, self._called_classes) is not None

    # Labels, raters, columns and levels

    def _find_objection_to_label(self, label: str) -> str:
        """Return why a label may not be published, or "" if it may."""
        classes = self._study.cases.classes
        key = normalise_label(label)
        index = find_label(label, classes)
        if key in self._declared_labels or (index is not None and classes[index] in OUR_WORDS):
            return ""
        if index is not None and classes[index] in self._rare_classes:
            return RARE_CLASSES
        if index is None and self._study.origins.patients_by_label.get(key, 0) < self._min_patients:
            return "Rare labels that are no class"
        # "Ask Dr Okafor" is a remark. Beside a reader called Hodgkin, a model's call is still a class.
        has_name = self._possible_people.contains_reader_name(label)
        return _HAS_A_NAME if has_name and find_label(label, self._called_classes) is None else ""

    def can_publish_label(self, label: str) -> bool:
        """Return whether a label is declared, or is shared by enough patients and names no reader."""
        return not self._find_objection_to_label(label)

    def judge_label(self, text: str) -> str:
        """Judge a class, a family, or a label that an option or a note names."""
        classes = self._study.cases.classes
        index = find_label(text, classes)
        heading = "Other labels" if index is None else "Classes"
        label = text if index is None else classes[index]
        objection = self._find_objection_to_label(label)
        return self._ledger.judge(heading, "label", normalise_label(label), label, objection)

    def judge_rater(self, text: str) -> str:
        """Judge a rater as the results name them, in which the readers have their numbers already."""
        if text in self._study.identities.readers or text == keys.LONE_MODEL:
            return text
        models = [model.name for model in self._study.cases.select_raters("model")]
        index = find_label(text, models)
        name = text if index is None else models[index]
        objection = UNDECLARED_RATERS if index is None or name in self.undeclared_raters else ""
        return self._ledger.judge("Models", "rater", name, name, objection)

    def judge_heading(self, text: str) -> str:
        """Judge the name of a column that the user asked to see, such as that of a subgroup."""
        # Joined files that use one name for two columns put their own names in front of it.
        for prefix, role in self._study.origins.file_prefixes.items():
            if text.lower().startswith(prefix.lower()):
                text = role + text[len(prefix) :]
        return self.judge_chosen_text("Columns", "column", text)

    def judge_chosen_text(self, heading: str, noun: PlaceholderNoun, text: str) -> str:
        """Judge text that the user chose to show, which only a person's name withholds."""
        if not text:
            return text
        objection = _HAS_A_NAME if self._possible_people.contains_reader_name(text) else ""
        return self._ledger.judge(heading, noun, normalise_label(text), text, objection)

    def _find_objection_to_level(self, column: str, text: str) -> str:
        """Return why a value of a column may not be published, or "" if it may."""
        source = self._study.columns_used.get(column, column) if column in RUN_AND_FOLD else column
        if normalise_label(source) in self._columns_of_people or is_named_for_people(source):
            return "In a column of people"
        if self._possible_people.contains_reader_name(text):
            return _HAS_A_NAME
        min_patients = self._min_patients
        if sum(map(str.isdigit, text)) >= _MANY_DIGITS and column != "run":  # a seed is any number
            min_patients = max(min_patients, _MIN_PATIENTS_WITH_MANY_DIGITS)
        n_patients = self._patients_by_level[normalise_label(column), normalise_label(text)]
        return "" if n_patients >= min_patients else f"Levels of under {min_patients} patients"

    def judge_level(self, column: str, text: str) -> str:
        """Judge a level of a cohort, a subgroup, a characteristic, a run or a fold."""
        if text in (MISSING_LEVEL, MIXED_LEVEL, keys.ALL_LEVELS):
            return text
        key = (normalise_label(column), normalise_label(text))
        objection = self._find_objection_to_level(column, text)
        heading = self.judge_heading(column) if column in self._study.cases.factors else column
        return self._ledger.judge(f"Values of {heading}", "level", key, text, objection)

    def has_safe_quartiles(self, column: str) -> bool:
        """Return whether a column's numbers are too small for dates or record numbers, or are released."""
        numbers = self._study.cases.factors[column].numbers
        values = np.array([]) if numbers is None else np.abs(numbers[~np.isnan(numbers)])
        if self._ledger.is_released(column) or not len(values):
            return True
        if _YEARS[0] <= values.min() and values.max() <= _YEARS[1]:
            return True
        are_like_codes = (values % 1 == 0).all() and np.median(values) >= _LARGE_WHOLE_NUMBER
        return not (are_like_codes or np.percentile(values, 75) >= _LARGE_NUMBER)

    # The authors' prose

    def judge_prose(self, heading: str, text: str) -> str:
        """Return what the authors wrote for print, without people's names and the study's identifiers."""
        shown = self._people.replace(text, self._judge_name_in_prose, self._classes_with_names)
        return self._ledger.publish(heading, shown)

    def judge_earlier_text(self, text: str) -> str:
        """Return text that an earlier folder published, without the names that this study withholds."""
        return self._possible_people.replace(text, self._judge_name_in_prose)

    def _judge_name_in_prose(self, text: str) -> str:
        objection = "Names and identifiers that were replaced in your text"
        return self._ledger.judge("", "name", normalise_name(text), " ".join(text.split()), objection)

    @cached_property
    def _classes_with_names(self) -> list[str]:
        """The published classes that hold a reader's name, as Hodgkin lymphoma may."""
        with_names = filter(self._people.contains_reader_name, self._study.cases.classes)
        return list(filter(self.can_publish_label, with_names))

    # Our own sentences

    def judge_wording(self, wording: str) -> str:
        """Judge each piece of the user's text in a sentence of ours. What passes stays marked, as "text"."""
        return replace_quotes(wording, self._judge_quote)

    def _judge_quote(self, piece: Quote) -> str:
        match piece.kind:
            case "number":
                return mark_number(piece.text)
            case "column" if not self._can_name_column(piece.text):
                return self._describe_column(piece)
            case "level":
                text = self.judge_level(piece.column, piece.text)
            case "label":
                text = self.judge_label(piece.text)
            case "rater":
                text = self.judge_rater(piece.text)
            case _:
                text = self.judge_heading(piece.text)
        return quote("text", text, pattern=piece.pattern)

    def _can_name_column(self, column: str) -> bool:
        """Return whether the user asked to see a column, or released its name."""
        is_shown = find_label(column, list(self._study.cases.factors)) is not None
        return is_shown or self._ledger.is_released(column)

    def _describe_column(self, piece: Quote) -> str:
        """Return our own words for a column that may not be named."""
        if piece.text in self._study.identities.unit:
            if piece.pattern == WITH_ARTICLE:
                return "$A_case"
            return "$Case" if piece.is_first else "$case"
        if piece.text == self._study.columns_used.get("patient"):
            words = "patient"
        elif find_label(piece.text, [condition.column for condition in self._conditions]) is not None:
            words = "a variable of the selection criteria"
        else:
            words = "a variable"
        return words.capitalize() if piece.is_first else words

    def judge_step(self, step: FlowStep) -> str:
        """Return the wording of a step of the flow. A condition of `where` passes whole or not at all."""
        for number, condition in enumerate(self._conditions, 1):
            if step.condition == tuple(condition.texts):
                return self._judge_condition(number, condition)
        return self.judge_wording(step.wording)

    def _judge_condition(self, number: int, condition: Condition) -> str:
        """Say why a condition left rows out, in our own words unless all of its own may be published."""
        text = PUBLISH_SEPARATOR.join(condition.texts)
        if self._can_publish_condition(condition):
            self._ledger.publish("Selection", text)
            return replace_quotes(condition.reason, lambda piece: quote("text", piece.text))
        criterion = f"selection criterion {number}"
        self._ledger.leave_out(text, "Conditions of where", {"publish": condition.texts}, criterion)
        return f"not meeting {criterion}"

    def _can_publish_condition(self, condition: Condition) -> bool:
        if all(map(self._ledger.is_released, condition.texts)):
            return True
        columns = list(self._study.cases.factors)
        index = find_label(condition.column, columns)
        if index is None or self._possible_people.contains_reader_name(
            PUBLISH_SEPARATOR.join(condition.texts)
        ):
            return False
        column = columns[index]
        if self._study.cases.factors[column].numbers is not None:
            return self.has_safe_quartiles(column)
        return not any(self._find_objection_to_level(column, value) for value in condition.values)


def _list_called_classes(cases: Cases) -> list[str]:
    """Return the classes that a model calls or, in a study of readers alone, that every reader calls."""
    models = cases.select_raters("model")
    calls = [set(np.unique(rater.calls).tolist()) for rater in models or cases.raters]
    codes = set.union(*calls) if models else set.intersection(*calls)
    return [name for code, name in enumerate(cases.classes) if code in codes]


def _count_patients_by_level(study: Study) -> Counter[tuple[str, str]]:
    """Count the patients of each level. A fold or a run that several models have counts as the largest."""
    cases = study.cases
    counts = Counter(study.origins.patients_by_value)

    def add_levels(column: str, factor: Factor, among: Flags | bool = True) -> None:
        patients = cases.count_patients(len(factor.levels), factor.codes, among=among).tolist()
        for level, n_patients in zip(factor.levels, patients, strict=True):
            key = (normalise_label(column), normalise_label(level))
            counts[key] = max(counts[key], n_patients)

    for column, factor in cases.factors.items():
        add_levels(column, factor)
    for rater in cases.raters:
        for run in get_runs(rater):
            if run.run is not None:
                add_levels(run.run.column, Factor((run.run.value,), np.zeros_like(run.calls)), run.given)
            if run.folds is not None:
                add_levels("fold", run.folds, run.given)
    return counts
