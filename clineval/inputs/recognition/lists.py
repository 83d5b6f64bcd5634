"""Cells that list a differential, such as "Lung; Breast", are known by their parts being classes."""

from clineval.inputs.recognition.profile import Profile
from clineval.options import Options

_SEPARATORS = ";|,"


def list_separator(profile: Profile, options: Options) -> tuple[str, list[str]] | None:
    """The separator, and the columns that use it."""
    truth = profile.keys(options.truth) if options.truth and not options.ranked else None
    if truth is None:
        return None
    classes = set(truth.tolist()) - {""}
    texts = {
        name: set(keys.tolist()) - classes - {""}
        for name, keys in profile.labelled(profile.table.names).items()
    }

    def lists_classes(text: str, separator: str) -> bool:
        first, *later = map(profile.key_of, text.split(separator))
        return first in classes and not classes.isdisjoint(later)

    for separator in _SEPARATORS:
        names = [
            name
            for name, others in texts.items()
            if 2 * sum(lists_classes(text, separator) for text in others) > len(others)
        ]
        if names:
            return separator, names
    return None
