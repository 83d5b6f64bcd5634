"""The options as they may be published. Of one that holds the user's text, only that it was set."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, get_args, get_origin

from clineval.core.data_files import STYLES, TEMPLATES, bundled_names
from clineval.core.labels import find_label, normalise_label
from clineval.core.option_group import Publish
from clineval.core.options import Options, get_traits, get_types, select_options
from clineval.engine.targets import EACH, parse_key
from clineval.inputs.study import Study
from clineval.privacy.rules import OUR_WORDS, Rules
from clineval.questions.checklist.options import ChecklistAnswer
from clineval.results.keys import REFERRED_BY
from clineval.results.published import PRIVATE_OPTION

_ALWAYS = ("design", "interval", "level", "replicates", "seed")

_NEVER_LISTED = select_options(lambda traits: traits.publish is Publish.NOTHING)
_OPENED = ("template", "style", "font")  # the writers open these files, and print none of their names


def _is_ours(annotation: Any) -> bool:
    """Tell whether a type is a number, a switch, or a choice among our own words."""
    if get_origin(annotation) is Literal or annotation in (int, float, bool, type(None), ...):
        return True
    return bool(parts := get_args(annotation)) and all(map(_is_ours, parts))


def list_options(options: Options, study: Study, rules: Rules, metrics: set[str]) -> dict[str, Any]:
    """List the options that differ from their defaults, and the statistical ones, ready for JSON."""
    stated = {name: getattr(options, name) for name in _ALWAYS}
    stated |= options.model_dump(mode="json", exclude_defaults=True, exclude=set(_NEVER_LISTED))
    words = {*metrics, *options.accept, *bundled_names(TEMPLATES), *bundled_names(STYLES)}
    words |= {"case", "patient", "balanced"}
    listed = {name: _judge_option(name, value, words, study, rules) for name, value in stated.items()}
    # A table of reads names its readers without any option.
    if readers := [each.name for each in study.cases.select_raters("reader")]:
        listed["readers"] = readers
    if aided := {each.unaided: each.name for each in study.cases.select_raters("aided")}:
        listed["aided"] = aided
    return {name: listed[name] for name in Options.model_fields if name in listed}


def _judge_option(name: str, value: Any, our_words: set[str], study: Study, rules: Rules) -> Any:
    """Return what may be published of one option's value, by the rule that it declares."""
    if _is_ours(Options.model_fields[name].annotation):
        return value
    traits = get_traits(name)
    match traits.publish, value:
        case Publish.PROSE, _:
            return _judge_prose(value, traits.title or name, rules)
        case Publish.METRIC_KEYS, dict():
            return {_judge_key(name, key, study, rules): mark for key, mark in value.items()}
        case Publish.CLASS_KEYS, dict():
            return {rules.label(label): share for label, share in value.items()}
        case Publish.CLASS_KEYS, str() if value in get_args(get_types(name).get(Literal)):
            return value
        case Publish.OUR_NAMES, list() if our_words.issuperset(value):
            return value
        case Publish.OUR_NAMES, str() if value.lower() in our_words:
            return value
    return PRIVATE_OPTION


def _judge_prose(value: Any, heading: str, rules: Rules) -> Any:
    """Judge the authors' words: a text, the keys of counts, or what a mapping holds under keys of ours."""
    if isinstance(value, str):
        return rules.prose(heading, value)
    if isinstance(value, list):
        return [rules.prose(heading, text) for text in value]
    if all(isinstance(count, int | float) for count in value.values()):
        return {rules.prose(heading, text): count for text, count in value.items()}
    return {key: _judge_prose(item, heading, rules) for key, item in value.items()}


def publish_options(options: Options, listed: Mapping[str, Any], rules: Rules) -> Options:
    """Return the options for the sections to read, with no text that has not passed the gate."""
    typed = options.model_dump(mode="json")
    changes = {name: value for name, value in listed.items() if name not in _OPENED and value != typed[name]}
    changes |= {name: Options.model_fields[name].default for name in _NEVER_LISTED}
    changes["checklist"] = {row: ChecklistAnswer(**each) for row, each in listed.get("checklist", {}).items()}
    for name in select_options(lambda traits: traits.publish is Publish.CLASS_NAMES):
        labels = getattr(options, name)
        if labels:
            changes[name] = (
                rules.label(labels) if isinstance(labels, str) else tuple(map(rules.label, labels))
            )
    changes["rename"] = {old: new for old, new in options.rename.items() if rules.may_publish(old)}
    return options.model_copy(update=changes)


def _judge_group(text: str, study: Study, rules: Rules) -> str:
    """Judge a cohort; or levels as in results.csv, with ; and - between them."""
    cohorts = study.cases.factors[study.cohort].levels if study.cohort else ()

    def level(part: str) -> str:
        column, is_pair, value = (each.strip() for each in part.partition("="))
        if (place := find_label(part, cohorts)) is not None or not is_pair:
            return rules.level(study.cohort or "", part if place is None else cohorts[place])
        if column == REFERRED_BY and value in (EACH, *study.identities.doctors):
            return part
        return f"{rules.heading(column)}={value if value == EACH else rules.level(column, value)}"

    parts = [text] if find_label(text, cohorts) is not None else re.split(r"(;\s*| - )", text)
    return "".join(part if place % 2 else level(part) for place, part in enumerate(parts))


def _judge_key(option: str, key: str, study: Study, rules: Rules) -> str:
    """Judge each part of the key of a claim, a pass mark or an aim."""

    def rater(name: str) -> str:
        return name if normalise_label(name) in OUR_WORDS else rules.rater(name)

    target = parse_key(option, key, study)
    label = target.label if target.label in ("", EACH) else rules.label(target.label)
    group = target.group and _judge_group(target.group, study, rules)
    return str(
        replace(target, rater=rater(target.rater), versus=rater(target.versus), label=label, group=group)
    )
