"""The options as they may be published. One that holds text, and has no rule here, is withheld whole."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from clineval.analyses.targets import EACH, parse_key
from clineval.bundled import STYLES, TEMPLATES
from clineval.data_files import bundled_names
from clineval.gate.rules import Rules
from clineval.inputs.layout.where import conditions
from clineval.inputs.study import Study
from clineval.labels import find_label
from clineval.options import ChecklistAnswer, Options
from clineval.results.keys import AVERAGE_AIDED, AVERAGE_READER, DOCTORS, MAJORITY, REFERRED_BY

Rule = Callable[[Any], Any]
WITHHELD = "(withheld)"

_ALWAYS = ("design", "interval", "level", "replicates", "seed")
_COLUMNS = (
    *("truth", "predicted", "confidence", "case", "patient", "fold", "run", "class_column", "count"),
    *("rater", "reads", "read_by", "unit", "join_on", "extract", "referred_by", "condition"),
)
_LABELS = ("classes", "rename", "unknown", "abstain", "referred_for")


def _each(rule: Rule, for_keys: Rule | None = None) -> Rule:
    """The rule for every text in a value, however deep it lies."""

    def applied(value: Any) -> Any:
        if isinstance(value, dict):
            return {(for_keys or rule)(key): applied(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(applied, value))
        return rule(value) if isinstance(value, str) else value

    return applied


def _is_ours(annotation: Any) -> bool:
    """A number, a switch, or a choice among our own words."""
    if get_origin(annotation) is Literal or annotation in (int, float, bool, type(None), ...):
        return True
    return bool(parts := get_args(annotation)) and all(map(_is_ours, parts))


def listed_options(options: Options, study: Study, rules: Rules, metrics: set[str]) -> dict[str, Any]:
    """Those that differ from their defaults, and the statistical ones, ready for JSON."""
    changed = options.model_dump(mode="json", exclude_defaults=True)
    by_option = _rules_by_option(options, study, rules, metrics)
    listed = {}
    for name, field in Options.model_fields.items():
        if (name in changed or name in _ALWAYS) and name != "viewer":  # which serves private/ alone
            value = changed.get(name, getattr(options, name))
            listed[name] = (
                value if _is_ours(field.annotation) else by_option.get(name, lambda _: WITHHELD)(value)
            )
    # A table of reads names its readers without any option.
    if readers := [each.name for each in study.cases.with_role("reader")]:
        listed["readers"] = readers
    if aided := {each.unaided: each.name for each in study.cases.with_role("aided")}:
        listed["aided"] = aided
    if joined := [each.role for each in study.sources if each.role.startswith("joined")]:
        listed["join"] = list(dict.fromkeys(joined))
    if study.costs is not None:
        listed["costs"] = "costs"
    if any(each.role == "families" for each in study.sources):
        listed["families"] = "a table"
    return {name: listed[name] for name in Options.model_fields if name in listed}


def as_listed(options: Options, listed: Mapping[str, Any]) -> Options:
    """For the sections that read an option. Those that name a file to be opened stay as they are."""
    typed = options.model_dump(mode="json", exclude_defaults=True)
    changes = {
        name: value
        for name, value in listed.items()
        if name not in ("template", "style", "font") and value != typed.get(name, value)
    }
    if "checklist" in changes:
        changes["checklist"] = {row: ChecklistAnswer(**each) for row, each in listed["checklist"].items()}
    return options.model_copy(update=changes)


def _rules_by_option(options: Options, study: Study, rules: Rules, metrics: set[str]) -> Mapping[str, Rule]:
    scores = _each(rules.column, for_keys=rules.label)

    def model(columns: Mapping[str, Any]) -> dict[str, Any]:
        return {field: scores(value) for field, value in columns.items()}

    def rater_or_column(name: str) -> str:
        """In a table of reads, later choices stand under the column of the first."""
        public = study.identities.public_name(name)
        is_rater = find_label(public, [each.name for each in study.cases.raters]) is not None
        return rules.rater(public) if is_rater else rules.column(name)

    def ranked(value: Any) -> Any:
        if isinstance(value, str):
            return rules.column(value) if any(map(str.isalnum, value)) else value
        return {
            rater_or_column(name): [f"choice {rank}" for rank in range(2, len(later) + 2)]
            for name, later in value.items()
        }

    def where(_: Any) -> list[str]:
        return [
            f"{rules.column(each.column)}{each.sign}{value and rules.level(each.column, value)}"
            for each in conditions(options.where)
            for value in each.values
        ]

    def judged(option: str) -> Rule:
        return lambda marks: {_key(option, key, study, rules): mark for key, mark in marks.items()}

    def bundled(folder: Path) -> Rule:
        return lambda name: name if name.lower() in bundled_names(folder) else "(a file)"

    return {
        **dict.fromkeys(_COLUMNS, _each(rules.column)),
        **dict.fromkeys(_LABELS, _each(rules.label)),
        **dict.fromkeys(("cohort", "by", "characteristics"), _each(rules.heading)),
        **dict.fromkeys(("title", "prefix", "checklist"), _each(rules.prose, for_keys=str)),
        **dict.fromkeys(
            ("metrics", "primary_metric", "select_by"),
            _each(lambda name: name if name in metrics else WITHHELD),
        ),
        # The values were checked to be an encoding's name or one character. The keys are files.
        **dict.fromkeys(
            ("encoding", "separator"),
            lambda value: list(value.values()) if isinstance(value, dict) else value,
        ),
        "template": bundled(TEMPLATES),
        "style": bundled(STYLES),
        **{option: judged(option) for option in ("claims", "pass_marks", "aim")},
        "families": lambda value: _each(rules.label)(value) if isinstance(value, dict) else WITHHELD,
        "locked": lambda _: "a file",
        "earlier": lambda _: "a folder",
        "tune_on": lambda name: _cohort(name, study, rules) if study.tuning else WITHHELD,
        **dict.fromkeys(("probabilities", "reader_scores"), scores),
        **dict.fromkeys(
            ("reader_confidence", "reading_time", "reader_groups"),
            lambda value: rules.column(value) if isinstance(value, str) else "(by reader)",
        ),
        "confidence_levels": _each(rules.level_of_confidence),
        "aided_by": rules.rater,
        "models": lambda models: {rules.rater(name): model(each) for name, each in models.items()},
        "excluded": _each(rules.prose),
        "nouns": _each(rules.prose, for_keys=str),
        "font": lambda name: "(a file)" if Path(name).is_file() else name,
        "publish": list,
        "accept": list,  # checked to be our own names
        "training_mix": _each(str, for_keys=rules.label),  # as text, it is "balanced"
        "lead": rules.rater,
        "ranked": ranked,
        "where": where,
        "target_mix": _each(lambda name: _cohort(name, study, rules), for_keys=rules.label),
    }


def _cohort(name: str, study: Study, rules: Rules) -> str:
    levels = study.cases.factors[study.cohort].levels if study.cohort else ()
    place = find_label(name, levels)
    return rules.level(study.cohort or "", name if place is None else levels[place])


def _group(text: str, study: Study, rules: Rules) -> str:
    """A cohort; or levels as in results.csv, with ; and - between them."""

    def level(part: str) -> str:
        column, is_pair, value = (each.strip() for each in part.partition("="))
        if not is_pair:
            return _cohort(part, study, rules)
        if column == REFERRED_BY and value in (EACH, *study.identities.doctors):
            return part
        return f"{rules.column(column)}={value if value == EACH else rules.level(column, value)}"

    if study.cohort and find_label(text, study.cases.factors[study.cohort].levels) is not None:
        return _cohort(text, study, rules)
    parts = re.split(r"(;\s*| - )", text)
    return "".join(part if place % 2 else level(part) for place, part in enumerate(parts))


def _key(option: str, key: str, study: Study, rules: Rules) -> str:
    """Of a claim, a pass mark or an aim."""

    def rater(name: str) -> str:
        is_a_panel = find_label(name, [AVERAGE_READER, AVERAGE_AIDED, MAJORITY, DOCTORS]) is not None
        return name if is_a_panel or not name else rules.rater(name)

    target = parse_key(option, key, study)
    label = target.label if target.label in ("", EACH) else rules.label(target.label)
    group = target.group and _group(target.group, study, rules)
    return str(
        replace(target, rater=rater(target.rater), versus=rater(target.versus), label=label, group=group)
    )
