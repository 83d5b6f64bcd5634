"""What is known of the readers beside their calls: each read's confidence and time, and their groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from clineval.errors import InputError, did_you_mean
from clineval.inputs.cases import Cases, Floats, Rater
from clineval.inputs.coding.patients import Groups, group_by
from clineval.inputs.coding.read_values import confidences, durations
from clineval.inputs.layout.columns import RaterColumns
from clineval.inputs.log import Log
from clineval.inputs.tables.column import Column
from clineval.labels import chosen_label, counted, find_label, label_key, natural_order, quoted, tidy
from clineval.options import Options
from clineval.results.doubts import Informs
from clineval.results.readers import ReadScales, TimeUnit

MOST_LEVELS, BANDS = 10, 5


def _scale(values: Floats, words: Sequence[str]) -> ReadScales:
    known = values[~np.isnan(values)]
    used = np.unique(known)
    if words:
        return ReadScales({value: tidy(words[int(value) - 1]) for value in used.tolist()})
    if len(used) <= MOST_LEVELS:
        return ReadScales(dict.fromkeys(used.tolist(), ""))
    starts = np.quantile(known, np.arange(BANDS) / BANDS, method="higher")
    return ReadScales(dict.fromkeys(starts.tolist(), ""), is_in_bands=True)


def _with_confidence(
    raters: dict[RaterColumns, Rater], units: Groups | None, options: Options, log: Log
) -> ReadScales:
    """That of a unit is the mean of its reads'."""
    columns = {who: who.sureness for who in raters if who.sureness is not None}
    if not columns:
        return ReadScales()
    read, words = confidences(list(columns.values()), options.confidence_levels)
    for who, values in zip(columns, read, strict=True):
        values = values if units is None else units.means(values)
        called = raters[who].calls >= 0
        log.tally(
            Informs.NOTE,
            "No confidence, so left out of the measures that need it",
            who.title,
            called & np.isnan(values),
            combined=True,
            in_print="Reads without a confidence have no part in the measures that need one",
        )
        raters[who] = replace(raters[who], sureness=np.where(called, values, np.nan))
    if not words:
        log.note(
            Informs.NOTE,
            "A reader's higher confidence is taken as surer.",
            "If it is not, give confidence_levels.",
        )
    return _scale(np.concatenate(read), words)


def _total_time(column: Column, values: Floats, units: Groups) -> Floats:
    """One read of an accession, which stands beside each of its slides, counts once."""
    reads = group_by(units.of_case, np.arange(len(values)) if column.picks is None else column.picks)
    copies = np.bincount(reads.of_case)[reads.of_case]
    known = ~np.isnan(values)
    totals = np.bincount(units.of_case, np.where(known, values / copies, 0))
    return np.where(units.any(known), totals, np.nan)


def _with_times(raters: dict[RaterColumns, Rater], units: Groups | None, log: Log) -> TimeUnit:
    columns = {who: who.duration for who in raters if who.duration is not None}
    times, unit = durations(list(columns.values()))
    for (who, column), values in zip(columns.items(), times, strict=True):
        log.tally(
            Informs.WARNING,
            "A reading time of 0 is taken as not recorded",
            who.title,
            values == 0,
            in_print="A reading time of 0 was taken as not recorded",
        )
        values = np.where(values > 0, values, np.nan)
        values = values if units is None else _total_time(column, values, units)
        read = raters[who].given
        log.tally(
            Informs.NOTE,
            "No reading time, so left out of the measures that need it",
            who.title,
            read & np.isnan(values),
            combined=True,
            in_print="Reads without a time have no part in the measures that need one",
        )
        raters[who] = replace(raters[who], duration=np.where(read, values, np.nan))
    return unit


def _stated_groups(groups: Mapping[str, Sequence[str]], readers: Sequence[RaterColumns]) -> dict[str, str]:
    names = [each.private_name for each in readers]
    found: dict[str, str] = {}
    for group, member in ((group, member) for group, members in groups.items() for member in members):
        if (place := find_label(member, names)) is None:
            raise InputError(
                f'reader_groups names "{member}", but the readers are {quoted(names)}.'
                + did_you_mean(member, names)
            )
        if found.setdefault(readers[place].name, tidy(group)) != tidy(group) or not tidy(group):
            raise InputError(f'reader_groups must put "{member}" into one group, which has a name.')
    return found


def _groups_in_columns(everyone: Sequence[RaterColumns]) -> dict[str, str]:
    found: dict[str, str] = {}
    spellings: dict[str, str] = {}
    for who, column in ((who, who.group) for who in everyone if who.group is not None):
        for text in column.distinct().texts:
            group = spellings.setdefault(label_key(text), text)
            if (other := found.setdefault(who.unaided or who.name, group)) != group:
                raise InputError(
                    column.problem(
                        f'Column "{column.name}" puts the reader "{who.private_name}" into both "{other}" '
                        f'and "{group}". A reader belongs to one group.'
                    )
                )
    return dict(sorted(found.items(), key=lambda item: natural_order(item[1])))


def reader_groups(everyone: Sequence[RaterColumns], options: Options, log: Log) -> dict[str, tuple[str, ...]]:
    """Each group's readers, by their names in the results."""
    readers, stated = [each for each in everyone if each.role == "reader"], options.reader_groups
    if not stated:
        return {}
    of_reader = _stated_groups(stated, readers) if isinstance(stated, dict) else _groups_in_columns(everyone)
    if others := len(readers) - len(of_reader):
        log.note(
            Informs.WARNING,
            f"In no group of readers: {counted(others, 'reader')}, who still count in the average of all.",
            in_print=True,
        )
    return {
        group: tuple(each.name for each in readers if of_reader.get(each.name) == group)
        for group in of_reader.values()
    }


def point_out_unpaired_aid(cases: Cases, log: Log) -> None:
    aided = cases.with_role("aided")
    if aided and not any((each.given & cases.rater(str(each.unaided)).given).any() for each in aided):
        log.note(
            Informs.WARNING,
            "No reader read a case both without and with aid, so each way has its average, and there is no "
            "difference between them.",
            in_print=True,
        )


def model_of_the_aid(cases: Cases, options: Options, log: Log) -> str | None:
    """With several models or runs, nothing shows whose calls the readers saw."""
    models, has_aid = cases.with_role("model"), bool(cases.with_role("aided"))
    if options.aided_by is not None:
        if not has_aid:
            raise InputError("aided_by needs aided reads. Name them with the aided option.")
        return chosen_label("model", options.aided_by, [each.name for each in models])
    if len(models) == 1 and not models[0].runs:
        return models[0].name if has_aid else None
    if models and has_aid:
        log.note(
            Informs.NOTE,
            "It was not stated whose calls the aided readers saw, so the effect of aid is not split by "
            "whether they were right.",
            "Name the model with aided_by. Of a model with runs, that takes the ensemble's calls.",
        )
    return None


def with_confidence_and_time(
    raters: Mapping[RaterColumns, Rater], units: Groups | None, options: Options, log: Log
) -> tuple[list[Rater], ReadScales]:
    changed = dict(raters)
    scales = _with_confidence(changed, units, options, log)
    time_unit = _with_times(changed, units, log)
    return list(changed.values()), replace(scales, time_unit=time_unit)
