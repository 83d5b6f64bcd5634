"""What may be published of the user's text. Nothing passes without a reason; the rest gets a placeholder."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import get_args

import numpy as np

from clineval.analyses.raters import each_run
from clineval.gate.classes import A_TITLE, AN_IDENTIFIER, FEWEST_FOR_A_REMARK, judged_classes
from clineval.gate.ledger import Ledger
from clineval.gate.people import Names, has_a_title, is_a_proper_name, is_nobody, possible_people
from clineval.inputs.cases import Cases, Factor, Flags
from clineval.inputs.coding.factors import MISSING_LEVEL
from clineval.inputs.coding.patients import MIXED_LEVEL
from clineval.inputs.names import suggests
from clineval.inputs.plain_words import (
    holds_a_code,
    holds_an_identifier,
    is_plain_label,
    is_plain_name,
    words_of,
)
from clineval.inputs.study import Study
from clineval.labels import find_label, fold, label_key
from clineval.options import Options
from clineval.results.estimates import Direction
from clineval.results.keys import (
    ALL_LEVELS,
    AVERAGE_AIDED,
    AVERAGE_READER,
    DOCTORS,
    LONE_MODEL,
    MAJORITY,
    NamedView,
    Role,
)
from clineval.results.quotes import Quote, reworded
from clineval.results.verdict import Verdict

OUR_WORDS = {
    *(LONE_MODEL, AVERAGE_READER, AVERAGE_AIDED, MAJORITY, DOCTORS),
    *(word for kind in (NamedView, Role, Direction, Verdict) for word in get_args(kind)),
}
RUN_AND_FOLD = ("run", "fold")  # what the results call those columns
_A_NAME = "With the name of a reader, or of a rater who may be one"
_COMMON_CODE = 20  # patients who share a code such as GSE90496; fewer may be the slides of one


class Rules:
    """Each method returns what to print for one kind of text, and enters that in the ledger."""

    def __init__(self, study: Study, options: Options, ledger: Ledger, cohorts: Collection[str]) -> None:
        """`cohorts` are those that are published."""
        cases = study.cases
        self._study, self._ledger, self._least = study, ledger, options.min_patients
        self._least_for_a_remark = max(options.min_patients, FEWEST_FOR_A_REMARK)
        self._levels = _patients_by_level(cases)
        self._models = [each.name for each in cases.with_role("model")]
        people = possible_people(study, options)
        self.doubtful = [name for name in people if not is_nobody(name)]
        kept = (name for name in options.classes if label_key(name) not in map(label_key, options.rename))
        self._declared = set(
            map(label_key, [*OUR_WORDS, *kept, *options.rename.values(), *study.family_names])
        )
        self._classes, common = judged_classes(
            cases, _cases_of(cohorts, study), people, self._least_for_a_remark
        )
        self._names = Names(self._people(), _words_in(common))
        passing = [
            name for name, objection in self._classes.items() if not (objection or self._names.stand_in(name))
        ]
        self._known_words = _words_in(
            [*passing, *(each for each in self._models if each not in self.doubtful)]
        )

    def _people(self) -> list[str]:
        """An aided read, or a rater such as "Smith with DeepNet", may also be named after a model."""
        readers, cases = self._study.identities.readers, self._study.cases
        unaided = [readers[each.name] for each in cases.with_role("reader")]
        others = [readers[each.name] for each in cases.with_role("aided")]
        others += [name for name in self.doubtful if not self._ledger.is_released(name)]
        for model in (name for name in self._models if name not in self.doubtful):
            beside = rf"(?<![^\W_]){re.escape(model)}(?![^\W_])"
            others = [re.sub(beside, "", name, flags=re.IGNORECASE).strip() for name in others]
        return [*unaided, *filter(None, others), *self._study.identities.doctors.values()]

    def label(self, text: str) -> str:
        """A class, a family, or a label that an option or a note names."""
        classes, key = self._study.cases.classes, label_key(text)
        place = find_label(text, classes)
        name = text if place is None else classes[place]
        if label_key(name) in self._declared:
            objection = ""
        elif self._names.stand_in(text):
            objection = _A_NAME
        elif place is not None:
            objection = self._classes[name]
        elif holds_an_identifier(text):
            objection = AN_IDENTIFIER
        elif is_plain_label(text, self._known_words):
            objection = ""
        else:
            objection = self._too_rare(self._study.origins.patients_by_label.get(key, 0))
        heading = "Other labels" if place is None else "Classes"
        return self._ledger.judged(heading, "label", label_key(name), text, objection)

    def _too_rare(self, patients: int) -> str:
        least = self._least_for_a_remark
        return "" if patients >= least else f"Not known to be shared by {least} patients"

    def rater(self, text: str) -> str:
        """As the results name them, in which the readers have their numbers already."""
        if text in self._study.identities.readers:
            return text
        place = find_label(text, self._models)
        name = text if place is None else self._models[place]
        if place is None or name in self.doubtful:
            objection = "Perhaps a person. List people in readers, and release only a model"
        else:
            objection = _A_NAME if self._names.stand_in(name) else ""
        return self._ledger.judged("Models", "rater", name, name, objection)

    def heading(self, text: str) -> str:
        """The name of a column that the user asked to see: a cohort, a subgroup or a characteristic."""
        text = self._without_file_names(text)
        objection = _A_NAME if self._names.stand_in(text) else ""
        return self._ledger.judged("Columns", "column", label_key(text), text, objection)

    def column(self, text: str) -> str:
        """The name of any column, or a pattern of names."""
        if find_label(text, list(self._study.cases.factors)) is not None:
            return self.heading(text)
        text = self._without_file_names(text)
        objection = "" if is_plain_name(text, self._known_words) else "With a word that could be a name"
        objection = _A_NAME if self._names.stand_in(text) else objection
        return self._ledger.judged("Columns", "column", label_key(text), text, objection)

    def _without_file_names(self, text: str) -> str:
        """Joined files that use one name for two columns put their own names in front of it."""
        for prefix, role in self._study.origins.file_prefixes.items():
            text = re.sub(rf"(?<!\w){re.escape(prefix)}", role, text, flags=re.IGNORECASE)
        return text

    def level(self, column: str, text: str) -> str:
        """Of a cohort, a subgroup, a characteristic, a run or a fold; or a value of a condition."""
        if text in (MISSING_LEVEL, MIXED_LEVEL, ALL_LEVELS):
            return text
        key = label_key(column), fold(text)
        source = self._study.columns_used.get(column, column) if column in RUN_AND_FOLD else column
        in_rows = self._study.origins.patients_by_value.get(key, 0)
        is_common_code = (
            holds_a_code(text)
            and max(self._levels[key], in_rows) >= _COMMON_CODE
            and not suggests(source, "numbered", "patient", "identifier")
        )
        if self._names.stand_in(text):
            objection = _A_NAME
        elif has_a_title(text) or (column == "run" and is_a_proper_name(text)):
            objection = A_TITLE
        elif self._holds_people(source) and not is_plain_name(text, self._known_words):
            objection = "In a column of people"
        elif holds_an_identifier(text) and not is_common_code and column != "run":  # a seed is any number
            objection = AN_IDENTIFIER
        elif self._levels[key] >= self._least or self._is_a_class(text):
            objection = ""
        else:
            objection = self._too_rare(in_rows)
        heading = f"Values of {column if column in RUN_AND_FOLD else self.column(column)}"
        return self._ledger.judged(heading, "level", key, text, objection)

    def _objection_to_a_name(self, text: str) -> str:
        if self._names.stand_in(text):
            return _A_NAME
        return A_TITLE if has_a_title(text) else AN_IDENTIFIER if holds_an_identifier(text) else ""

    def reader_group(self, text: str) -> str:
        """Of a group whose results are published."""
        objection = self._objection_to_a_name(text)
        return self._ledger.judged("Groups of readers", "group", fold(text), text, objection)

    def level_of_confidence(self, text: str) -> str:
        """The user listed it, or it is one of our own words for such a level."""
        objection = self._objection_to_a_name(text)
        return text and self._ledger.judged("Levels of confidence", "level", fold(text), text, objection)

    def _is_a_class(self, text: str) -> bool:
        return any(label_key(text) == label_key(name) and not why for name, why in self._classes.items())

    def _holds_people(self, column: str) -> bool:
        factor, people = self._study.cases.factors.get(column), self._study.identities.readers.values()
        names = {label_key(name) for name in (*people, *self.doubtful) if not is_plain_name(name)}
        levels = factor.levels if factor else ()
        is_of_doctors = find_label(column, [self._study.columns_used.get("referred_by", "")]) == 0
        return is_of_doctors or suggests(column, "people") or any(label_key(each) in names for each in levels)

    def prose(self, text: str) -> str:
        """What the authors wrote for print: the title, reasons for exclusion, answers to the checklist."""
        return self._names.replaced(
            text, lambda name: self._ledger.judged("Names in your text", "name", fold(name), name, _A_NAME)
        )

    def wording(self, text: str) -> str:
        """Our own words, with the user's that they quote."""
        return reworded(text, self._quoted)

    def _quoted(self, each: Quote) -> str:
        if each.kind == "level":
            return self.level(each.column, each.text)
        rules = {"label": self.label, "rater": self.rater, "column": self.column, "heading": self.heading}
        return rules[each.kind](each.text)


def _cases_of(cohorts: Collection[str], study: Study) -> Flags:
    if study.cohort is None:
        return np.ones(len(study.cases), dtype=bool)
    factor = study.cases.factors[study.cohort]
    return np.isin(factor.codes, [factor.levels.index(name) for name in cohorts])


def _words_in(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in words_of(text)}


def _patients_by_level(cases: Cases) -> Counter[tuple[str, str]]:
    """A fold or a run that several models have counts as the largest of them."""
    counts: Counter[tuple[str, str]] = Counter()

    def enter(column: str, factor: Factor, among: Flags | bool = True) -> None:
        patients = cases.patients_with(len(factor.levels), factor.codes, among=among).tolist()
        for level, number in zip(factor.levels, patients, strict=True):
            key = label_key(column), fold(level)
            counts[key] = max(counts[key], number)

    for column, factor in cases.factors.items():
        enter(column, factor)
    for run in (run for rater in cases.raters for run in each_run(rater)):
        if run.run is not None:
            enter(run.run.column, Factor((run.run.value,), np.zeros_like(run.calls)), run.given)
        if run.folds is not None:
            enter("fold", run.folds, run.given)
    return counts
