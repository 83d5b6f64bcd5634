import pytest

from clineval.document.fonts import printable, without_controls
from tests.writers.samples import MARKUP, SCRIPTS


@pytest.mark.parametrize("text", [*MARKUP, *SCRIPTS, "0·78 (−0·60–1·00) ≥ 5", "two\nlines"])
def test_text_with_glyphs_is_left_alone(text):
    assert printable(text) == text


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("肺 a", "[U+80BA] a"),
        ("a\x00b\x1b", "a[U+0000]b[U+001B]"),
        ("a\u200bb", "a[U+200B]b"),
        ("אב", "[U+05D0][U+05D1]"),
        ("s\u0327", "ş"),
        ("a\tb\r\nc", "a b\nc"),
    ],
)
def test_what_cannot_be_printed_is_made_visible(text, printed):
    assert printable(text) == printed


def test_editable_outputs_keep_every_script():
    assert without_controls("肺\x07") == "肺[U+0007]"
