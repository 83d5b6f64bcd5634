"""Publish the options. Of one whose text has no rule, only the fact that it was set is published."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, get_args, get_origin

from clineval.core.data_files import STYLES, TEMPLATES, list_bundled_names
from clineval.core.labels import find_label, normalise_label
from clineval.core.option_group import Publish
from clineval.core.options import Options, get_traits, get_types, select_options
from clineval.engine.targets import WILDCARD, parse_key
from clineval.inputs.study import Study
from clineval.privacy.text_rules import OUR_WORDS, TextRules
from clineval.questions.checklist.options import ChecklistAnswer
from clineval.results.finished import PRIVATE_OPTION
from clineval.results.keys import REFERRED_BY

_ALWAYS_LISTED = ("design", "interval", "level", "replicates", "seed")
_NEVER_LISTED = select_options(lambda traits: traits.publish is Publish.NOTHING)
_OPENED_BY_WRITERS = ("template", "style", "font")  # they print none of these files' names


def _is_free_of_user_text(annotation: Any) -> bool:
    """Return whether a type is a number, a switch, or a choice among our own words."""
    if get_origin(annotation) is Literal or annotation in (int, float, bool, type(None), ...):
        return True
    parts = get_args(annotation)
    return bool(parts) and all(map(_is_free_of_user_text, parts))


def list_options(options: Options, study: Study, rules: TextRules, metrics: set[str]) -> dict[str, Any]:
    """List the options that differ from their defaults, and the statistical ones, ready for JSON."""
    stated = options.model_dump(mode="json", include=set(_ALWAYS_LISTED))
    stated |= options.model_dump(mode="json", exclude_defaults=True, exclude=set(_NEVER_LISTED))
    our_words = {*metrics, *options.accept, *list_bundled_names(TEMPLATES), *list_bundled_names(STYLES)}
    our_words |= {"case", "patient", "balanced"}
    listed = {name: _judge_option(name, value, our_words, study, rules) for name, value in stated.items()}
    # A table of reads names its readers without any option.
    if readers := [reader.name for reader in study.cases.select_raters("reader")]:
        listed["readers"] = readers
    if aided := {reader.unaided: reader.name for reader in study.cases.select_raters("aided")}:
        listed["aided"] = aided
    return {name: listed[name] for name in Options.model_fields if name in listed}


def _judge_option(name: str, value: Any, our_words: set[str], study: Study, rules: TextRules) -> Any:
    """Return what may be published of one option's value, by the rule that it declares."""
    if _is_free_of_user_text(Options.model_fields[name].annotation):
        return value
    traits = get_traits(name)
    match traits.publish, value:
        case Publish.PROSE, _:
            return _judge_prose(value, traits.title or name, rules)
        case Publish.METRIC_KEYS, dict():
            return {_judge_key(name, key, study, rules): mark for key, mark in value.items()}
        case Publish.CLASS_KEYS, dict():
            return {rules.judge_label(label): share for label, share in value.items()}
        case Publish.CLASS_KEYS, str() if value in get_args(get_types(name).get(Literal)):
            return value
        case Publish.OUR_NAMES, list() if our_words.issuperset(value):
            return value
        case Publish.OUR_NAMES, str() if value.lower() in our_words:
            return value
    return PRIVATE_OPTION


def _judge_prose(value: Any, heading: str, rules: TextRules) -> Any:
    """Judge the authors' words: a text, the keys of counts, or what a mapping holds under keys of ours."""
    if isinstance(value, str):
        return rules.judge_prose(heading, value)
    if isinstance(value, list):
        return [rules.judge_prose(heading, text) for text in value]
    if all(isinstance(count, int | float) for count in value.values()):
        return {rules.judge_prose(heading, text): count for text, count in value.items()}
    return {key: _judge_prose(item, heading, rules) for key, item in value.items()}


def publish_options(options: Options, listed: Mapping[str, Any], rules: TextRules) -> Options:
    """Return the options for the sections to read, with no text that has not passed the gate.

    `listed` is what `list_options` returned.
    """
    typed = options.model_dump(mode="json")
    changes = {
        name: value
        for name, value in listed.items()
        if name not in _OPENED_BY_WRITERS and value != typed[name]
    }
    changes |= {name: Options.model_fields[name].default for name in _NEVER_LISTED}
    answers = listed.get("checklist", {})
    changes["checklist"] = {row: ChecklistAnswer(**answer) for row, answer in answers.items()}
    for name in select_options(lambda traits: traits.publish is Publish.CLASS_NAMES):
        labels = getattr(options, name)
        if labels and isinstance(labels, str):
            changes[name] = rules.judge_label(labels)
        elif labels:
            changes[name] = tuple(map(rules.judge_label, labels))
    for name in select_options(lambda traits: traits.publish is Publish.COLUMN_NAME):
        if column := getattr(options, name):
            changes[name] = rules.judge_heading(column)
    changes["rename"] = {old: new for old, new in options.rename.items() if rules.can_publish_label(old)}
    return options.model_copy(update=changes)


def _judge_group(text: str, study: Study, rules: TextRules) -> str:
    """Judge the name of a cohort, or levels as results.csv writes them, with ; and - between them."""
    cohorts = study.cases.factors[study.cohort].levels if study.cohort else ()

    def judge_level(part: str) -> str:
        index = find_label(part, cohorts)
        if index is not None or "=" not in part:
            return rules.judge_level(study.cohort or "", part if index is None else cohorts[index])
        column, value = map(str.strip, part.split("=", 1))
        if column == REFERRED_BY and value in (WILDCARD, *study.identities.doctors):
            return part
        heading = rules.judge_heading(column)
        level = value if value == WILDCARD else rules.judge_level(column, value)
        return f"{heading}={level}"

    parts = [text] if find_label(text, cohorts) is not None else re.split(r"(;\s*| - )", text)
    parts[::2] = map(judge_level, parts[::2])  # the others are the separators
    return "".join(parts)


def _judge_key(option: str, key: str, study: Study, rules: TextRules) -> str:
    """Judge each part of the key of a claim, a pass mark or an aim."""

    def judge_rater(name: str) -> str:
        return name if normalise_label(name) in OUR_WORDS else rules.judge_rater(name)

    target = parse_key(option, key, study)
    label = target.label if target.label in ("", WILDCARD) else rules.judge_label(target.label)
    group = _judge_group(target.group, study, rules) if target.group else target.group
    rater, versus = judge_rater(target.rater), judge_rater(target.versus)
    return str(replace(target, rater=rater, versus=versus, label=label, group=group))
