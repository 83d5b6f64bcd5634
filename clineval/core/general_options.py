"""The options that belong to no one question: those of the input, the intervals, the report and privacy."""

import codecs
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, field_serializer, field_validator, model_validator

from clineval.core.option_group import (
    Names,
    OptionGroup,
    PageStep,
    Publish,
    Topic,
    check_labels,
    only_if_set,
    option,
)

Format = Literal["pdf", "docx", "xlsx", "figures", "text", "manuscript"]
IntervalName = Literal["repaired", "percentile", "bca", "wilson", "delong", "standard"]
BOOTSTRAPS = ("repaired", "percentile", "bca")  # each of these suits every measure
RENAME_FILE = "(file)"  # among the pairs of rename, the key of a file that holds more
SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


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


class ColumnOptions(OptionGroup):
    """The role of each column of the table of cases."""

    topic = Topic.COLUMNS

    truth: str | None = option(
        "Column of the reference standard, or a pattern or range of one-hot columns.",
        names=Names.COLUMN,
        page=PageStep.COLUMNS,
    )
    predicted: str | None = option(
        "Column of the model's call. Without it, the most probable class.",
        names=Names.COLUMN,
        page=PageStep.COLUMNS,
    )
    probabilities: str | dict[str, str] | None = option(
        "A pattern of columns (p_{}), a range (Breast:Kidney), CLASS=COLUMN, or a column of vectors.",
        names=Names.PATTERN,
        page=PageStep.COLUMNS,
        metavar="COLUMNS",
    )
    scale: Literal["probability", "percent", "logit", "score"] = option(
        "What the scores are. A score, such as a rating, ranks cases and has no calibration.",
        "probability",
        shown_if=lambda study: study.has_scores,
    )
    confidence: str | None = option(
        "Column of the model's score for its own call, where it gives no others.",
        names=Names.COLUMN,
        page=PageStep.COLUMNS,
    )
    case: str | None = option("Column that identifies the case.", names=Names.COLUMN, page=PageStep.COLUMNS)
    patient: str | None = option(
        "Column that identifies the person, who is the unit of resampling.",
        names=Names.COLUMN,
        page=PageStep.COLUMNS,
    )
    fold: str | None = option(
        "Column of the part of a cross-validation in which the case was tested.",
        names=Names.COLUMN,
        page=PageStep.COLUMNS,
    )
    run: str | None = option("Column of the seed or repeat.", names=Names.COLUMN, page=PageStep.COLUMNS)
    class_column: str | None = option(
        "With one row for each case and class: the column of the class.",
        names=Names.COLUMN,
        page=PageStep.COLUMNS,
    )
    count: str | None = option(
        "Column that says how many cases a row stands for.", names=Names.COLUMN, page=PageStep.COLUMNS
    )
    matrix: Literal["truth-in-rows", "truth-in-columns"] | None = option(
        "The table is a confusion matrix.", shown_if=lambda study: not study.is_readable
    )
    ignore: tuple[str, ...] = option(
        "Columns that have no role, whatever their names suggest.",
        (),
        names=Names.COLUMN,
        page=PageStep.COLUMNS,
    )


class FileOptions(OptionGroup):
    """How the files are read, joined and filtered."""

    topic = Topic.FILES

    join: tuple[Path, ...] = option(
        "Further files, joined on a column that identifies their rows.", (), page=PageStep.FILES
    )
    join_on: dict[str, tuple[str, ...]] = option(
        "COLUMN=COLUMN: one key under its names in two files.",
        {},
        page=PageStep.FILES,
        metavar="COLUMN=COLUMN",
    )
    sheet: str | dict[str, str] | None = option(
        "Sheet of the workbook, or FILE=SHEET.", page=PageStep.FILES, metavar="SHEET"
    )
    encoding: str | dict[str, str] | None = option(
        "Text encoding, where it is not UTF-8 (cp1252, cp1254, utf-16), or FILE=ENCODING.",
        page=PageStep.FILES,
        metavar="NAME",
    )
    separator: str | dict[str, str] | None = option(
        "What separates the cells of a text file (; or tab or space), or FILE=SEPARATOR.",
        page=PageStep.FILES,
        metavar="CHARACTER",
    )
    extract: dict[str, str] = option(
        "COLUMN=PATTERN makes columns from an identifier: {accession}_{}.", {}, metavar="COLUMN=PATTERN"
    )
    codes: tuple[str, ...] | dict[str, tuple[str, ...] | dict[str, str]] = option(
        "What numbers stand for: labels in order, or a file of codes. COLUMN=... or FILE=... says where.",
        (),
        page=PageStep.LABELS,
        metavar="LABEL|FILE",
    )
    where: tuple[str, ...] = option(
        "Keep rows by COLUMN=VALUE, or by !=, <, <=, > or >=.", (), metavar="COLUMN=VALUE"
    )

    @field_validator("encoding")
    @classmethod
    def _check_encoding(cls, given: Any) -> Any:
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
    def _check_separator(cls, given: Any) -> Any:
        texts: Iterable[str] = given.values() if isinstance(given, dict) else filter(None, [given])
        if any(len(SEPARATOR_NAMES.get(text.lower(), text)) != 1 or text in '"\r\n' for text in texts):
            raise ValueError("be one character such as ; or the word tab or space")
        return given

    @field_validator("where")
    @classmethod
    def _check_where(cls, where: tuple[str, ...]) -> tuple[str, ...]:
        if not all(re.search("[=<>]", condition[1:]) for condition in where):
            raise ValueError("be COLUMN=VALUE, or have !=, <, <=, > or >= in place of =")
        return where


