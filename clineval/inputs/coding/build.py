"""From the columns of a study to its integer-coded cases."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from clineval.errors import InputError, Problem
from clineval.inputs.cases import NO_TRUTH, NOT_GIVEN, Cases, Factor
from clineval.inputs.coding import classes as class_set
from clineval.inputs.coding.doctors import doctors_in, numbered
from clineval.inputs.coding.ensemble import with_runs_gathered
from clineval.inputs.coding.factors import to_factor
from clineval.inputs.coding.hierarchy import Tree
from clineval.inputs.coding.meanings import Meanings
from clineval.inputs.coding.numbering import check_codes
from clineval.inputs.coding.patients import by_unit, check_units, number_units, patient_codes
from clineval.inputs.coding.raters import RaterBuilder, Reads, class_labels
from clineval.inputs.coding.readers import with_confidence_and_time
from clineval.inputs.coding.scores import read_confidence, read_readers_scores, read_scores
from clineval.inputs.layout.arrange import drop_unassessed
from clineval.inputs.layout.columns import Layout, RaterColumns
from clineval.inputs.limits import check_size
from clineval.inputs.log import Log
from clineval.inputs.study import Identities
from clineval.inputs.tables.column import problem_in
from clineval.inputs.tables.label_codes import Labels
from clineval.labels import label_key
from clineval.options import Options
from clineval.results.doubts import Informs
from clineval.results.quotes import quote
from clineval.results.reading import FlowStep


def coded_cases(
    layout: Layout, private: Collection[str], tree: Tree, options: Options, log: Log
) -> tuple[Cases, Identities, Meanings]:
    if layout.unit is not None:
        log.entry = "row"
    layout = _with_a_rater(layout, options, log)
    size = len(layout.rows)
    truth = Labels([], np.full(size, NO_TRUTH))
    if layout.truth is not None:
        with log.collecting():
            truth = class_labels(layout.truth)[0]
    units = None if layout.unit is None else number_units(layout.unit)
    meanings = Meanings(options, truth.texts, layout.raters, log, units)
    truth = meanings.of_truth(truth)
    categories = layout.truth.categories if options.ordered and layout.truth else ()
    stated = meanings.in_option(options.classes or categories)
    reads = _all_reads(layout, truth, stated, meanings, options, log)
    patients = None if layout.patient is None else layout.patient.distinct(log)
    patient = np.arange(size) if patients is None else patient_codes(patients, log)
    factors = _factors(layout, private, int(patient.max()) + 1, log)
    check_codes(layout, options, log)
    log.stop_on_problems()  # after other problems, those that follow would only mislead
    log.problems += _unmet_needs(layout, truth, reads, options)
    log.stop_on_problems()
    meanings.report(_labels_in_file(layout, options))

    headers = [meanings.renamed(label) for each in reads if each.scores for label in each.scores.labels]
    calls = [found for each in reads for found in each.choices]
    names = class_set.spellings(stated, truth, headers, calls, meanings, log)
    class_set.check_decimal_codes(names, [truth, *calls], meanings)
    readers = {rater.name: rater.private_name for rater in layout.raters if rater.role != "model"}
    locate = partial(_problem_with_labels, layout, meanings, options)
    class_set.refuse_readers_names(names, stated, readers.values(), locate)
    check_size(size, len(names) * sum(each.scores is not None for each in reads))
    # Coded by key, so that two spellings of one diagnosis are not two diagnoses of a patient.
    truth = truth.relabel([meanings.key(text) for text in truth.texts])
    scored, origin, groups = truth, np.arange(size), None
    doctors = None if layout.referred_by is None else doctors_in(layout.referred_by, log)
    if layout.unit is not None and units is not None:
        check_units(layout.unit, patient)
        cohort = None if layout.cohort is None else factors[layout.cohort.name]
        noun = "patient" if options.unit == "patient" else quote("column", layout.unit.name)
        groups, diagnoses = by_unit(units, noun, truth.codes, cohort, log)
        scored, origin = Labels(truth.texts, diagnoses), groups.first
        factors = {name: groups.factor(name, factor, log) for name, factor in factors.items()}
        doctors = doctors and groups.factor(str(options.referred_by), doctors, log)
        unit = "patients" if len(origin) == len(np.unique(patient)) else "cases"
        log.flow.append(
            FlowStep(f"Records combined into one for each {noun}", len(origin), unit, combines=True)
        )
    sizes = Counter(dict(zip(scored.texts, scored.counts().tolist(), strict=True)))
    classes = class_set.display_order(names, stated, sizes, options.ordered, meanings, locate, log)
    if not (stated or options.ordered):
        classes = tree.by_family(classes, meanings)
    diagnoses = scored.recode([classes.index(names[key]) for key in scored.texts])
    builder = RaterBuilder(classes, diagnoses, meanings, groups, options.min_confidence, log)
    doctor, doctors_names = numbered(doctors, diagnoses, log) if doctors else (None, {})
    raters, scales = with_confidence_and_time(
        {each.columns: builder.build(each) for each in reads}, groups, options, log
    )
    cases = Cases(
        classes,
        diagnoses,
        patient[origin],
        tuple(with_runs_gathered(raters, classes, options.min_confidence)),
        origin,
        factors,
        options.ordered,
        doctor,
        scales,
    )
    identities = Identities(
        rows=tuple(layout.rows.tolist()),
        cases=None if layout.case is None else layout.case.distinct().spelled_out(),
        patients=None if patients is None else patients.spelled_out(),
        readers=readers,
        doctors=doctors_names,
        unit={}
        if layout.unit is None or options.unit == "patient"
        else {layout.unit.name: layout.unit.distinct().spelled_out()},
        links=None if layout.viewer is None else tuple(layout.viewer.cells().tolist()),
        first_of=None if groups is None else origin[groups.of_case],
    )
    return cases, identities, meanings


def _with_a_rater(layout: Layout, options: Options, log: Log) -> Layout:
    """Leave out the cases that no model was given and that every reader left blank."""
    had = np.zeros(len(layout.rows), dtype=bool)
    meanings = Meanings(options, (), layout.raters, Log())  # its notes are made later, of the cases that stay
    for rater in layout.raters:
        if rater.role == "model" or not rater.choices:
            had |= rater.given
        elif not had.all():
            with log.collecting():
                calls = class_labels(rater.choices[0], options.ranked_separator)[0]
                had |= meanings.of_calls(calls, rater).codes != NOT_GIVEN
    if log.problems or had.all() or not had.any():
        return layout
    return drop_unassessed(layout, had, "assessed by no model or reader", options, log)


def _all_reads(
    layout: Layout, truth: Labels, stated: list[str], meanings: Meanings, options: Options, log: Log
) -> list[Reads]:
    found = []
    for rater in layout.raters:
        with log.collecting():
            reads = _reads(rater, meanings, options, log)
            found.append(reads)
            calls = reads.choices[0] if reads.choices else Labels([], truth.codes[:0])
            # A reader of a handful of cases may well have used none of the reference's labels.
            telling = rater.role == "model" or calls.counts().sum() >= min(10, len(layout.rows))
            headers = [meanings.renamed(label) for label, _ in rater.scores]
            class_set.check_common_labels(
                truth.texts, calls.texts if telling else [], headers, stated, rater, log.likely.get("codes")
            )
    return found


def _reads(rater: RaterColumns, meanings: Meanings, options: Options, log: Log) -> Reads:
    typed = [found for column in rater.choices for found in class_labels(column, options.ranked_separator)]
    choices = [meanings.of_calls(found, rater) for found in typed]
    scores = confidence = None
    with log.collecting():
        scores = (read_scores if rater.role == "model" else read_readers_scores)(rater, options.scale, log)
        confidence = read_confidence(rater, options.scale, log)
    if typed and not typed[0].texts and scores is not None:
        what = "No prediction was reported, so the most probable class was taken"
        log.tally(Informs.NOTE, what, rater.title, rater.given, in_print=what)
        return Reads(rater, [], scores, {})
    if choices and (choices[0].codes == NOT_GIVEN).all():
        message = (
            f'The reader "{rater.private_name}" has no call among these cases. Leave them out of readers.'
        )
        raise InputError(message, option=rater.option, column=rater.choices[0].name)
    no_calls = meanings.no_calls(typed[0], choices[0], rater) if typed else {}
    return Reads(rater, choices, scores, no_calls, confidence)


def _factors(layout: Layout, private: Collection[str], n_people: int, log: Log) -> dict[str, Factor]:
    factors = {}
    for name, column in layout.factors.items():
        with log.collecting():
            factors[name] = to_factor(column, private, n_people, log)
    return factors


def _unmet_needs(layout: Layout, truth: Labels, reads: list[Reads], options: Options) -> Iterator[Problem]:
    """Yield a problem for each option that needs something which the table lacks."""
    if layout.truth is None:
        if len(reads) < 2:
            text = "Without a truth column only agreement can be measured, and that needs two raters or more."
            yield Problem(text, "truth")
        for option in filter(partial(getattr, options), ("aim", "locked", "referred_by")):
            yield Problem(f"{option} needs a reference standard. Name it with truth.", option)
    elif not truth.texts:
        yield layout.truth.problem(f'No case has a reference diagnosis in column "{layout.truth.name}".')
    if options.referred_for and layout.referred_by is None:
        yield Problem("referred_for needs the column referred_by.", "referred_by")
    if options.unit == "patient" and layout.patient is None:
        text = 'With unit "patient", name the column that identifies the person, with the patient option.'
        yield Problem(text, "patient")
    if options.scale == "score":
        for option in filter(partial(getattr, options), ("min_confidence", "training_mix", "recalibrate")):
            yield Problem(f'{option} needs probabilities, and scale is "score".', option)
    scored = {each.columns.role for each in reads if each.scores or each.confidence is not None}
    needy = ["min_confidence"] if options.min_confidence is not None and "model" not in scored else []
    needy += ["scale"] if options.scale != "probability" and not scored else []
    if needy:
        text = (
            f"{' and '.join(needy)} needs a model's probabilities. Name them with the probabilities option."
        )
        yield Problem(text, needy[0])
    if options.confidence_levels and not options.reader_confidence:
        yield Problem("confidence_levels needs reader_confidence.", "reader_confidence")


def _problem_with_labels(
    layout: Layout, meanings: Meanings, options: Options, message: str, labels: Sequence[str]
) -> Problem:
    keys = set(map(label_key, labels))
    cells = (
        (column, found.among([label_key(meanings.renamed(text)) in keys for text in found.texts]))
        for column in layout.label_columns
        for found in class_labels(column, None if column is layout.truth else options.ranked_separator)
    )
    return problem_in(message, cells)


def _labels_in_file(layout: Layout, options: Options) -> Iterator[str]:
    separator = options.ranked_separator
    for column in {column.name: column for column in layout.label_columns}.values():
        for text in replace(column.as_classes(), option=None).unfiltered().labels().texts:
            yield from text.split(separator) if separator else [text]
    yield from (label for rater in layout.raters for label, _ in rater.scores)
