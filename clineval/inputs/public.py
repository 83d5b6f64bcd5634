"""The options as they may be published: without identifiers, readers' names, file names or paths."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

from clineval.inputs.coding.meanings import DONT_KNOW, NO_CALL_KEYS
from clineval.inputs.layout.where import WITHHELD, conditions
from clineval.inputs.study import Study
from clineval.labels import label_key
from clineval.options import Options

_ALWAYS = ("design", "interval", "level", "replicates", "seed")


def public_options(options: Options, study: Study) -> dict[str, Any]:
    """The options that differ from their defaults, and the statistical ones, ready for JSON."""
    changed = options.model_dump(mode="json", exclude_defaults=True)
    public = {
        name: changed.get(name, getattr(options, name))
        for name in Options.model_fields
        if name in changed or name in _ALWAYS
    }
    roles = [source.role for source in study.sources]
    raters = study.cases.raters
    where = [
        text
        for each in conditions(options.where)
        for text in (each.texts if study.public_where.issuperset(each.texts) else [f"({WITHHELD})"])
    ]
    safe: dict[str, Any] = {
        "join": [role for role in roles if role.startswith("joined")],
        "costs": "costs" if "costs" in roles else None,
        **{option: getattr(options, option) and "(withheld)" for option in ("sheet", "codes", "ignore")},
        **{
            option: list(value.values())
            for option in ("encoding", "separator")
            if isinstance(value := getattr(options, option), dict)
        },
        "where": where,
        "readers": [rater.name for rater in raters if rater.role == "reader"],
        "aided": {rater.unaided: rater.name for rater in raters if rater.role == "aided"},
    }
    for option in ("claims", "pass_marks"):
        safe[option] = {_public_key(key, study): value for key, value in getattr(options, option).items()}
    if isinstance(options.ranked, dict):
        safe["ranked"] = {
            study.identities.public_name(name): [f"choice {rank}" for rank in range(2, len(later) + 2)]
            for name, later in options.ranked.items()
        }
    if study.identities.readers:
        safe |= _without_readers_words(options, study)
    for option in ("template", "style"):
        value = getattr(options, option)
        if value.lower().endswith(".toml") or len(PurePath(value).parts) > 1:
            safe[option] = "(a file)"
    public |= {option: value for option, value in safe.items() if value}
    return {option: without_file_names(value, study.file_prefixes) for option, value in public.items()}


def without_file_names(value: Any, prefixes: Mapping[str, str]) -> Any:
    """Joined files that use one name for two columns put their own names in front of it."""
    if isinstance(value, dict):
        return {key: without_file_names(item, prefixes) for key, item in value.items()}
    if isinstance(value, list):
        return [without_file_names(item, prefixes) for item in value]
    for prefix, role in prefixes.items() if isinstance(value, str) else ():
        value = re.sub(rf"(?<!\w){re.escape(prefix)}", role, value, flags=re.IGNORECASE)
    return value


def _without_readers_words(options: Options, study: Study) -> dict[str, Any]:
    """A label that the notes do not quote may be a reader's remark about a patient."""
    notes = " ".join(note.text for note in study.notes)

    def shown(label: str, number: int) -> str:
        harmless = label_key(label) in DONT_KNOW | NO_CALL_KEYS or f'"{label}"' in notes
        return label if harmless else f"(label {number}, withheld)"

    return {
        "rename": {shown(old, number): new for number, (old, new) in enumerate(options.rename.items(), 1)},
        "abstain": [shown(label, number) for number, label in enumerate(options.abstain, 1)],
    }


def _public_key(key: str, study: Study) -> str:
    """A claim or a pass mark may open with a reader's name: RATER/METRIC:CLASS."""
    rater = key.partition(":")[0].partition("@")[0].rpartition("/")[0]
    return study.identities.public_name(rater) + key[len(rater) :]
