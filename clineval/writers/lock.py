"""Format locked.toml: the choices made on a tuning cohort, with comments that let a person check them."""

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
# The tables whose keys are the user's names of models or classes, and not our fields.
_TABLES_WITH_USER_KEYS = ("models", "factors", "class_thresholds", "expected_shares")
_MAX_ARRAY_CHARACTERS = 90  # on one line


def format_lock(lock: Lock) -> str:
    """Return the text of locked.toml. Values that are absent or empty are left out."""
    import tomlkit

    document = tomlkit.document()
    for line in _OPENING:
        document.add(tomlkit.comment(line))
    values = {"format": FORMAT, "checksum": lock.checksum} | asdict(lock)
    return tomlkit.dumps(_fill_table(document, values))


def _fill_table(table: Any, values: Mapping[str, Any], *, has_user_keys: bool = False) -> Any:
    """Add the values to a TOML table and return it. A user's key gets no comment, even if it equals ours."""
    for key, value in values.items():
        if value in (None, "", (), {}):
            continue
        item = _to_toml_item(key, value, is_user_key=has_user_keys)
        if not has_user_keys and key in _COMMENTS:
            # An array of tables has no line of its own to carry a comment.
            commented = item[0] if key == "family_cut_offs" else item
            commented.comment(_COMMENTS[key])
        table.add(key, item)
    return table


def _to_toml_item(key: str, value: Any, *, is_user_key: bool) -> Any:
    import tomlkit

    if isinstance(value, dict):
        if is_user_key and "metric" in value:  # a class's threshold fits on one line
            return _fill_table(tomlkit.inline_table(), value)
        has_user_keys = not is_user_key and key in _TABLES_WITH_USER_KEYS
        return _fill_table(tomlkit.table(), value, has_user_keys=has_user_keys)
    if not isinstance(value, tuple):
        return tomlkit.item(value)
    if isinstance(value[0], dict):
        tables = tomlkit.aot()
        for entry in value:
            tables.append(_fill_table(tomlkit.table(), entry, has_user_keys=key == "families"))
        return tables
    array = tomlkit.item(list(value))
    array.multiline(len(array.as_string()) > _MAX_ARRAY_CHARACTERS)
    return array
