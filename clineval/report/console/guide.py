"""Say which files of the output folder go to the journal."""

from collections.abc import Collection

GUIDE = "00_READ_ME.txt"
_TO_SEND = {
    "Send to the journal": {
        "appendix.pdf": "the supplementary appendix",
        "appendix.docx": "the same in Word, if the journal wants that",
        "tables.xlsx": "every table, including those that the appendix does not print",
        "results.csv": "every estimate at full precision",
    },
    "Finish in a copy, then send": {
        "manuscript/": "methods, results, tables and figures for the main text",
        "abstract.txt": "sentences for the abstract",
        "checklist.docx": "the reporting checklist, with blanks for you to fill",
    },
}
_OPTIONAL = {
    "figures/": "the appendix's figures as separate files",
    "methods.txt": "the appendix's methods as plain text",
    "locked.toml": "the locked choices, to apply to later cases",
    "record.json": "versions, options and checksums; clineval needs it to replace or compare this report",
}
_PRIVATE = {"private/": "identifiers, names and notes for you; start with private/notes.txt"}


def _select_present(files: dict[str, str], names: Collection[str]) -> dict[str, str]:
    return {name: content for name, content in files.items() if name.removesuffix("/") in names}


def write_guide(names: Collection[str]) -> str:
    """Return the text of the guide to a folder that has files and folders of these names."""
    groups = {heading: _select_present(files, names) for heading, files in _TO_SEND.items()}
    groups["Safe to share, if asked for"] = _select_present(_OPTIONAL, [*names, "record.json"])
    groups["Never send"] = _PRIVATE
    parts = (
        "\n".join([heading, *(f"  {name:<16}{content}" for name, content in files.items())])
        for heading, files in groups.items()
        if files
    )
    return "\n\n".join(parts) + "\n"


def summarise_guide(names: Collection[str]) -> list[str]:
    """Return the guide in a line for each kind of file."""
    groups = {heading: _select_present(files, names) for heading, files in _TO_SEND.items()}
    lines = [f"  {heading}: {', '.join(files)}" for heading, files in groups.items() if files]
    return [*lines, "  Never send: private/. Start with private/notes.txt"]
