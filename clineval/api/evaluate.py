"""`evaluate`: from a table of predictions to a result.

Editors read signatures without running code, so `python docs/update.py` writes the options into this one
and its docstring, from their declarations in options.py.
"""

from os import PathLike
from typing import Any, Literal

from clineval.api import pipeline
from clineval.api.result import Result
from clineval.core.errors import InputError
from clineval.core.options import Options
from clineval.core.validation import validate_options
from clineval.engine.run import Progress
from clineval.inputs.tables.arrays import convert_array, name_scores
from clineval.inputs.tables.predictions import convert_classes, holds_scores, list_labels


def evaluate(
    table: Any = None,
    predictions: Any = None,
    *,
    truth: Any = None,
    predicted: Any = None,
    probabilities: Any = None,
    classes: Any = None,
    patient: Any = None,
    scale: Literal["probability", "percent", "logit", "score"] | None = None,
    confidence: Any = None,
    case: Any = None,
    fold: Any = None,
    run: Any = None,
    class_column: Any = None,
    count: Any = None,
    matrix: Literal["truth-in-rows", "truth-in-columns"] | None = None,
    ignore: Any = None,
    join: Any = None,
    join_on: Any = None,
    sheet: Any = None,
    encoding: Any = None,
    separator: Any = None,
    extract: Any = None,
    codes: Any = None,
    where: Any = None,
    ordered: bool | None = None,
    rename: Any = None,
    unknown: Any = None,
    families: Any = None,
    rater: Any = None,
    models: Any = None,
    lead: Any = None,
    readers: Any = None,
    reads: Any = None,
    read_by: Any = None,
    aided: Any = None,
    ranked: Any = None,
    unit: Any = None,
    abstain: Any = None,
    min_confidence: float | None = None,
    condition: Any = None,
    aided_by: Any = None,
    reader_groups: Any = None,
    reader_confidence: Any = None,
    confidence_levels: Any = None,
    reading_time: Any = None,
    reader_scores: Any = None,
    margin: float | None = None,
    cohort: Any = None,
    by: Any = None,
    excluded: Any = None,
    characteristics: Any = None,
    target_mix: Any = None,
    training_mix: Any = None,
    costs: Any = None,
    thresholds: Any = None,
    claims: Any = None,
    referred_by: Any = None,
    referred_for: Any = None,
    tune_on: Any = None,
    select_by: Any = None,
    recalibrate: bool | None = None,
    aim: Any = None,
    locked: Any = None,
    design: Literal["consecutive", "fixed"] | None = None,
    interval: Any = None,
    level: float | None = None,
    replicates: int | None = None,
    seed: int | None = None,
    metrics: Any = None,
    template: Any = None,
    style: Any = None,
    formats: Any = None,
    title: Any = None,
    nouns: Any = None,
    viewer: Any = None,
    font: Any = None,
    paper: Literal["a4", "letter"] | None = None,
    first_page: int | None = None,
    prefix: Any = None,
    first_table: int | None = None,
    first_figure: int | None = None,
    primary_metric: Any = None,
    pass_marks: Any = None,
    require_pass: bool | None = None,
    accept: Any = None,
    earlier: Any = None,
    checklist: Any = None,
    min_patients: int | None = None,
    publish: Any = None,
    progress: Progress | bool | None = None,
    **misspelt: Any,
) -> Result:
    """Evaluate one or more classifiers, and any readers, against a reference standard.

    >>> result = evaluate(list("aabb"), list("aaba"))
    >>> float(result.glance().loc[0, "balanced_accuracy"])
    0.75

    For one number, `score` is quicker. Bad input raises `InputError`, and each doubt about the input gives an
    `InputWarning`. An option that is None is not given. One that names a column also takes an array. Each has
    the same name in the study file and on the command line.

    Args:
        table: A DataFrame, or the path of a table or a study file. Or, before `predictions`, the truth.
        predictions: A model's labels, matrix of probabilities, or probability of one class, as in `score`.
        progress: True for a bar, or a function to call with each step and the share of it that is done.

    Most used:
        truth: Column of the reference standard, or a pattern or range of one-hot columns.
        predicted: Column of the model's call. Without it, the most probable class.
        probabilities: A pattern of columns (p_{}), a range (Breast:Kidney), CLASS=COLUMN, or a column of
            vectors. Or a matrix, or a DataFrame with a column for each class.
        classes: The classes, in the order of display. They also name the columns of a matrix, as
            model.classes_ does.
        patient: Column that identifies the person, who is the unit of resampling.

    Columns:
        scale: What the scores are. A score, such as a rating, ranks cases and has no calibration. Default:
            probability.
        confidence: Column of the model's score for its own call, where it gives no others.
        case: Column that identifies the case.
        fold: Column of the part of a cross-validation in which the case was tested.
        run: Column of the seed or repeat.
        class_column: With one row for each case and class: the column of the class.
        count: Column that says how many cases a row stands for.
        matrix: The table is a confusion matrix.
        ignore: Columns that have no role, whatever their names suggest.

    Files:
        join: Further files, joined on a column that identifies their rows.
        join_on: COLUMN=COLUMN: one key under its names in two files.
        sheet: Sheet of the workbook, or FILE=SHEET.
        encoding: Text encoding, where it is not UTF-8 (cp1252, cp1254, utf-16), or FILE=ENCODING.
        separator: What separates the cells of a text file (; or tab or space), or FILE=SEPARATOR.
        extract: COLUMN=PATTERN makes columns from an identifier: {accession}_{}.
        codes: What numbers stand for: labels in order, or a file of codes. COLUMN=... or FILE=... says where.
        where: Keep rows by COLUMN=VALUE, or by !=, <, <=, > or >=.

    Classes:
        ordered: The classes are grades, in the order given by classes.
        rename: OLD=NEW label, or a file or sheet of the two. Merged classes add their probabilities.
        unknown: Reference labels that mean no diagnosis was reached.
        families: FAMILY=MEMBER, where a member is a class or another family; or a table of the hierarchy.

    Raters:
        rater: Long layout: the column that says who made the call.
        models: Wide layout: each model's call and probability columns.
        lead: The model that leads the report. Without it, the first.
        readers: Columns, or rater values, that are people; also as a pattern (dr_{}) or a range (r1:r9).
        reads: In a table of reads: the column of calls, or a form's pattern, {}: diagnosis.
        read_by: In a table of reads: the column that names the reader.
        aided: UNAIDED=AIDED: a reader's calls without and with the model, or the two values of condition.
        ranked: Ranked differentials: the separator within a cell (;), or RATER=COLUMN for each later choice.
        unit: Score each case, each patient, or each value of a column such as accession. Default: case.
        abstain: Labels that mean "no call".
        min_confidence: Top probability under which the model makes no call.

    Reader studies:
        condition: Where each read has a row: the column that says whether it was aided.
        aided_by: Of several models, the one whose calls the aided readers saw.
        reader_groups: GROUP=READER, as in junior=Lee; or the column of each read's group.
        reader_confidence: Column of each read's confidence; a pattern, {reader}_confidence; or READER=COLUMN.
        confidence_levels: The readers' levels of confidence, the least sure first.
        reading_time: Column of each read's duration; a pattern, {reader}_seconds; or READER=COLUMN.
        reader_scores: The readers' ratings or probabilities, written as probabilities is:
            CLASS={reader}_rating.
        margin: Margin of non-inferiority in primary_metric, such as 0.05.

    Groups and settings of use:
        cohort: Column of separate cohorts, which are never pooled.
        by: Columns of subgroups; a number takes cut points, as in age:50,70.
        excluded: REASON=COUNT: cases that were left out before the file was made, for the flow diagram.
        characteristics: Further columns for the table of characteristics.
        target_mix: CLASS=SHARE where the model will be used, or the name of a cohort.
        training_mix: CLASS=SHARE where the model was trained, or balanced. Adds the prior correction.
        costs: Matrix file of the cost of each call (columns) for each truth (rows).
        thresholds: Decision thresholds to tabulate. Default: 0.05, 0.1, 0.2, 0.5.
        claims: Published figures to check: sensitivity:stroke=0.84.
        referred_by: Column of who decided whether a case got its reference diagnosis.
        referred_for: The classes that a referral is meant to find, taken as one.

    Choices:
        tune_on: The cohort in which every choice is made.
        select_by: Metric by which the best of the models is chosen.
        recalibrate: Fit an intercept for each class and one temperature.
        aim: What a choice must achieve: accuracy=0.95, specificity:*=0.99 or set_coverage=0.9.
        locked: The locked.toml of an earlier report, whose choices are applied as they are.

    Statistics:
        design: Whether the class mix was sampled too, or the study chose its class counts. Default:
            consecutive.
        interval: Published methods in place of our own, repaired: wilson for proportions, delong for AUROCs,
            the percentile or bca bootstrap for the rest, or standard, the usual method for each measure.
        level: Confidence level. Default: 0.95.
        replicates: Bootstrap replicates. Default: 2000.
        seed: Seed of the resampling. Default: 1.
        metrics: Compute these metrics alone. A mapping, {"name": function}, adds your own, with scikit-
            learn's signature.

    Report:
        template: tripod, tripod-full, reader-study, internal-review, or the path of a template. Default:
            tripod.
        style: Number style: r, lancet or ama; for percentages, percent, lancet-percent or ama-percent.
            Default: r.
        formats: What to write beside results.csv. Default: pdf, docx, xlsx, figures, text, manuscript.
        title: Title of the appendix.
        nouns: The report's own words: reader=pathologist, case=slide; with unit, also record=slide.
        viewer: A case's address in your slide viewer, with columns in braces:
            https://viewer.example/{slide_id}.
        font: Font of Chinese, Japanese and Korean text: a family's name, or a file.
        paper: Paper size. Default: a4.
        first_page: Number of the first page. Default: 1.
        prefix: Prefix of table and figure numbers. Default: S.
        first_table: Number of the first table. Default: 1.
        first_figure: Number of the first figure. Default: 1.
        primary_metric: Metric that leads the summary, and on which a margin is judged.
        pass_marks: Judged on the interval: accuracy=0.9, sensitivity:Lung=0.8 or "accuracy vs readers=-0.05".
        require_pass: Exit with a failure unless the verdict is go.
        accept: Doubts that you have checked, by the names that the verdict gives. The report prints each.
        earlier: An earlier output folder. The internal review says what has changed.
        checklist: ROW=TEXT: the authors' answer to a checklist row.

    What is published:
        min_patients: Cohorts, subgroups and levels of fewer patients stay out of the files that you send.
            Default: 5.
        publish: Rare labels, models' names and other text that may be published. See private/published.txt.
    """
    arguments = dict(locals())
    given = {name: arguments[name] for name in Options.model_fields if arguments[name] is not None}
    if predictions is not None or getattr(table, "ndim", None) == 1:
        table, given = _add_positional_arrays(table, predictions, given)
    results, study = pipeline.run(table, given | misspelt, progress=progress)
    pipeline.warn_of_doubts(results)
    return Result(results, study)


def _add_positional_arrays(
    table: Any, predictions: Any, given: dict[str, Any]
) -> tuple[None, dict[str, Any]]:
    """Return no table, and the options with the arrays that were passed as `evaluate(truth, predictions)`."""
    is_table = isinstance(table, str | PathLike) or isinstance(predictions, str)
    if is_table or (table is None) == ("truth" not in given):
        raise InputError(
            "Give two arrays, as in evaluate(y, p), or a table and the names of its columns, as in "
            'evaluate(table, truth="label", predicted="call").'
        )
    given = {"truth": table, **given}
    if predictions is None:
        return None, given
    truth = convert_array("truth", given["truth"])
    labels = list_labels(truth) if truth.shape[1:] in ((), (1,)) else []  # one-hot columns need classes
    values = convert_array("predictions", predictions)
    option = "predicted"
    if holds_scores(values, lambda: labels, given.get("scale", "probability")):
        classes = validate_options({"classes": convert_classes(given.get("classes"))}).classes
        option, values = "probabilities", name_scores(values, classes, labels)
    if option in given:
        raise InputError(
            f"predictions and {option} give the same thing. Leave one of them out.", option=option
        )
    return None, given | {"truth": truth, option: values}
