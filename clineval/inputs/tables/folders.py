"""Checks on a table that is made of several files: none is lost, and none is pooled by mistake."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import combinations
from pathlib import Path

from clineval.errors import Answer, InputError
from clineval.inputs.log import Log
from clineval.inputs.names import is_named
from clineval.inputs.questions import question
from clineval.inputs.tables.files import is_table_file
from clineval.inputs.tables.foreign import is_foreign
from clineval.inputs.tables.paths import EPOCH, SOURCE_FILE, find_tool, list_folder
from clineval.inputs.tables.table import Table
from clineval.labels import counted, label_key, listed, natural_order, quoted
from clineval.options import Options
from clineval.results.doubts import Informs

Fields = Sequence[Mapping[str, str]]  # of each file
_NO_NEW_CASE, _UNREADABLE = "as holding no prediction for another case", "as not being readable as a table"


def _first_name(table: Table) -> str:
    """Return the first column with a name, which is where tools put the identifier."""
    return next((name for name in table.names if not name.startswith("(")), "")


def _identifiers(table: Table, name: str) -> set[str]:
    """Return the values of a column, or none if they are labels or scores rather than identifiers."""
    if not table.has(name) or not (column := table.column(name)).holds_plain_values or column.holds_fractions:
        return set()
    values = set(column.distinct().texts)
    return values if 2 * len(values) > len(table) else set()


def find_side_files(files: Sequence[Path], read: Callable[[Path], Table]) -> list[Path]:
    """Return a folder's READMEs, training logs and summaries, which share no column with its cases."""
    by_name = defaultdict(list)  # fold_0.csv and fold_1.csv are judged as one
    for path in files:
        by_name[re.sub(r"\d+", "", path.name)].append(path)
    if len(by_name) == 1:
        return []
    columns_of_cases: set[str] = set()
    doubted: dict[Path, set[str]] = {}
    for paths in by_name.values():
        for path in paths:
            columns, may_be_aside = _read_columns(path, read)
            if not may_be_aside:
                columns_of_cases |= columns
                break
            doubted[path] = columns
    return [path for path, columns in doubted.items() if columns_of_cases and not columns & columns_of_cases]


def _read_columns(path: Path, read: Callable[[Path], Table]) -> tuple[set[str], bool]:
    """Return a file's columns, and whether it could be prose, a training log or a one-row summary."""
    is_text = path.suffix.lower() == ".txt"
    try:
        table = read(path)
    except InputError as error:  # it is reported when the file is read as cases
        return set(), is_text and error.problems[0].option != "encoding"
    is_log = len(table) == 1 or any(is_named(name, "step") for name in table.names)
    has_only_numbers = all(each.holds_numbers for each in table.columns)
    may_be_aside = (is_text or (is_log and has_only_numbers)) and not table.conventional("predicted")
    return {label_key(name) for name in table.names if not name.startswith("(")}, may_be_aside


def find_other_cases(
    folder: Path,
    chosen: Mapping[Path, Table],
    in_use: Collection[Path],
    read: Callable[[Path], Table],
    log: Log,
) -> list[Path]:
    """Return the other tables of a folder that hold predictions for further cases, and note the rest."""
    first_path, first = next(iter(chosen.items()))
    taken = {path.resolve() for path in (*chosen, *in_use)}
    files = sorted(path for path in list_folder(folder) if path.resolve() not in taken)
    tool = find_tool(first_path)
    key = _first_name(first)
    known = set().union(*(_identifiers(table, key) for table in chosen.values())) if files else set()

    def judge(path: Path) -> str | None:
        """Return why a file is passed over, or None if it has to be read."""
        if not is_table_file(path):
            return _UNREADABLE
        if tool and tool.same_cases and re.fullmatch(tool.same_cases, path.name):
            return _NO_NEW_CASE
        try:
            table = read(path)
        except InputError as error:
            # A log need not be a table, but a damaged file of the tool's own format may hold cases.
            if path.suffix == first_path.suffix and (error.problems[0].option or error.problems[0].rows):
                raise
            return _UNREADABLE
        is_alike = 2 * sum(map(table.has, first.names)) > len(first.names)
        own = _identifiers(table, key)
        # Plain numbers may start again in each file, unless the tool wrote them.
        is_known = own and own <= known and (find_tool(path) or not table.column(key).holds_numbers)
        return None if (is_alike or table.conventional("predicted")) and not is_known else _NO_NEW_CASE

    reasons = {path: judge(path) for path in files if is_table_file(path) or is_foreign(path)}
    for why in (_NO_NEW_CASE, _UNREADABLE):
        if names := [path.relative_to(folder).as_posix() for path in files if reasons.get(path) == why]:
            text = f"Passed over in the folder, {why}: {counted(len(names), 'file')}."
            log.note(Informs.NOTE, text, f"See {listed(names)}.")
    return [path for path, why in reasons.items() if why is None]


