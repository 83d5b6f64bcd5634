"""Data that ships with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds these folders inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "report_templates").is_dir() else _PACKAGE.parent

TEMPLATES = _ROOT / "report_templates"
STYLES = TEMPLATES / "styles"
DEMO_STUDY = _ROOT / "examples" / "liver_biopsy" / "study.toml"
