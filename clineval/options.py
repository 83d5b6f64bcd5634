"""Every option, declared once: a keyword of `evaluate`, a key of the study file and a flag."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Format = Literal["pdf", "docx", "xlsx", "figures", "text"]


def _option(description: str, default: Any = None, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class ModelColumns(BaseModel):
    """Where one of several models stands in a wide table."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    predicted: str | None = None
    probabilities: str | dict[str, str] | None = None


class ChecklistAnswer(BaseModel):
    """The authors' answer to one checklist row."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    text: str | None = None
    manuscript: str | None = None
    not_applicable: str | None = None


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    # Columns
    truth: str | None = _option("Column of the reference standard.")
    predicted: str | None = _option("Column of the model's call. Without it, the most probable class.")
    probabilities: str | dict[str, str] | None = _option(
        "Probability columns: a pattern (p_{}), a range (Breast:Kidney) or CLASS=COLUMN."
    )
    scale: Literal["probability", "logit"] = _option("Say logit where the scores are logits.", "probability")
    case: str | None = _option("Column that identifies the row.")
    patient: str | None = _option("Column that identifies the person, who is the unit of resampling.")
    count: str | None = _option("Column that says how many cases a row stands for.")
    matrix: Literal["truth-in-rows", "truth-in-columns"] | None = _option("The table is a confusion matrix.")

    # Files
    join: tuple[Path, ...] = _option("Further files, joined on the case column.", ())
    sheet: str | None = _option("Sheet of the workbook.")
    encoding: str | None = _option("Text encoding, where it is not UTF-8: cp1252, cp1254, utf-16.")
    where: tuple[str, ...] = _option("Keep rows by COLUMN=VALUE or COLUMN!=VALUE.", ())

    # Classes
    classes: tuple[str, ...] = _option("The classes, in the order of display.", ())
    ordered: bool = _option("The classes are grades, in the order given by classes.", False)
    rename: dict[str, str] = _option("OLD=NEW label. Merged classes add their probabilities.", {})
    unknown: tuple[str, ...] = _option("Reference labels that mean no diagnosis was reached.", ())
    families: dict[str, tuple[str, ...]] = _option("FAMILY=MEMBER: coarser classes, as a second view.", {})

    # Raters
    rater: str | None = _option("Long layout: the column that says who made the call.")
    models: dict[str, ModelColumns] = _option("Wide layout: each model's call and probability columns.", {})
    readers: tuple[str, ...] = _option("Columns, or rater values, that are people.", ())
    aided: dict[str, str] = _option("UNAIDED=AIDED: a reader's calls without and with the model.", {})
    ranked: str | dict[str, tuple[str, ...]] | None = _option(
        "Ranked differentials: the separator within a cell (;), or RATER=COLUMN for each later choice."
    )
    margin: float | None = _option("Non-inferiority margin, such as 0.05.", gt=0, lt=1)
    unit: Literal["case", "patient"] = _option("Score each case, or one call for each patient.", "case")
    abstain: tuple[str, ...] = _option('Labels that mean "no call".', ())
    min_confidence: float | None = _option("Top probability under which the model makes no call.", ge=0, le=1)

    # Groups and settings of use
    cohort: str | None = _option("Column of separate cohorts, which are never pooled.")
    by: tuple[str, ...] = _option("Columns of subgroups.", ())
    characteristics: tuple[str, ...] = _option("Further columns for the table of characteristics.", ())
    target_mix: str | dict[str, float] | None = _option(
        "CLASS=SHARE where the model will be used, or the name of a cohort."
    )
    training_mix: Literal["balanced"] | dict[str, float] | None = _option(
        "CLASS=SHARE where the model was trained, or balanced. Adds the prior correction."
    )
    recalibrate: bool = _option("Fit intercepts and a temperature, cross-fitted by patient.", False)
    costs: Path | None = _option("Matrix file of the cost of each call (columns) for each truth (rows).")
    thresholds: tuple[float, ...] = _option("Decision thresholds to tabulate.", (0.05, 0.1, 0.2, 0.5))
    select_by: str | None = _option("Metric by which the best of the models was chosen.")
    claims: dict[str, str] = _option("Published figures to check: sensitivity:stroke=0.84.", {})

    # Statistics
    design: Literal["consecutive", "fixed"] = _option(
        "Whether the class mix was sampled too, or the study chose its class counts.", "consecutive"
    )
    interval: Literal["repaired", "percentile"] = _option(
        "Say percentile for the textbook stratified bootstrap.", "repaired"
    )
    level: float = _option("Confidence level.", 0.95, ge=0.5, lt=1)
    replicates: int = _option("Bootstrap replicates.", 2000, ge=20, le=1_000_000)
    seed: int = _option("Seed of the resampling.", 1, ge=0)
    metrics: tuple[str, ...] = _option("Compute these metrics alone.", ())

    # Report
    template: str = _option("tripod, reader-study, internal-review, or the path of a template.", "tripod")
    style: str = _option("Number style: r, lancet or ama.", "r")
    formats: tuple[Format, ...] = _option(
        "What to write beside results.csv.", ("pdf", "docx", "xlsx", "figures", "text")
    )
    title: str | None = _option("Title of the appendix.")
    paper: Literal["a4", "letter"] = _option("Paper size.", "a4")
    first_page: int = _option("Number of the first page.", 1, ge=1)
    prefix: str = _option("Prefix of table and figure numbers.", "S")
    first_table: int = _option("Number of the first table.", 1, ge=1)
    first_figure: int = _option("Number of the first figure.", 1, ge=1)
    primary_metric: str | None = _option("Metric that leads the summary, in place of the template's.")
    pass_marks: dict[str, float] = _option("METRIC=VALUE or METRIC:CLASS=VALUE, judged on the interval.", {})
    require_pass: bool = _option("Exit with a failure unless every pass mark is met.", False)
    checklist: dict[str, ChecklistAnswer] = _option("ROW=TEXT: the authors' answer to a checklist row.", {})
