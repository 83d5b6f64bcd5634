"""For the author to proofread: all of their text that the files hold, and what was withheld."""

import json
from collections.abc import Iterator, Sequence

from clineval.core.flags import BETWEEN_TEXTS, as_flags, publish_flags, typed_texts
from clineval.core.labels import format_list, format_quoted
from clineval.report.blocks import Block, Command, Heading, Listing, Paragraph
from clineval.results.published import RARE_CLASSES, UNDECLARED_RATERS, Disclosure, Withheld

_MOST_SHOWN = 4  # of those withheld for one reason; the key has them all
_LONGEST_ON_A_SCREEN = 1500  # characters of a line to copy
_FIRST = ("Title", "Classes", "Models")
_ASKED_ABOUT = (RARE_CLASSES, UNDECLARED_RATERS)


def disclosure_blocks(disclosure: Disclosure, *, in_full: bool = False) -> list[Block]:
    """Unless `in_full`, a very long line to copy is left to the file that has it."""
    elsewhere = Command("(The line is long, so it is in private/published.txt.)")
    return [
        elsewhere
        if isinstance(each, Command) and len(each.text) > _LONGEST_ON_A_SCREEN and not in_full
        else each
        for each in (*_published(disclosure), *_withheld(disclosure))
    ]


def _published(disclosure: Disclosure) -> Iterator[Block]:
    published = disclosure.published
    headings = dict.fromkeys([*(each for each in _FIRST if each in published), *sorted(published)])
    yield Heading("Your text in the files outside private/. Read it before you send them", 2)
    yield Listing([f"{heading}: {BETWEEN_TEXTS.join(published[heading])}" for heading in headings])


def _withheld(disclosure: Disclosure) -> Iterator[Block]:
    by_reason: dict[str, list[Withheld]] = {}
    for each in sorted(disclosure.withheld, key=lambda each: each.why not in _ASKED_ABOUT):
        by_reason.setdefault(each.why, []).append(each)
    if by_reason:
        yield Heading("Withheld. private/withheld.xlsx has the whole key", 2)
    else:
        yield Paragraph(
            "Nothing was withheld, apart from identifiers, paths, columns' names and readers' names."
        )
    for alike in by_reason.values():
        yield from _with_release(alike)
    if undeclared := [each.text for each in disclosure.withheld if each.why in _ASKED_ABOUT]:
        yield Paragraph(
            "Or declare those labels and models in the study file, above any [section]. Strike out the same:"
        )
        yield Command(f"publish = {json.dumps([*disclosure.released, *undeclared], ensure_ascii=False)}")
    if disclosure.idle:
        yield Paragraph(
            f"The option publish names {format_quoted(disclosure.idle)}, which the report has no place for."
        )


def _with_release(alike: Sequence[Withheld]) -> Iterator[Block]:
    """Yield what was withheld for one reason, and the flag that releases it."""
    shown = (
        f"{format_quoted([each.text])} is {each.placeholder}" if each.placeholder else each.text
        for each in alike
    )
    told = f"{alike[0].why}: {format_list(shown, _MOST_SHOWN)}."
    if alike[0].why == RARE_CLASSES:
        told += " Each was scored as a class, so give any remark to --unknown, --abstain or --rename."
    if "publish" in alike[0].release:
        yield Paragraph(f"{told} Strike out whatever could point to a person, and release the rest with:")
        yield Command(
            publish_flags([text for each in alike for text in typed_texts(each.release["publish"])])
        )
    else:
        yield Paragraph(f"{told} To release:")
        yield Command(as_flags({"min_patients": min(each.release["min_patients"] for each in alike)}))