def _is_explained(field: str, options: Options) -> bool:
    """Tell whether an option says what to do with the column of a field."""
    texts = (
        options.rater,
        options.run,
        options.fold,
        options.cohort,
        *options.where,
        *options.ignore,
        *options.by,
    )
    return any(re.search(rf"\b{field}\b", text or "", re.IGNORECASE) for text in texts)


def check_epochs(fields: Fields, options: Options) -> None:
    """Ask which epoch to score, if a fold or a run was saved at several."""
    if EPOCH not in fields[0] or _is_explained(EPOCH, options):
        return
    by_part = defaultdict(set)
    for own in fields:
        by_part[tuple(value for field, value in own.items() if field != EPOCH)].add(own[EPOCH])
    if max(map(len, by_part.values())) == 1:  # as after early stopping
        return
    shared = sorted(set.intersection(*by_part.values()), key=int, reverse=True)
    answers = [
        Answer(f"epoch {each} alone", {"where": (*options.where, f"{EPOCH}={each}")}) for each in shared
    ]
    rater = "{source_file} epoch {epoch}" if SOURCE_FILE in fields[0] else "epoch {epoch}"
    epochs = sorted({own[EPOCH] for own in fields}, key=int)
    raise question(
        f"The files hold predictions from the epochs {listed(epochs)}. "
        "Say which to score: one that was chosen without looking at these cases.",
        "where",
        *answers,
        Answer("each epoch as a model", {"rater": rater}),
        column=EPOCH,
    )


def check_cohorts(fields: Fields, tables: Sequence[Table], options: Options) -> None:
    """Ask about sets of folds or runs that share no case. They are cohorts, and not rival models."""
    is_numbered = "fold" in fields[0] or "run" in fields[0]
    if SOURCE_FILE not in fields[0] or not is_numbered or _is_explained(SOURCE_FILE, options):
        return
    folds = [own.get("fold") for own in fields]
    if all(folds) and len(set(folds)) == len(folds):  # one cross-validation, kept in several places
        return
    of_file = [_identifiers(table, options.case or _first_name(table)) for table in tables]
    cases: defaultdict[str, set[str]] = defaultdict(set)
    for own, identifiers in zip(fields, of_file, strict=True):
        cases[own[SOURCE_FILE]] |= identifiers
    if not all(of_file) or not any(one.isdisjoint(other) for one, other in combinations(cases.values(), 2)):
        return
    names = sorted(cases, key=natural_order)
    answers = [Answer("cohorts, each scored apart", {"cohort": SOURCE_FILE})]
    if sum(map(len, of_file)) == len(set().union(*of_file)):
        answers.append(Answer("pooled", {"ignore": (*options.ignore, SOURCE_FILE)}))
    answers += [
        Answer(f"{name} alone", {"where": (*options.where, f"{SOURCE_FILE}={name}")}) for name in names
    ]
    raise question(
        f"The files of {quoted(names)} do not hold the same cases. Say how to score them, or give a path "
        "with fields, as in out/{model}/{cohort}/fold_{fold}.csv.",
        "cohort",
        *answers,
        column=SOURCE_FILE,
    )
