"""Run the steps that turn the columns of a study into its integer-coded cases."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.core.cases import NO_TRUTH, NOT_GIVEN, Cases, Factor, Ints
from clineval.core.errors import InputError, Problem
from clineval.core.labels import normalise_label
from clineval.core.options import Options
from clineval.inputs.coding.classes import (
    check_codes,
    check_common_labels,
    check_decimal_codes,
    choose_class_names,
    order_classes,
    refuse_reader_names,
)
from clineval.inputs.coding.grouping import (
    RowGroups,
    check_units,
    code_factor,
    code_patients,
    code_units,
    group_by_unit,
    number_doctors,
    read_doctors,
)
from clineval.inputs.coding.hierarchy import FamilyTree
from clineval.inputs.coding.label_resolver import LabelResolver, read_choices
from clineval.inputs.coding.raters import RaterAnswers, RaterBuilder, combine_runs
from clineval.inputs.coding.readers import add_confidence_and_time
from clineval.inputs.coding.scores import read_confidence, read_scores
from clineval.inputs.layout.arrange import drop_unassessed
from clineval.inputs.layout.columns import ColumnLayout, RaterColumns
from clineval.inputs.limits import check_size
from clineval.inputs.log import Log
from clineval.inputs.study import Identities
from clineval.inputs.tables.cell_values import Labels
from clineval.inputs.tables.column import Column, make_problem_for_cells
from clineval.results.doubts import Informs
from clineval.results.reading import FlowStep

_OPTIONS_NEEDING_TRUTH = ("aim", "locked", "referred_by")
_OPTIONS_NEEDING_PROBABILITIES = ("min_confidence", "training_mix", "recalibrate")
_MIN_CALLS_TO_COMPARE = 10  # a reader of fewer cases may well have used none of the reference's labels


def code_cases(
    layout: ColumnLayout, private: Collection[str], tree: FamilyTree, options: Options, log: Log
) -> tuple[Cases, Identities, LabelResolver]:
    """Return the coded cases, their private identifiers, and the rules by which their labels were read.

    `private` holds the names of the columns of identifiers, which cannot be factors.
    """
    if layout.unit is not None:
        log.entry = "row"
    layout = _drop_unread_cases(layout, options, log)
    n_rows = len(layout.rows)

    # Read every column, and collect the problems.
    truth = _read_truth(layout, log)
    unit_codes = None if layout.unit is None else code_units(layout.unit)
    resolver = LabelResolver(options, truth.texts, layout.raters, log, unit_codes)
    truth = resolver.resolve_truth(truth)
    declared = resolver.resolve_option(_get_declared_classes(layout, options))
    answers = _read_all_answers(layout, truth, declared, resolver, options, log)
    patient_ids = None if layout.patient is None else layout.patient.to_levels(log)
    patients = np.arange(n_rows) if patient_ids is None else code_patients(patient_ids, log)
    factors = _code_factors(layout, private, int(patients.max()) + 1, log)
    check_codes(layout, options, log)
    log.stop_on_problems()  # after other problems, those that follow would only mislead
    log.problems += _find_unmet_needs(layout, truth, answers, options)
    log.stop_on_problems()
    resolver.note_changes()
    resolver.note_absent_labels(_iterate_labels_in_file(layout, options))

    # Name the classes.
    names = _name_classes(declared, truth, answers, resolver, log)
    readers = {rater.name: rater.private_name for rater in layout.raters if rater.role != "model"}
    locate = partial(_locate_labels, layout, resolver, options)
    refuse_reader_names(names, declared, readers.values(), locate)
    check_size(n_rows, len(names) * sum(rater.scores is not None for rater in answers))
    # Coded by key, so that two spellings of one diagnosis are not two diagnoses of a patient.
    truth = truth.relabel([resolver.make_key(text) for text in truth.texts])

    # Combine the rows of each unit into a case.
    doctors = None if layout.referred_by is None else read_doctors(layout.referred_by, log)
    groups = None
    if layout.unit is not None:
        cohort = None if layout.cohort is None else factors[layout.cohort.name]
        groups, truth = _group_into_cases(layout.unit, patients, truth, cohort, options, log)
        factors = {name: groups.combine_factor(name, factor, log) for name, factor in factors.items()}
        if doctors is not None:
            doctors = groups.combine_factor(str(options.referred_by), doctors, log)
    first_rows = np.arange(n_rows) if groups is None else groups.first_rows

    # Order the classes, and code the truth and the raters by that order.
    sizes = dict(zip(truth.texts, truth.count_cells().tolist(), strict=True))
    classes = order_classes(names, declared, sizes, options.ordered, resolver, locate, log)
    if not (declared or options.ordered):
        classes = tree.sort_by_family(classes, resolver)
    truth_codes = truth.recode([classes.index(names[key]) for key in truth.texts])
    doctor_codes, doctor_names = (None, {}) if doctors is None else number_doctors(doctors, truth_codes, log)
    builder = RaterBuilder(classes, truth_codes, resolver, groups, options.min_confidence, log)
    raters_by_columns = {rater.columns: builder.build(rater) for rater in answers}
    raters, scales = add_confidence_and_time(raters_by_columns, groups, options, log)

    cases = Cases(
        classes=classes,
        truth=truth_codes,
        patient=patients[first_rows],
        raters=combine_runs(raters, len(classes), options.min_confidence),
        origin=first_rows,
        factors=factors,
        ordered=options.ordered,
        doctor=doctor_codes,
        scales=scales,
    )
    unit_ids = {}
    if layout.unit is not None and options.unit != "patient":
        unit_ids[layout.unit.name] = layout.unit.to_levels().decode()
    identities = Identities(
        rows=tuple(layout.rows.tolist()),
        cases=None if layout.case is None else layout.case.to_levels().decode(),
        patients=None if patient_ids is None else patient_ids.decode(),
        readers=readers,
        doctors=doctor_names,
        unit=unit_ids,
        links=None if layout.viewer is None else tuple(layout.viewer.get_cells().tolist()),
        origin_of_row=None if groups is None else first_rows[groups.group_of_row],
    )
    return cases, identities, resolver


def _drop_unread_cases(layout: ColumnLayout, options: Options, log: Log) -> ColumnLayout:
    """Leave out the cases that no model was given and that every reader left blank."""
    is_assessed = np.zeros(len(layout.rows), dtype=bool)
    resolver = LabelResolver(
        options, (), layout.raters, Log()
    )  # notes are made later, of the cases that stay
    for rater in layout.raters:
        if rater.role == "model" or not rater.choices:
            is_assessed |= rater.given
        elif not is_assessed.all():
            with log.collect_problems():
                calls = read_choices(rater.choices[0], options.ranked_separator)[0]
                is_assessed |= resolver.resolve_calls(calls, rater).codes != NOT_GIVEN
    if log.problems or is_assessed.all() or not is_assessed.any():
        return layout
    return drop_unassessed(layout, is_assessed, "assessed by no model or reader", options, log)


def _read_truth(layout: ColumnLayout, log: Log) -> Labels:
    """Return the labels of the reference standard; blank throughout if there is none, or it has a problem."""
    if layout.truth is not None:
        with log.collect_problems():
            return read_choices(layout.truth)[0]
    return Labels([], np.full(len(layout.rows), NO_TRUTH))


def _get_declared_classes(layout: ColumnLayout, options: Options) -> Sequence[str]:
    """Return the option `classes` or, for ordered classes without it, the categories of the truth."""
    if not options.classes and options.ordered and layout.truth is not None:
        return layout.truth.categories
    return options.classes


def _read_all_answers(
    layout: ColumnLayout,
    truth: Labels,
    declared: list[str],
    resolver: LabelResolver,
    options: Options,
    log: Log,
) -> list[RaterAnswers]:
    """Read each rater's answers, and check that they have labels in common with the truth."""
    all_answers = []
    min_calls = min(_MIN_CALLS_TO_COMPARE, len(layout.rows))
    for rater in layout.raters:
        with log.collect_problems():
            answers = _read_answers(rater, resolver, options, log)
            all_answers.append(answers)
            calls = []
            if answers.choices and (
                rater.role == "model" or answers.choices[0].count_cells().sum() >= min_calls
            ):
                calls = answers.choices[0].texts
            headers = [resolver.rename(label) for label, _ in rater.scores]
            check_common_labels(truth.texts, calls, headers, declared, rater, log.likely.get("codes"))
    return all_answers


