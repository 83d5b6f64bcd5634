"""locked.toml: the choices, with comments that let a person read and check them."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from clineval.results.lock import Lock

FORMAT = 1

_OPENING = (
    "The choices that clineval made on a tuning cohort. To test them on new cases:",
    "  clineval report NEW_CASES --locked locked.toml -o NEW_FOLDER",
    "A value that is changed by hand no longer keeps its aim.",
)
_COMMENTS = {
    "checksum": "of all below; a report says so if they were changed",
    "model": "the model that leads, and that new cases must have",
    "level": "the confidence with which each aim is kept",
    "made_on": "the fingerprint is a SHA-256 of the results as a whole, and names nobody",
    "recalibration": "first: probability ^ power * factor, rescaled to sum to 1",
    "cut_off": "it answers from this confidence up; no value means that the aim was not shown",
    "family_cut_offs": "else with a family, from this probability up; the finest level first",
    "class_thresholds": "a class counts if its probability or score reaches the value",
    "differential": "the most probable class, and each whose probability / expected share reaches this",
}


def _filled(container: Any, values: Mapping[str, Any], *, is_of_names: bool = False) -> Any:
    """What is absent or empty is left out. `is_of_names` says that the keys are the user's, and not ours."""
    import tomlkit

    stated = {key: value for key, value in values.items() if value not in (None, "", (), {})}
    for key, value in stated.items():
        if isinstance(value, dict) and is_of_names and "metric" in value:
            item = _filled(tomlkit.inline_table(), value)
        elif isinstance(value, dict):
            holds_names = not is_of_names and key in (
                "models",
                "factors",
                "class_thresholds",
                "expected_shares",
            )
            item = _filled(tomlkit.table(), value, is_of_names=holds_names)
        elif isinstance(value, tuple) and isinstance(value[0], dict):
            item = tomlkit.aot()
            for each in value:
                item.append(_filled(tomlkit.table(), each, is_of_names=key == "families"))
        else:
            item = tomlkit.item(list(value) if isinstance(value, tuple) else value)
            if isinstance(value, tuple):
                item.multiline(len(item.as_string()) > 90)
        if not is_of_names and key in _COMMENTS:
            (item[0] if key == "family_cut_offs" else item).comment(_COMMENTS[key])
        container.add(key, item)
    return container


def lock_text(lock: Lock) -> str:
    import tomlkit

    document = tomlkit.document()
    for line in _OPENING:
        document.add(tomlkit.comment(line))
    return tomlkit.dumps(_filled(document, {"format": FORMAT, "checksum": lock.checksum} | asdict(lock)))