class ClassLabelOptions(OptionGroup):
    """The classes, and what the labels mean."""

    topic = Topic.CLASSES

    classes: tuple[str, ...] = option("The classes, in the order of display.", (), metavar="LABEL")
    ordered: bool = option(
        "The classes are grades, in the order given by classes.",
        False,
        shown_if=lambda study: not study.is_readable or len(study.classes) > 2,
    )
    rename: dict[str, str] = option(
        "OLD=NEW label, or a file or sheet of the two. Merged classes add their probabilities.",
        {},
        page=PageStep.LABELS,
        metavar="OLD=NEW|FILE",
    )
    unknown: tuple[str, ...] = option(
        "Reference labels that mean no diagnosis was reached.", (), page=PageStep.LABELS, metavar="LABEL"
    )
    families: Path | dict[str, tuple[str, ...]] = option(
        "FAMILY=MEMBER, where a member is a class or another family; or a table of the hierarchy.",
        {},
        shown_if=lambda study: not study.is_readable or len(study.classes) > 2,
        metavar="FAMILY=MEMBER|FILE",
    )

    @field_validator("classes")
    @classmethod
    def _check_classes(cls, labels: tuple[str, ...]) -> tuple[str, ...]:
        return check_labels(labels)


class RaterOptions(OptionGroup):
    """The models and readers, and how their answers are scored."""

    topic = Topic.RATERS

    rater: str | None = option(
        "Long layout: the column that says who made the call.", names=Names.COLUMN, page=PageStep.COLUMNS
    )
    models: dict[str, ModelColumns] = option(
        "Wide layout: each model's call and probability columns.",
        {},
        names=Names.PATTERN,
        page=PageStep.COLUMNS,
        metavar="NAME=COLUMN",
    )
    lead: str | None = option(
        "The model that leads the report. Without it, the first.",
        shown_if=lambda study: len(study.models) > 1,
    )
    readers: tuple[str, ...] = option(
        "Columns, or rater values, that are people; also as a pattern (dr_{}) or a range (r1:r9).",
        (),
        names=Names.COLUMN,
        page=PageStep.COLUMNS,
    )
    reads: str | None = option(
        "In a table of reads: the column of calls, or a form's pattern, {}: diagnosis.",
        names=Names.READ_COLUMN,
        shown_if=only_if_set,
    )
    read_by: str | None = option(
        "In a table of reads: the column that names the reader.",
        names=Names.READ_COLUMN,
        shown_if=only_if_set,
    )
    aided: dict[str, str] = option(
        "UNAIDED=AIDED: a reader's calls without and with the model, or the two values of condition.",
        {},
        names=Names.COLUMN,
        page=PageStep.COLUMNS,
        metavar="KEY=VALUE",
    )
    ranked: str | dict[str, tuple[str, ...]] | None = option(
        "Ranked differentials: the separator within a cell (;), or RATER=COLUMN for each later choice.",
        names=Names.PATTERN,
        metavar="SEPARATOR",
        title="A later choice",
    )
    unit: str = option(
        "Score each case, each patient, or each value of a column such as accession.",
        "case",
        names=Names.COLUMN,
        publish=Publish.OUR_NAMES,
        metavar="TEXT",
        title="What is scored",
    )
    abstain: tuple[str, ...] = option(
        'Labels that mean "no call".', (), page=PageStep.LABELS, metavar="LABEL"
    )
    min_confidence: float | None = option(
        "Top probability under which the model makes no call.",
        shown_if=lambda study: study.has_scores,
        ge=0,
        le=1,
    )

    @field_validator("ranked")
    @classmethod
    def _check_ranked(cls, ranked: Any) -> Any:
        if isinstance(ranked, str) and (not ranked or ranked.isalnum()):
            raise ValueError("be a separator such as ; or RATER=COLUMN")
        return ranked