def _read_answers(rater: RaterColumns, resolver: LabelResolver, options: Options, log: Log) -> RaterAnswers:
    raw_choices = []
    for column in rater.choices:
        raw_choices += read_choices(column, options.ranked_separator)
    choices = [resolver.resolve_calls(labels, rater) for labels in raw_choices]
    scores = confidence = None
    with log.collect_problems():
        scores = read_scores(rater, options.scale, log)
        confidence = read_confidence(rater, options.scale, log)
    if not choices:
        return RaterAnswers(rater, [], scores, {}, confidence)
    if not raw_choices[0].texts and scores is not None:
        note = "No prediction was reported, so the most probable class was taken"
        log.tally(Informs.NOTE, note, rater.title, rater.given, in_print=note)
        return RaterAnswers(rater, [], scores, {})
    if (choices[0].codes == NOT_GIVEN).all():
        message = (
            f'The reader "{rater.private_name}" has no call among these cases. Leave them out of readers.'
        )
        raise InputError(message, option=rater.option, column=rater.choices[0].name)
    no_calls = resolver.explain_no_calls(raw_choices[0], choices[0], rater)
    return RaterAnswers(rater, choices, scores, no_calls, confidence)


def _code_factors(
    layout: ColumnLayout, private: Collection[str], n_patients: int, log: Log
) -> dict[str, Factor]:
    factors = {}
    for name, column in layout.factors.items():
        with log.collect_problems():
            factors[name] = code_factor(column, private, n_patients, log)
    return factors


