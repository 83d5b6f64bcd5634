"""Templates, number styles and checklists are TOML files: bundled ones by name, or the user's by path."""

import tomllib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from clineval.core.errors import InputError, did_you_mean


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class DataFile(Strict):
    format: Literal[1]


Kind = TypeVar("Kind", bound=DataFile)


def bundled_names(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.toml"))


def locate(noun: str, name_or_path: str | Path, folder: Path, beside: Path = Path()) -> Path:
    name, known = str(name_or_path), bundled_names(folder)
    if name.lower() in known:
        return folder / f"{name.lower()}.toml"
    if (beside / name).is_file():
        return beside / name
    raise InputError(
        f'There is no {noun} "{name}".{did_you_mean(name, known)} '
        f"Give {', '.join(known)} or the path of a TOML file."
    )


@lru_cache(maxsize=32)
def _parse(text: str) -> dict[str, Any]:
    """Every evaluation checks its template and checklists, so the same text comes again and again."""
    return tomllib.loads(text)


def read(kind: type[Kind], noun: str, path: Path) -> Kind:
    opening = f"The {noun} {path.name}"
    try:
        return kind.model_validate(_parse(path.read_text(encoding="utf-8-sig")))
    except (OSError, UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"{opening} must be a TOML file in UTF-8: {error}.") from None
    except ValidationError as failure:
        raise InputError(*(f"{opening} {_problem(kind, error)}" for error in failure.errors())) from None


def _problem(kind: type[DataFile], error: Mapping[str, Any]) -> str:
    key = ".".join(str(part + 1 if isinstance(part, int) else part) for part in error["loc"])
    if key == "format":
        return "must start with format = 1, the only format that this version of clineval reads."
    if error["type"] == "missing":
        return f'needs the key "{key}".'
    if error["type"] == "extra_forbidden":
        return f'has an unknown key "{key}".{did_you_mean(key, kind.model_fields)}'
    return f'has a wrong value for "{key}": {error["msg"].lower()}, got {error["input"]!r}.'


_PACKAGE = Path(__file__).parents[1]

# A wheel holds these folders inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "report_templates").is_dir() else _PACKAGE.parent

TEMPLATES = _ROOT / "report_templates"

STYLES = TEMPLATES / "styles"

DEMO_STUDY = _ROOT / "examples" / "liver_biopsy" / "study.toml"