class StatisticsOptions(OptionGroup):
    """How intervals are made, and for which metrics."""

    topic = Topic.STATISTICS

    design: Literal["consecutive", "fixed"] = option(
        "Whether the class mix was sampled too, or the study chose its class counts.", "consecutive"
    )
    interval: tuple[IntervalName, ...] = option(
        "Published methods in place of our own, repaired: wilson for proportions, delong for AUROCs, the "
        "percentile or bca bootstrap for the rest, or standard, the usual method for each measure.",
        (),
    )
    level: float = option("Confidence level.", 0.95, ge=0.5, lt=1)
    replicates: int = option("Bootstrap replicates.", 2000, ge=20, le=1_000_000)
    seed: int = option("Seed of the resampling.", 1, ge=0)
    metrics: tuple[str, ...] = option(
        "Compute these metrics alone.", (), publish=Publish.OUR_NAMES, shown_if=only_if_set
    )

    @field_validator("interval")
    @classmethod
    def _check_interval(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(names).intersection(BOOTSTRAPS)) > 1:
            raise ValueError("have only one of repaired, percentile and bca, since each suits every measure")
        return tuple(dict.fromkeys(names))

    @field_serializer("interval")
    def _write_interval(self, names: tuple[str, ...]) -> str | list[str]:
        """Write a single name as text, which is how stored records have it."""
        return list(names) if len(names) > 1 else next(iter(names), "repaired")

    @property
    def bootstrap(self) -> str:
        """The method of every interval that no formula among the names of `interval` suits."""
        implied = "bca" if "standard" in self.interval else "repaired"
        return next((name for name in self.interval if name in BOOTSTRAPS), implied)


class ReportOptions(OptionGroup):
    """What is written, and how it looks."""

    topic = Topic.REPORT

    template: str = option(
        "tripod, tripod-full, reader-study, internal-review, or the path of a template.",
        "tripod",
        publish=Publish.OUR_NAMES,
        page=PageStep.REPORT,
    )
    style: str = option(
        "Number style: r, lancet or ama; for percentages, percent, lancet-percent or ama-percent.",
        "r",
        publish=Publish.OUR_NAMES,
        page=PageStep.REPORT,
        is_layout=True,
    )
    formats: tuple[Format, ...] = option(
        "What to write beside results.csv.",
        ("pdf", "docx", "xlsx", "figures", "text", "manuscript"),
        is_layout=True,
    )
    title: str | None = option(
        "Title of the appendix.", publish=Publish.PROSE, page=PageStep.REPORT, is_layout=True, title="Title"
    )
    nouns: dict[str, str] = option(
        "The report's own words: reader=pathologist, case=slide; with unit, also record=slide.",
        {},
        publish=Publish.PROSE,
        page=PageStep.REPORT,
        is_layout=True,
        title="Nouns",
    )
    viewer: str | None = option(
        "A case's address in your slide viewer, with columns in braces: https://viewer.example/{slide_id}.",
        publish=Publish.NOTHING,
        shown_if=only_if_set,
        metavar="ADDRESS",
    )
    font: str | None = option(
        "Font of Chinese, Japanese and Korean text: a family's name, or a file.",
        shown_if=only_if_set,
        is_layout=True,
    )
    paper: Literal["a4", "letter"] = option("Paper size.", "a4", page=PageStep.REPORT, is_layout=True)
    first_page: int = option("Number of the first page.", 1, is_layout=True, ge=1)
    prefix: str = option(
        "Prefix of table and figure numbers.", "S", publish=Publish.PROSE, is_layout=True, title="Prefix"
    )
    first_table: int = option("Number of the first table.", 1, is_layout=True, ge=1)
    first_figure: int = option("Number of the first figure.", 1, is_layout=True, ge=1)
    primary_metric: str | None = option(
        "Metric that leads the summary, and on which a margin is judged.", publish=Publish.OUR_NAMES
    )

    @field_validator("nouns")
    @classmethod
    def _check_nouns(cls, nouns: dict[str, str]) -> dict[str, str]:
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
    def _check_viewer(cls, viewer: str | None) -> str | None:
        # A cell must not choose the host, to which a click sends an identifier.
        if viewer is not None and not re.fullmatch(r"(?i)https?://[^\s/?#{}\\@]+[/?#].*\{[^{}]+\}.*", viewer):
            raise ValueError("start with http:// or https:// and a host, and then have a column in braces")
        return viewer


class PrivacyOptions(OptionGroup):
    """What may be published."""

    topic = Topic.PRIVACY

    min_patients: int = option(
        "Cohorts, subgroups and levels of fewer patients stay out of the files that you send.",
        5,
        is_layout=True,
        ge=1,
    )
    publish: tuple[str, ...] = option(
        "Rare labels, models' names and other text that may be published. See private/published.txt.",
        (),
        is_layout=True,
    )
