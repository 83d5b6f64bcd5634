"""Where each reader has a file, the file's name is the reader's."""

from dataclasses import replace

from clineval.errors import InputError
from clineval.inputs.layout.readers import named_for_reads
from clineval.inputs.names import CONVENTIONAL, IDENTIFIERS, is_named
from clineval.inputs.tables.column import Column
from clineval.inputs.tables.table import Named
from clineval.labels import find_label, label_key, quoted, tidy
from clineval.options import Options


def _called(named: Named, calls: Column, reader: str) -> Named:
    columns = named.table.columns
    return named.with_columns(
        replace(each, name=reader, of_read=columns) if each.name == calls.name else each for each in columns
    )


def with_readers_named(files: list[Named], options: Options) -> tuple[list[Named], Options]:
    """Its column of calls is named after it."""
    readers: list[str] = []
    for name in options.readers:
        holders = [place for place, each in enumerate(files) if each.table.has(name)]
        if len(holders) < 2:
            readers.append(name)
            continue
        # In the first table the same name may be the reference's or the model's column.
        other_use = (options.truth, options.predicted, *CONVENTIONAL["truth"], *CONVENTIONAL["predicted"])
        first_is_reader = label_key(name) not in {label_key(use) for use in other_use if use}
        for place in holders if first_is_reader else [place for place in holders if place]:
            files[place] = _called(files[place], files[place].table.column(name), tidy(files[place].stem))
            readers.append(files[place].stem)
    if len(set(readers)) < len(readers):
        raise InputError(f"Each reader's file must have a name of its own, got {quoted(readers)}.")
    stems = [each.stem for each in files]
    for name in dict.fromkeys([*readers, *options.aided, *options.aided.values()]):
        found = find_label(name, stems)
        if found is not None and not files[found].table.has(name):
            files[found] = _called(files[found], _calls_column(files[found], options), tidy(name))
    return files, options.model_copy(update={"readers": tuple(readers)})


def _calls_column(named: Named, options: Options) -> Column:
    table = named.table
    taken = {table.column(name).name for name in (options.case, options.patient) if name and table.has(name)}
    taken |= {*named_for_reads(table, options), *table.conventional("patient")}
    taken |= {name for name in table.names if is_named(name, *IDENTIFIERS) or name[0] == "("}
    rest = [name for name in table.names if name not in taken]
    like_the_model = [options.predicted] if options.predicted and table.has(options.predicted) else []
    for names in (like_the_model, table.conventional("predicted"), rest):
        if len(names) == 1:
            return table.column(names[0])
    raise InputError(
        f"It is not clear which of {quoted(rest)} holds the calls in {named.file}. "
        "Give that column's name as readers: each file that has it is then one reader."
    )
