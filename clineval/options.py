"""Every option, declared once: a keyword of `evaluate`, a key of the study file and a flag."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, field_validator, model_validator

from clineval.results.doubts import Doubt

Format = Literal["pdf", "docx", "xlsx", "figures", "text", "manuscript"]
RENAME_FILE = "(file)"  # among the pairs of rename, the key of a file that holds more
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _option(description: str, default: Any = None, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class ModelColumns(BaseModel):
    """Where one of several models stands in a wide table."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    predicted: str | None = None
    probabilities: str | dict[str, str] | None = None
    confidence: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _column_alone(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"probabilities" if "{}" in value else "predicted": value}
        return value

    @model_validator(mode="after")
    def _has_a_column(self) -> Self:
        if self.predicted is None and not self.probabilities:
            raise ValueError("have predicted or probabilities")
        return self


class ChecklistAnswer(BaseModel):
    """The authors' answer to one checklist row."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    text: str | None = None
    manuscript: str | None = None
    not_applicable: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _text_alone(cls, value: Any) -> Any:
        return {"text": value} if isinstance(value, str) else value


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # Columns
    truth: str | None = _option("Column of the reference standard, or a pattern or range of one-hot columns.")
    predicted: str | None = _option("Column of the model's call. Without it, the most probable class.")
    probabilities: str | dict[str, str] | None = _option(
        "A pattern of columns (p_{}), a range (Breast:Kidney), CLASS=COLUMN, or a column of vectors."
    )
    scale: Literal["probability", "percent", "logit", "score"] = _option(
        "What the scores are. A score, such as a rating, ranks cases and has no calibration.", "probability"
    )
    confidence: str | None = _option(
        "Column of the model's score for its own call, where it gives no others."
    )
    case: str | None = _option("Column that identifies the case.")
    patient: str | None = _option("Column that identifies the person, who is the unit of resampling.")
    fold: str | None = _option("Column of the part of a cross-validation in which the case was tested.")
    run: str | None = _option("Column of the seed or repeat.")
    class_column: str | None = _option("With one row for each case and class: the column of the class.")
    count: str | None = _option("Column that says how many cases a row stands for.")
    matrix: Literal["truth-in-rows", "truth-in-columns"] | None = _option("The table is a confusion matrix.")
    ignore: tuple[str, ...] = _option("Columns that have no role, whatever their names suggest.", ())

    # Files
    join: tuple[Path, ...] = _option("Further files, joined on a column that identifies their rows.", ())
    join_on: dict[str, tuple[str, ...]] = _option("COLUMN=COLUMN: one key under its names in two files.", {})
    sheet: str | dict[str, str] | None = _option("Sheet of the workbook, or FILE=SHEET.")
    encoding: str | dict[str, str] | None = _option(
        "Text encoding, where it is not UTF-8 (cp1252, cp1254, utf-16), or FILE=ENCODING."
    )
    separator: str | dict[str, str] | None = _option(
        "What separates the cells of a text file (; or tab or space), or FILE=SEPARATOR."
    )
    extract: dict[str, str] = _option("COLUMN=PATTERN makes columns from an identifier: {accession}_{}.", {})
    codes: tuple[str, ...] | dict[str, tuple[str, ...] | dict[str, str]] = _option(
        "What numbers stand for: labels in order, or a file of codes. COLUMN=... or FILE=... says where.", ()
    )
    where: tuple[str, ...] = _option("Keep rows by COLUMN=VALUE, or by !=, <, <=, > or >=.", ())

    # Classes
    classes: tuple[str, ...] = _option("The classes, in the order of display.", ())
    ordered: bool = _option("The classes are grades, in the order given by classes.", False)
    rename: dict[str, str] = _option(
        "OLD=NEW label, or a file or sheet of the two. Merged classes add their probabilities.", {}
    )
    unknown: tuple[str, ...] = _option("Reference labels that mean no diagnosis was reached.", ())
    families: Path | dict[str, tuple[str, ...]] = _option(
        "FAMILY=MEMBER, where a member is a class or another family; or a table of the hierarchy.", {}
    )

    # Raters
    rater: str | None = _option("Long layout: the column that says who made the call.")
    models: dict[str, ModelColumns] = _option("Wide layout: each model's call and probability columns.", {})
    lead: str | None = _option("The model that leads the report. Without it, the first.")
    readers: tuple[str, ...] = _option(
        "Columns, or rater values, that are people; also as a pattern (dr_{}) or a range (r1:r9).", ()
    )
    reads: str | None = _option(
        "In a table of reads: the column of calls, or a form's pattern, {}: diagnosis."
    )
    read_by: str | None = _option("In a table of reads: the column that names the reader.")
    aided: dict[str, str] = _option(
        "UNAIDED=AIDED: a reader's calls without and with the model, or the two values of condition.", {}
    )
    ranked: str | dict[str, tuple[str, ...]] | None = _option(
        "Ranked differentials: the separator within a cell (;), or RATER=COLUMN for each later choice."
    )
    unit: str = _option("Score each case, each patient, or each value of a column such as accession.", "case")
    abstain: tuple[str, ...] = _option('Labels that mean "no call".', ())
    min_confidence: float | None = _option("Top probability under which the model makes no call.", ge=0, le=1)

    # Reader studies
    condition: str | None = _option("Where each read has a row: the column that says whether it was aided.")
    aided_by: str | None = _option("Of several models, the one whose calls the aided readers saw.")
    reader_groups: str | dict[str, tuple[str, ...]] | None = _option(
        "GROUP=READER, as in junior=Lee; or the column of each read's group."
    )
    reader_confidence: str | dict[str, str] | None = _option(
        "Column of each read's confidence; a pattern, {reader}_confidence; or READER=COLUMN."
    )
    confidence_levels: tuple[str, ...] = _option(
        "The readers' levels of confidence, the least sure first.", ()
    )
    reading_time: str | dict[str, str] | None = _option(
        "Column of each read's duration; a pattern, {reader}_seconds; or READER=COLUMN."
    )
    reader_scores: str | dict[str, str] | None = _option(
        "The readers' ratings or probabilities, written as probabilities is: CLASS={reader}_rating."
    )
    margin: float | None = _option("Margin of non-inferiority in primary_metric, such as 0.05.", gt=0, lt=1)

    # Groups and settings of use
    cohort: str | None = _option("Column of separate cohorts, which are never pooled.")
    by: tuple[str, ...] = _option("Columns of subgroups; a number takes cut points, as in age:50,70.", ())
    excluded: dict[str, NonNegativeInt] = _option(
        "REASON=COUNT: cases that were left out before the file was made, for the flow diagram.", {}
    )
    characteristics: tuple[str, ...] = _option("Further columns for the table of characteristics.", ())
    target_mix: str | dict[str, float] | None = _option(
        "CLASS=SHARE where the model will be used, or the name of a cohort."
    )
    training_mix: Literal["balanced"] | dict[str, float] | None = _option(
        "CLASS=SHARE where the model was trained, or balanced. Adds the prior correction."
    )
    costs: Path | None = _option("Matrix file of the cost of each call (columns) for each truth (rows).")
    thresholds: tuple[float, ...] = _option("Decision thresholds to tabulate.", (0.05, 0.1, 0.2, 0.5))
    claims: dict[str, str] = _option("Published figures to check: sensitivity:stroke=0.84.", {})
    referred_by: str | None = _option("Column of who decided whether a case got its reference diagnosis.")
    referred_for: tuple[str, ...] = _option("The classes that a referral is meant to find, taken as one.", ())

    # Choices
    tune_on: str | None = _option("The cohort in which every choice is made.")
    select_by: str | None = _option("Metric by which the best of the models is chosen.")
    recalibrate: bool = _option("Fit an intercept for each class and one temperature.", False)
    aim: dict[str, float] = _option(
        "What a choice must achieve: accuracy=0.95, specificity:*=0.99 or set_coverage=0.9.", {}
    )
    locked: Path | None = _option(
        "The locked.toml of an earlier report, whose choices are applied as they are."
    )

    # Statistics
    design: Literal["consecutive", "fixed"] = _option(
        "Whether the class mix was sampled too, or the study chose its class counts.", "consecutive"
    )
    interval: Literal["repaired", "percentile", "delong"] = _option(
        "To match other papers: percentile, the textbook stratified bootstrap, or delong for AUROCs.",
        "repaired",
    )
    level: float = _option("Confidence level.", 0.95, ge=0.5, lt=1)
    replicates: int = _option("Bootstrap replicates.", 2000, ge=20, le=1_000_000)
    seed: int = _option("Seed of the resampling.", 1, ge=0)
    metrics: tuple[str, ...] = _option("Compute these metrics alone.", ())

    # Report
    template: str = _option("tripod, reader-study, internal-review, or the path of a template.", "tripod")
    style: str = _option(
        "Number style: r, lancet or ama; for percentages, percent, lancet-percent or ama-percent.", "r"
    )
    formats: tuple[Format, ...] = _option(
        "What to write beside results.csv.", ("pdf", "docx", "xlsx", "figures", "text", "manuscript")
    )
    title: str | None = _option("Title of the appendix.")
    nouns: dict[str, str] = _option(
        "The report's own words: reader=pathologist, case=slide; with unit, also record=slide.", {}
    )
    viewer: str | None = _option(
        "A case's address in your slide viewer, with columns in braces: https://viewer.example/{slide_id}."
    )
    font: str | None = _option("Font of Chinese, Japanese and Korean text: a family's name, or a file.")
    paper: Literal["a4", "letter"] = _option("Paper size.", "a4")
    first_page: int = _option("Number of the first page.", 1, ge=1)
    prefix: str = _option("Prefix of table and figure numbers.", "S")
    first_table: int = _option("Number of the first table.", 1, ge=1)
    first_figure: int = _option("Number of the first figure.", 1, ge=1)
    primary_metric: str | None = _option("Metric that leads the summary, and on which a margin is judged.")
    pass_marks: dict[str, float] = _option(
        'Judged on the interval: accuracy=0.9, sensitivity:Lung=0.8 or "accuracy vs readers=-0.05".', {}
    )
    require_pass: bool = _option("Exit with a failure unless the verdict is go.", False)
    accept: tuple[str, ...] = _option(
        "Doubts that you have checked, by the names that the verdict gives. The report prints each.", ()
    )
    earlier: Path | None = _option("An earlier output folder. The internal review says what has changed.")
    checklist: dict[str, ChecklistAnswer] = _option("ROW=TEXT: the authors' answer to a checklist row.", {})

    # What is published
    min_patients: int = _option(
        "Cohorts, subgroups and levels of fewer patients stay out of the files that you send.", 5, ge=1
    )
    publish: tuple[str, ...] = _option(
        "Rare labels, models' names and other text that may be published. A report prints the flag.", ()
    )

    @property
    def reader_names(self) -> tuple[str, ...]:
        """As they were given, with those of the aided reads. A name may stand twice."""
        return (*self.readers, *self.aided, *self.aided.values())

    @property
    def has_model(self) -> bool:
        """Whether any option names a model's calls or scores."""
        return bool(self.models or self.predicted or self.probabilities)

    @property
    def ranked_separator(self) -> str | None:
        return self.ranked if isinstance(self.ranked, str) else None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: Any) -> Any:
        try:
            for name in given.values() if isinstance(given, dict) else [given]:
                "".encode(codecs.lookup(name or "utf-8").name)
        except LookupError:
            raise ValueError(
                "must be the name of a text encoding, such as cp1252, cp1254 or utf-16"
            ) from None
        return given

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: Any) -> Any:
        texts: Iterable[str] = given.values() if isinstance(given, dict) else filter(None, [given])
        if any(len(SEPARATOR_NAMES.get(text.lower(), text)) != 1 or text in '"\r\n' for text in texts):
            raise ValueError("be one character such as ; or the word tab or space")
        return given

    @field_validator("where")
    @classmethod
    def _have_a_sign(cls, where: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.search("[=<>]", condition[1:]) for condition in where):
            raise ValueError("be COLUMN=VALUE, or have !=, <, <=, > or >= in place of =")
        return where

    @field_validator("thresholds")
    @classmethod
    def _between_0_and_1(cls, thresholds: tuple[float, ...]) -> tuple[float, ...]:
        if not all(0 < threshold < 1 for threshold in thresholds):
            raise ValueError("be above 0 and under 1")
        return tuple(sorted(set(thresholds)))

    @field_validator("target_mix", "training_mix")
    @classmethod
    def _no_negative_share(cls, mix: Any) -> Any:
        if isinstance(mix, dict) and any(share < 0 for share in mix.values()):
            raise ValueError("be shares of 0 or more")
        return mix

    @field_validator("aim")
    @classmethod
    def _within_reach(cls, aims: dict[str, float]) -> dict[str, float]:
        if not all(0 < aim < 1 for aim in aims.values()):
            raise ValueError("be above 0 and under 1, as in accuracy=0.95")
        return aims

    @field_validator("classes", "confidence_levels")
    @classmethod
    def _each_once(cls, classes: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(classes)) < len(classes) or not all(name.strip() for name in classes):
            raise ValueError("be different labels, none of them blank")
        return classes

    @field_validator("accept")
    @classmethod
    def _acceptable(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        keys = tuple(dict.fromkeys(re.sub("[- ]", "_", name.strip().lower()) for name in names))
        for doubt in Doubt:
            if doubt.key in keys and not doubt.assurance:
                raise ValueError(f"not name {doubt.key}, which is a fact in the data. {doubt.remedy}")
        known = [doubt.key for doubt in Doubt if doubt.assurance]
        if not set(keys) <= set(known):
            raise ValueError(f"be among {', '.join(known)}")
        return keys

    @field_validator("nouns")
    @classmethod
    def _words(cls, nouns: dict[str, str]) -> dict[str, str]:
        if not set(nouns) <= {"reader", "case", "record"}:
            raise ValueError("be for reader, case or record, as in case=slide")
        if not all(re.fullmatch(r"\w[^/]*(/\s*\w[^/]*)?", noun.strip()) for noun in nouns.values()):
            raise ValueError("be words, as in case=slide or case=focus/foci")
        if any(noun.rstrip().endswith("s") and "/" not in noun for noun in nouns.values()):
            raise ValueError(
                "be singular or, if it ends in s, have its plural too: case=metastasis/metastases"
            )
        return nouns

    @field_validator("viewer")
    @classmethod
    def _web_address(cls, viewer: str | None) -> str | None:
        # A cell must not choose the host, to which a click sends an identifier.
        if viewer is not None and not re.fullmatch(r"(?i)https?://[^\s/?#{}\\@]+[/?#].*\{[^{}]+\}.*", viewer):
            raise ValueError("start with http:// or https:// and a host, and then have a column in braces")
        return viewer

    @field_validator("ranked")
    @classmethod
    def _some_separator(cls, ranked: Any) -> Any:
        if isinstance(ranked, str) and (not ranked or ranked.isalnum()):
            raise ValueError("be a separator such as ; or RATER=COLUMN")
        return ranked


_HEADINGS = {  # by the first option under each
    "truth": "Columns",
    "join": "Files",
    "classes": "Classes",
    "rater": "Raters",
    "condition": "Reader studies",
    "cohort": "Groups and settings of use",
    "tune_on": "Choices",
    "design": "Statistics",
    "template": "Report",
    "min_patients": "What is published",
}
# They change how results are written, and no result.
LAYOUT_OPTIONS = (
    *("style", "formats", "title", "paper", "first_page", "prefix", "first_table", "first_figure"),
    *("checklist", "min_patients", "publish", "nouns", "font", "excluded"),
)
NOT_TOGETHER = {
    "models": ("predicted", "probabilities", "confidence", "rater"),
    "confidence": ("probabilities",),
    "rater": ("count",),
    "run": ("count",),
    "matrix": (
        *("truth", "predicted", "probabilities", "case", "patient", "count", "join", "where"),
        *("rater", "models", "readers", "aided", "cohort", "by", "characteristics"),
        *("confidence", "fold", "run", "class_column", "extract", "reads", "referred_by"),
        *("condition", "reader_groups", "reader_confidence", "reading_time", "reader_scores"),
        "viewer",
    ),
}


def sections() -> dict[str, list[str]]:
    """The names of the options under their headings, for --help and the study file."""
    grouped: dict[str, list[str]] = {}
    for name in Options.model_fields:
        grouped.setdefault(_HEADINGS.get(name) or list(grouped)[-1], []).append(name)
    return grouped


def kinds_of(annotation: Any) -> dict[Any, Any]:
    """The types that an option may have, other than None, by their bare kind: dict for dict[str, str]."""
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    return {get_origin(member) or member: member for member in members if member is not type(None)}
