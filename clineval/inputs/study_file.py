"""Read study.toml: the options, with paths relative to the file."""

import re
import tomllib
from pathlib import Path
from typing import Any

from clineval.errors import InputError
from clineval.inputs.log import Log
from clineval.inputs.tables.files import file_source
from clineval.labels import listed
from clineval.options import Options

FORMAT = 1


class _AsWritten(float):
    """A number that remembers its digits: a claim of 0.80 is more exact than one of 0.8."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __str__(self) -> str:
        return self._text


def is_study_file(table: object) -> bool:
    return isinstance(table, str | Path) and Path(table).suffix.lower() == ".toml"


def _remedy(text: str, error: tomllib.TOMLDecodeError) -> str:
    place = re.search(r"at line (\d+)", str(error))
    line = (text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]).strip()
    if re.search(r"=\s*-?\d+,\d", line):
        return f"The line is: {line}\nA number needs a decimal point, as in 0.05, and not a comma."
    return (
        f"The line is: {line}\nText needs straight quotes, as does a key with spaces, "
        "and a path needs / in place of \\."
    )


def read_study_file(path: Path, log: Log) -> tuple[Path, dict[str, Any]]:
    """The path of the table, and the options as written."""
    log.sources.append(file_source(path, "study file"))
    try:
        text = path.read_text(encoding="utf-8-sig")
        raw = tomllib.loads(text, parse_float=_AsWritten)
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path.name} is not valid TOML: {error}. {_remedy(text, error)}") from None
    answers = raw.get("checklist")
    if isinstance(answers, dict) and (strays := [key for key in answers if key in Options.model_fields]):
        raise InputError(
            f"In {path.name}, {listed(strays)} stands under [checklist], where every line is read as an "
            "answer. It is an option: move it above [checklist].",
            option=strays[0],
        )
    if isinstance(claims := raw.get("claims"), dict):
        raw["claims"] = {key: str(each) if isinstance(each, float) else each for key, each in claims.items()}
    version = raw.pop("format", FORMAT)
    if type(version) is not int or version < 1:
        raise InputError(
            f"format must be {FORMAT}, got {version!r}. For what is written, the option is formats.",
            option="format",
        )
    if version > FORMAT:
        raise InputError(
            f"{path.name} has format {version}, and this clineval reads format {FORMAT}. Upgrade clineval.",
            option="format",
        )
    table = raw.pop("table", None)
    if not isinstance(table, str):
        raise InputError(
            f'{path.name} must name its table above any [section], as in table = "cases.csv".', option="table"
        )

    def beside(value: Any) -> Any:
        # An address stays as it is, so that it can be refused as one.
        return (
            path.parent / Path(value).expanduser() if isinstance(value, str) and "://" not in value else value
        )

    if "join" in raw:
        raw["join"] = [
            beside(each) for each in (raw["join"] if isinstance(raw["join"], list) else [raw["join"]])
        ]
    if "costs" in raw:
        raw["costs"] = beside(raw["costs"])
    for option in ("template", "style"):
        if is_study_file(raw.get(option)):
            raw[option] = str(beside(raw[option]))
    return Path(beside(table)), raw