def _find_unmet_needs(
    layout: ColumnLayout, truth: Labels, answers: list[RaterAnswers], options: Options
) -> Iterator[Problem]:
    """Yield a problem for each option that needs something which the table lacks."""
    if layout.truth is None:
        if len(answers) < 2:
            text = "Without a truth column only agreement can be measured, and that needs two raters or more."
            yield Problem(text, "truth")
        for option in _OPTIONS_NEEDING_TRUTH:
            if getattr(options, option):
                yield Problem(f"{option} needs a reference standard. Name it with truth.", option)
    elif not truth.texts:
        yield layout.truth.make_problem(f'No case has a reference diagnosis in column "{layout.truth.name}".')
    if options.referred_for and layout.referred_by is None:
        yield Problem("referred_for needs the column referred_by.", "referred_by")
    if options.unit == "patient" and layout.patient is None:
        text = 'With unit "patient", name the column that identifies the person, with the patient option.'
        yield Problem(text, "patient")
    if options.scale == "score":
        for option in _OPTIONS_NEEDING_PROBABILITIES:
            if getattr(options, option):
                yield Problem(f'{option} needs probabilities, and scale is "score".', option)
    roles_with_scores = {
        rater.columns.role for rater in answers if rater.scores or rater.confidence is not None
    }
    unmet = []
    if options.min_confidence is not None and "model" not in roles_with_scores:
        unmet.append("min_confidence")
    if options.scale != "probability" and not roles_with_scores:
        unmet.append("scale")
    if unmet:
        text = (
            f"{' and '.join(unmet)} needs a model's probabilities. Name them with the probabilities option."
        )
        yield Problem(text, unmet[0])
    if options.confidence_levels and not options.reader_confidence:
        yield Problem("confidence_levels needs reader_confidence.", "reader_confidence")


def _name_classes(
    declared: list[str], truth: Labels, answers: list[RaterAnswers], resolver: LabelResolver, log: Log
) -> dict[str, str]:
    """Return each class's name by its key, from the labels of the options, the truth and all raters."""
    columns = [truth]
    headers = []
    for rater in answers:
        columns += rater.choices
        if rater.scores is not None:
            headers += [resolver.rename(label) for label in rater.scores.labels]
    names = choose_class_names(declared, columns, headers, resolver, log)
    check_decimal_codes(names, columns, resolver)
    return names


def _group_into_cases(
    unit: Column, patients: Ints, truth: Labels, cohort: Factor | None, options: Options, log: Log
) -> tuple[RowGroups, Labels]:
    """Return the groups of rows that are scored as one case and their truth, and add a step to the flow."""
    check_units(unit, patients)
    column = None if options.unit == "patient" else unit.name
    groups, truth_codes = group_by_unit(code_units(unit), column, truth.codes, cohort, log)
    counted_as = "patients" if len(groups) == len(np.unique(patients)) else "cases"
    log.flow.append(
        FlowStep(f"$Records combined into one for each {groups.noun}", len(groups), counted_as, combines=True)
    )
    return groups, Labels(truth.texts, truth_codes)


def _locate_labels(
    layout: ColumnLayout, resolver: LabelResolver, options: Options, message: str, labels: Sequence[str]
) -> Problem:
    """Return a problem that points to the cells which hold any of the labels."""
    keys = set(map(normalise_label, labels))
    cells = []
    for column in layout.label_columns:
        separator = None if column is layout.truth else options.ranked_separator
        for choice in read_choices(column, separator):
            mask = choice.mask_cells(
                [normalise_label(resolver.rename(text)) in keys for text in choice.texts]
            )
            cells.append((column, mask))
    return make_problem_for_cells(message, cells)


def _iterate_labels_in_file(layout: ColumnLayout, options: Options) -> Iterator[str]:
    """Yield the labels of the truth, the calls and the headers, with those of rows that were left out."""
    separator = options.ranked_separator
    columns = {column.name: column for column in layout.label_columns}
    for column in columns.values():
        for text in replace(column.as_classes(), option=None).with_all_rows().to_labels().texts:
            yield from text.split(separator) if separator else [text]
    for rater in layout.raters:
        yield from (label for label, _ in rater.scores)
