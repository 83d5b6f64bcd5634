"""Find the dividers: the columns that tell the rows of one case apart, by rater, run or fold."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from clineval.core.errors import Answer, InputError
from clineval.core.labels import format_quoted
from clineval.core.options import Options
from clineval.inputs.asking import ask
from clineval.inputs.limits import MAX_RATERS
from clineval.inputs.log import Log
from clineval.inputs.names import IDENTIFIERS, is_named, is_prediction_name
from clineval.inputs.recognition.conventions import find_tool, is_open
from clineval.inputs.recognition.identifiers import measure_truth_consistency
from clineval.inputs.recognition.profile import Profile, have_same_labels
from clineval.inputs.recognition.score_groups import find_stated_group, list_ungrouped_columns
from clineval.inputs.tables.column import pick_row_per_group
from clineval.inputs.tables.splitting import FIELD, make_column_template
from clineval.inputs.tables.stacking import SOURCE_FILE

# Each option that names a divider, with the roles of `names` whose usual names its column may have.
_DIVIDER_ROLES = {"rater": ("model", "reader", "doctor"), "run": ("run",), "fold": ("fold",)}
_ROWS_SCREENED = 2000


def list_dividers(options: Options, **overrides: str | None) -> list[str]:
    """Return the columns that the options rater, run and fold name. Each may be a template of several.

    `overrides` stand in for the values of those options.
    """
    names = []
    for option in _DIVIDER_ROLES:
        if text := overrides.get(option, getattr(options, option)):
            names += [field[1] for field in FIELD.finditer(text)] or [text]
    return names


def find_named_dividers(profile: Profile, options: Options) -> dict[str, str]:
    """Return a value for each of rater, run and fold that is open and has a column with its usual name."""
    free = profile.list_free_columns(options)
    named = {}
    for option, roles in _DIVIDER_ROLES.items():
        names = [
            name for name in free if is_named(name, *roles) and 1 < profile.count_values(name) <= MAX_RATERS
        ]
        if names and is_open(option, options):
            named[option] = make_column_template(names)
    if "rater" in named or not is_open("rater", options):
        return named
    # Paths that differ in their seed or fold, and in something else, name their models by that.
    has_scores = options.probabilities or options.confidence
    if SOURCE_FILE in free and has_scores and (options.run or options.fold):
        named["rater"] = SOURCE_FILE
    elif parameters := _list_tuning_parameters(profile, options):
        named["rater"] = ", ".join(f"{name} {{{name}}}" for name in parameters)
    return named


def _list_tuning_parameters(profile: Profile, options: Options) -> list[str]:
    """Return the tuning parameters of a tool that writes a row for each case and each of their values."""
    tool = find_tool(profile.table)
    if tool is None or tool.no_settings is None:
        return []
    scores = find_stated_group(profile, options.probabilities, options)
    names = list_ungrouped_columns(profile, [scores] if scores else [], options)
    return [name for name in names if name not in tool.no_settings and profile.count_values(name) > 1]


def choose_dividers(
    profile: Profile, key: str | None, named: dict[str, str], options: Options, log: Log
) -> Options:
    """Choose the `named` dividers, and the readers if the rater's column is one of people.

    There, all are readers but those named as a model is. `key` is the column of the case, if there is one.
    """
    rater = named.get("rater", "")
    if not is_named(rater, "reader", "doctor"):
        return log.choose(options, **named)
    if key:
        options = _choose_readers_calls(profile, key, rater, options, log)
    if options.readers or options.aided:
        return log.choose(options, **named)
    values = profile.get_labels(rater).texts
    readers = [value for value in values if not is_prediction_name(value)]
    if readers and readers == values:
        _check_all_are_people(rater, values)
    return log.choose(options, **named, readers=tuple(readers))


def _check_all_are_people(rater: str, values: list[str]) -> None:
    """Ask if at least half the raters, but not all, are numbered alike, as among R1, R2 and CNN."""
    stems = {value: re.sub(r"\d+|\b\w\b", "", value.casefold()) for value in values}
    commonest, n_alike = Counter(stems.values()).most_common(1)[0]
    if 1 < n_alike < len(values) <= 2 * n_alike:
        raise ask(
            f'Column "{rater}" holds {format_quoted(values)}, and it is not clear that all are people.',
            "readers",
            Answer(
                "the others are models", {"readers": [value for value in values if stems[value] == commonest]}
            ),
            Answer("all are people", {"readers": list(values)}),
        )


def _choose_readers_calls(profile: Profile, key: str, rater: str, options: Options, log: Log) -> Options:
    """Choose the readers' calls, which vary within a case and within a reader. A model's may stand beside."""

    def is_varied_within(name: str, group: str) -> bool:
        _, disagrees = pick_row_per_group(profile.table.column(name), profile.group_rows([group]))
        return bool(disagrees.any())

    calls = profile.sample_keys(options.predicted)
    if options.has_model and (calls is None or is_varied_within(str(options.predicted), key)):
        return options
    candidates = [
        name
        for name, keys in profile.find_label_columns(profile.list_free_columns(options)).items()
        if name != rater
        and is_varied_within(name, key)
        and is_varied_within(name, rater)
        and (calls is None or have_same_labels(keys, calls))
    ]
    if not candidates:
        return options
    if calls is not None:
        answers = (
            Answer(profile.describe(name), {"case": key, "read_by": rater, "reads": name})
            for name in candidates
        )
        text = f'"{options.predicted}" is the same for all in "{rater}", and so is not their call.'
        raise ask(text, "reads", *answers)
    if options.reader_scores:
        return options
    if len(candidates) > 1:
        answers = (Answer(profile.describe(name), {"predicted": name}) for name in candidates)
        raise ask("It is not clear which column holds the readers' calls.", "predicted", *answers)
    return log.choose(options, predicted=candidates[0])


def find_crossed_columns(profile: Profile, key: str, within: list[str], options: Options) -> list[str]:
    """Return the columns that are crossed with the cases, those in words first.

    Such a column would leave each case one row, and most cases have most of its values. `key` is the column
    of the case, and `within` are the dividers that are known already.
    """
    rows_per_case = len(profile.table) / profile.count_groups([key, *within])

    def is_crossed(name: str) -> bool:
        max_values = MAX_RATERS if name == SOURCE_FILE else min(2 * rows_per_case, MAX_RATERS)
        if len(profile.table.column(name).sample(_ROWS_SCREENED).to_labels().texts) > 2 * max_values:
            return False
        return 1 < profile.count_values(name) <= max_values and not profile.count_repeats(key, *within, name)

    # What the user joins on is part of the case, as the side is beside the patient.
    excluded = {key, *within, *options.join_on}.union(*options.join_on.values())
    crossed = [
        name for name in profile.list_free_columns(options) if name not in excluded and is_crossed(name)
    ]
    if options.patient:
        crossed = [name for name in crossed if not is_named(name, *IDENTIFIERS, "part")]
    return sorted(crossed, key=profile.is_numeric)


def offer_to_pool(name: str, options: Options) -> Answer:
    """Return the answer that ignores a column, so that the rows of all its values are pooled."""
    return Answer("different cases, to be pooled", {"ignore": (*options.ignore, name)})


def offer_first_value(name: str, values: Sequence[str], options: Options) -> Answer:
    """Return the answer that keeps only the rows with the first of a column's values."""
    return Answer("one alone", {"where": (*options.where, f"{name}={values[0]}")})


