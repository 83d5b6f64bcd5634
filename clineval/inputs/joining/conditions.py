"""Where a column says whether a read was aided, each reader's aided reads become a rater of their own."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from clineval.errors import Answer, InputError
from clineval.inputs.cases import Flags
from clineval.inputs.layout.columns import refuse_cells
from clineval.inputs.log import Log
from clineval.inputs.names import has_word
from clineval.inputs.questions import question
from clineval.inputs.tables.column import Column
from clineval.labels import find_label, fold, quoted
from clineval.options import Options
from clineval.results.doubts import Informs

_YES_AND_NO = (("1", "0"), ("yes", "no"), ("true", "false"), ("y", "n"), ("on", "off"))


def plain_sides(name: str, texts: list[str]) -> dict[str, str]:
    """The value of the unaided reads to that of the aided, if their words leave no doubt.

    >>> plain_sides("arm", ["AI", "no AI"]), plain_sides("aided", ["0", "1"]), plain_sides("arm", ["0", "1"])
    ({'no AI': 'AI'}, {'0': '1'}, {})
    """
    for unaided, aided in (texts, texts[::-1]) if len(texts) == 2 else ():
        by_words = has_word(unaided, "unaided") and has_word(aided, "aided")
        by_name = has_word(name, "aided") and (fold(aided), fold(unaided)) in _YES_AND_NO
        if (by_words and not has_word(aided, "unaided")) or (by_name and not has_word(name, "unaided")):
            return {unaided: aided}
    return {}


def may_be_conditions(columns: Iterable[Column], options: Options) -> list[Column]:
    """Those of two values, to which the user gave no other part."""
    taken = [*options.ignore, *([options.reader_groups] if isinstance(options.reader_groups, str) else [])]
    free = (each for each in columns if each.holds_plain_values and find_label(each.name, taken) is None)
    return [each for each in free if len(each.distinct().texts) == 2]


def unpaired_condition(name: str, options: Options) -> InputError:
    """With one call on each case, nothing else would stop aided reads from passing for unaided ones."""
    return question(
        f'Column "{name}" seems to say whether a read was aided, though no reader read a case both ways.',
        "condition",
        Answer("each reader read some cases with aid", {"condition": name}),
        Answer("different readers had the aid", {"reader_groups": name}),
        Answer("it says something else", {"ignore": (*options.ignore, name)}),
    )


def find_condition(
    columns: Sequence[Column], key: Column, who: Column, made: Flags, options: Options, log: Log
) -> Column | None:
    """Return the stated column, or one whose words leave no doubt. Ask if one parts two calls on a case."""
    if options.condition:
        place = find_label(options.condition, [each.name for each in columns])
        return None if place is None else replace(columns[place], option="condition")

    def repeats(*parts: Column) -> bool:
        codes = np.column_stack([each.distinct().codes[made] for each in parts])
        return bool(pd.DataFrame(codes).duplicated().any())

    found = [each for each in may_be_conditions(columns, options) if not repeats(key, who, each)]
    if len(plain := [each for each in found if plain_sides(each.name, each.distinct().texts)]) == 1:
        if not repeats(key, who):
            raise unpaired_condition(plain[0].name, options)
        log.choose(options, condition=plain[0].name)
        return plain[0]
    if found and repeats(key, who):
        answers = [Answer("it says whether a read was aided", {"condition": each.name}) for each in found]
        one = {"where": (*options.where, f"{found[0].name}={found[0].distinct().texts[0]}")}
        text = f"A reader has two calls on a case, which differ in {quoted(each.name for each in found)}."
        raise question(text, "condition", *answers, Answer("one of them alone", one))
    return None


def _aided_value(condition: Column, texts: list[str], options: Options, log: Log) -> str:
    if len(texts) > 2:
        message = (
            f'Column "{condition.name}" holds {quoted(texts)}, and condition needs two values: without and '
            "with aid. Keep two with where."
        )
        raise InputError(condition.problem(message))
    sides = options.aided or log.choose(options, aided=plain_sides(condition.name, texts)).aided
    places = [find_label(text, texts) for pair in sides.items() for text in pair]
    if places not in ([0, 1], [1, 0]):
        text = f'With condition, aided says which of {quoted(texts)} in "{condition.name}" is the aided read.'
        answers = (Answer(f"{yes} is aided", {"aided": {no: yes}}) for no, yes in (texts, texts[::-1]))
        raise question(text, "aided", *answers)
    return texts[places[1] or 0]


def by_condition(
    who: Column, condition: Column, reads: Flags, options: Options, log: Log
) -> tuple[Column, dict[str, str]]:
    """The column of readers with a name for each one's aided reads, and the option aided that pairs them."""
    people, found = who.distinct(), condition.distinct()
    refuse_cells(condition, reads & (found.codes < 0), "is blank, beside a read.")
    texts = sorted(found.texts[code] for code in np.unique(found.codes[reads]))
    log.columns_used["condition"] = condition.name
    if len(texts) < 2:
        log.note(Informs.WARNING, "All reads are of one condition, so none is taken as aided.")
        return who, {}
    value = _aided_value(condition, texts, options, log)
    log.note(
        Informs.NOTE, "A column tells the aided reads from the unaided.", f'Those with "{value}" are aided.'
    )
    is_aided = reads & (found.codes == found.texts.index(value))
    names = np.array(people.spelled_out(), object)
    aided = {name: f"{name} aided" for name in names[is_aided] if name}
    unaided = set(names[reads & ~is_aided])
    if only_aided := [name for name in aided if name not in unaided]:
        message = (
            f"The readers {quoted(only_aided)} read only with aid, and the effect of aid is measured within "
            "each reader. Leave them out with where. To compare different people, leave out condition and "
            "give its column as reader_groups."
        )
        raise InputError(condition.problem(message))
    names[is_aided] = [aided.get(name, "") for name in names[is_aided]]
    # The option readers may be a choice among them.
    chosen = {name: aided[name] for name in aided if find_label(name, options.readers) is not None}
    return who.derived(who.name, names), chosen or aided
