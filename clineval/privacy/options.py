"""The options as they may be published. Of one that holds the user's text, only that it was set."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal, get_args, get_origin

from clineval.bundled import STYLES, TEMPLATES
from clineval.data_files import bundled_names
from clineval.engine.targets import EACH, parse_key
from clineval.inputs.study import Study
from clineval.labels import find_label, normalise_label
from clineval.options import ChecklistAnswer, Options
from clineval.privacy.rules import OUR_WORDS, Rules
from clineval.results.keys import REFERRED_BY
from clineval.results.published import PRIVATE_OPTION

_ALWAYS = ("design", "interval", "level", "replicates", "seed")
_PROSE = {
    "title": "Title",
    "prefix": "Prefix",
    "nouns": "Nouns",
    "excluded": "Reasons for exclusion",
    "checklist": "Answers to the checklist",
}
_OPENED = ("template", "style", "font")  # the writers open these files, and print none of their names


def _is_ours(annotation: Any) -> bool:
    """Tell whether a type is a number, a switch, or a choice among our own words."""
    if get_origin(annotation) is Literal or annotation in (int, float, bool, type(None), ...):
        return True
    return bool(parts := get_args(annotation)) and all(map(_is_ours, parts))


def list_options(options: Options, study: Study, rules: Rules, metrics: set[str]) -> dict[str, Any]:
    """List the options that differ from their defaults, and the statistical ones, ready for JSON."""
    stated = {name: getattr(options, name) for name in _ALWAYS}
    stated |= options.model_dump(mode="json", exclude_defaults=True, exclude={"viewer"})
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
    if _is_ours(Options.model_fields[name].annotation):
        return value
    match name, value:
        case "title" | "prefix", _:
            return rules.prose(_PROSE[name], value)
        case "excluded", _:
            return {rules.prose(_PROSE[name], reason): count for reason, count in value.items()}
        case "nouns", _:
            return {word: rules.prose(_PROSE[name], noun) for word, noun in value.items()}
        case "checklist", _:
            return {
                row: {part: rules.prose(_PROSE[name], text) for part, text in answer.items()}
                for row, answer in value.items()
            }
        case "claims" | "pass_marks" | "aim", _:
            return {_judge_key(name, key, study, rules): mark for key, mark in value.items()}
        case "target_mix" | "training_mix", dict():
            return {rules.label(label): share for label, share in value.items()}
        case "metrics" | "accept", _ if our_words.issuperset(value):
            return value
        case "primary_metric" | "select_by" | "template" | "style" | "unit" | "training_mix", _:
            return value if value.lower() in our_words else PRIVATE_OPTION
    return PRIVATE_OPTION


def publish_options(options: Options, listed: Mapping[str, Any], rules: Rules) -> Options:
    """Return the options for the sections to read, with no text that has not passed the gate."""
    typed = options.model_dump(mode="json")
    changes = {name: value for name, value in listed.items() if name not in _OPENED and value != typed[name]}
    changes["viewer"] = None
    changes["checklist"] = {row: ChecklistAnswer(**each) for row, each in listed.get("checklist", {}).items()}
    changes["referred_for"] = tuple(map(rules.label, options.referred_for))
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
