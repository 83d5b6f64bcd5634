"""Which classes are diagnoses, and which may be someone's remark about a patient."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from clineval.analyses.raters import each_run
from clineval.gate.people import has_a_title
from clineval.inputs.cases import Cases, Flags, Ints, Rater
from clineval.inputs.plain_words import holds_an_identifier, is_plain_label

# Lowering min_patients shows small groups. It must not also let out every remark.
FEWEST_FOR_A_REMARK = 5
AN_IDENTIFIER = "With a date or a long number"
A_TITLE = "With what reads as a person's name"


class Judged(NamedTuple):
    objections: dict[str, str]  # for each class; empty if it may be published
    common: list[str]  # those beyond doubt: many patients have them, or a model scores them


def judged_classes(cases: Cases, published: Flags, possible_people: Collection[str], least: int) -> Judged:
    """`published` are the cases of the cohorts that are shown."""
    models = [run for model in cases.with_role("model") for run in each_run(model)]
    people = [each for each in cases.raters if each.role != "model"]
    scored = np.zeros(len(cases.classes), dtype=bool)
    for held in filter(None, (model.probabilities for model in models)):
        scored |= held.outputs

    def patients(*columns: Ints, among: Flags = published) -> Ints:
        return cases.patients_with(len(cases.classes), *columns, among=among)

    common = scored | (patients(cases.truth) >= FEWEST_FOR_A_REMARK)
    diagnosed = patients(cases.truth, *_calls(each for each in models if each.name not in possible_people))
    every_label = [cases.truth, *_calls([*models, *people])]
    written, withheld = patients(*every_label), patients(*every_label, among=~published)
    # Diagnoses may be known by their codes.
    are_codes = holds_an_identifier(cases.classes[int(np.argmax(written))])

    def objection(place: int, name: str) -> str:
        if common[place]:
            return ""
        if holds_an_identifier(name) and not are_codes:
            return AN_IDENTIFIER
        if has_a_title(name):
            return A_TITLE
        if withheld[place] and not written[place]:
            return "Only in a cohort that is withheld"
        if not written[place]:  # as when a patient's calls were combined
            return "" if is_plain_label(name) else "In no case that is scored"
        return (
            ""
            if diagnosed[place] or written[place] >= least
            else f"Written by readers alone, for under {least} patients"
        )

    objections = {name: objection(place, name) for place, name in enumerate(cases.classes)}
    return Judged(objections, cases.classes_where(common))


def _calls(raters: Iterable[Rater]) -> list[Ints]:
    """With the later choices of a differential."""
    return [
        codes for each in raters for codes in (each.calls, *(() if each.ranked is None else each.ranked.T))
    ]
