"""Read the file or sheet of old and new labels that the option rename may name."""

from pathlib import Path

from clineval.errors import InputError, about
from clineval.inputs.gathering import read_side_file
from clineval.inputs.log import Log
from clineval.labels import label_key, quoted
from clineval.options import RENAME_FILE, Options


@about("rename")
def read_spellings(options: Options, log: Log) -> dict[str, str]:
    """Return the file's pairs, overruled by any that were typed. A row with no new label is passed over."""
    typed = dict(options.rename)
    table = read_side_file(Path(typed.pop(RENAME_FILE)), "rename", options, log)
    columns = [each for each in table.columns if not each.name.startswith("(")]
    if len(columns) != 2:
        raise InputError(
            "The table for rename must have two columns, the old label and then the new one, got "
            f"{quoted(table.names)}."
        )
    # The first row is a pair too, since the table need have no header.
    old, new = ((each.name, *each.labels().spelled_out()) for each in columns)
    pairs: dict[str, tuple[str, str]] = {}
    for label, name in zip(old, new, strict=True):
        if (
            label
            and name
            and label_key(other := pairs.setdefault(label_key(label), (label, name))[1]) != label_key(name)
        ):
            raise InputError(
                f'The table for rename gives "{label}" both "{other}" and "{name}". Each old label must '
                "stand once, in the first column."
            )
    overruled = set(map(label_key, typed))
    return {label: name for key, (label, name) in pairs.items() if key not in overruled} | typed
