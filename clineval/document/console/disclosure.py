"""For the author to proofread: all of their text that the files hold, and what was withheld."""

from collections.abc import Iterator, Sequence

from clineval.document.blocks import Block, Heading, Listing, Paragraph
from clineval.flag_text import as_flags
from clineval.labels import listed, quoted
from clineval.results.published import Disclosure, Withheld

_MOST_SHOWN = 4  # of those withheld for one reason; the key has them all
_FIRST = ("Classes", "Models")


def _line(alike: Sequence[Withheld]) -> str:
    first = alike[0]
    shown = (
        f"{quoted([each.text])} is {each.placeholder}" if each.placeholder else each.text for each in alike
    )
    release = min((each.release for each in alike), key=lambda each: each.get("min_patients", 0))
    which = "" if len(alike) == 1 else " the first" if "publish" in release else " them all"
    return f"{first.why}: {listed(shown, _MOST_SHOWN)}. To release{which}: {as_flags(release)}"


def disclosure_blocks(disclosure: Disclosure) -> list[Block]:
    return list(_blocks(disclosure))


def _blocks(disclosure: Disclosure) -> Iterator[Block]:
    published = disclosure.published
    headings = dict.fromkeys([*(each for each in _FIRST if each in published), *sorted(published)])
    yield Heading("Your text in the files outside private/. Read it before you send them", 2)
    yield Listing([f"{heading}: {' | '.join(published[heading])}" for heading in headings])
    by_reason: dict[str, list[Withheld]] = {}
    for each in disclosure.withheld:
        by_reason.setdefault(each.why, []).append(each)
    if by_reason:
        yield Heading("Withheld. private/withheld.xlsx has the whole key", 2)
        yield Listing([_line(alike) for alike in by_reason.values()])
    else:
        yield Paragraph("Nothing was withheld, apart from identifiers, paths and readers' names.")
    if disclosure.idle:
        yield Paragraph(
            f"The option publish names {quoted(disclosure.idle)}, which the report has no place for."
        )