def offer_as_cohort(name: str, options: Options) -> list[Answer]:
    """Return the answer that makes a column the cohort, or none if there is a cohort already."""
    return [] if options.cohort else [Answer("each with its own results", {"cohort": name})]


def ask_what_divides(
    profile: Profile,
    opening: str,
    columns: Sequence[str],
    key: str | None,
    options: Options,
    *,
    case_option: Mapping[str, str],
    other_answers: Sequence[Answer],
    others_first: bool = False,
) -> InputError:
    """Return a question about what the values are of the columns under which the cases repeat.

    `opening` is its first sentence. `case_option` goes with each answer that makes a column a divider.
    `other_answers` come last, unless `others_first`.
    """
    answers = [
        answer for name in columns for answer in _offer_roles(profile, name, key, options, case_option)
    ]
    described = "; ".join(
        f'"{name}" ({format_quoted(profile.get_labels(name).texts, 3)})' for name in columns
    )
    offers_rater = any("rater" in answer.options for answer in answers)
    example = ", for example with the rater option" if offers_rater else ""
    text = f"{opening} They differ in {described}: say what those are{example}."
    if SOURCE_FILE in columns:
        text += " A path with fields can say more, as in out/{model}_s{run}.csv."
    answers = [*other_answers, *answers] if others_first else [*answers, *other_answers]
    return ask(text, "rater", *answers, column=columns[0])


def _offer_roles(
    profile: Profile, name: str, key: str | None, options: Options, case_option: Mapping[str, str]
) -> Iterator[Answer]:
    """Yield an answer for each thing that the column's values may be."""
    values = profile.get_labels(name).texts
    if key and measure_truth_consistency(profile, key, options) < 1:  # raters and runs would share the truth
        if not options.cohort:
            yield Answer("separate tasks, each with its own results", {"cohort": name})
        if options.patient:
            yield Answer(
                "each numbers its own patients", {"patient": make_column_template([name, options.patient])}
            )
    else:
        for answer in _offer_divider_roles(name, values, options):
            yield Answer(answer.meaning, {**case_option, **answer.options})
    yield offer_first_value(name, values, options)


def _offer_divider_roles(name: str, values: list[str], options: Options) -> Iterator[Answer]:
    has_readers = options.rater and (is_named(options.rater, "reader", "doctor") or options.readers)
    if len(values) == 2 and has_readers:
        yield Answer("a reader's reads without and with aid", {"condition": name})
    if is_open("rater", options):
        yield Answer("models", {"rater": name})
        readers = [value for value in values if not is_prediction_name(value)]
        if options.predicted and readers:
            meaning = "readers; strike out any model" if readers == values else "a model and readers"
            yield Answer(meaning, {"rater": name, "readers": readers})
    elif options.rater and not FIELD.search(options.rater):
        yield Answer("variants of each model", {"rater": make_column_template([options.rater, name])})
    if is_open("run", options):
        yield Answer("runs of one model, such as seeds", {"run": name})
    if is_open("fold", options):
        yield Answer("folds", {"fold": name})
