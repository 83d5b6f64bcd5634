"""Which of the machine's fonts prints an East Asian character."""

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTCollection
from matplotlib import font_manager

from clineval.core.errors import InputError
from clineval.report import fonts


def font_of(family, characters, *, embedding=0, outlines=True):
    builder = FontBuilder(1000, isTTF=True)
    names = {ord(char): f"u{ord(char)}" for char in characters}
    order = [".notdef", *names.values()]
    builder.setupGlyphOrder(order)
    builder.setupCharacterMap(names)
    builder.setupGlyf({name: TTGlyphPen(None).glyph() for name in order})
    builder.setupHorizontalMetrics(dict.fromkeys(order, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": family, "styleName": "Regular"})
    builder.setupOS2(fsType=embedding)
    builder.setupPost()
    if not outlines:
        del builder.font["glyf"], builder.font["loca"]
    return builder.font


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Puts a file of one or more fonts on a machine that has no others."""
    paths = []

    def install(name, *faces):
        collection = TTCollection()
        collection.fonts = list(faces)
        (collection if len(faces) > 1 else faces[0]).save(tmp_path / name)
        paths.append(str(tmp_path / name))
        return paths[-1]

    def clear():
        for cached in (fonts._list_font_files, fonts._search_installed_faces, fonts._find_named_face):
            cached.cache_clear()

    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: paths)
    clear()
    yield install
    clear()


def family_for(char, named=None):
    with fonts.use_font(named):
        face = fonts._find_face(char)
    return face and face.font["name"].getBestFamilyName()


def test_a_usual_font_in_its_regular_weight_comes_first_and_the_last_resort_never(install):
    install("LastResort.ttf", font_of("Last", "肺肝"))
    install("a.ttf", font_of("Other", "肺癌"))
    install("NotoSansCJK-Bold.ttf", font_of("Bold", "肺"))
    install("NotoSansCJK-Regular.ttf", font_of("Regular", "肺"))
    assert [family_for(char) for char in "肺癌肝"] == ["Regular", "Other", None]


def test_of_a_collection_the_simplified_chinese_face_is_found_and_the_first_is_named(install):
    faces = [font_of(f"Noto Sans {name}", "肺") for name in ("CJK JP", "CJK SC", "Mono CJK SC")]
    path = install("noto.ttc", *faces)
    assert family_for("肺") == "Noto Sans CJK SC"
    assert family_for("肺", named=path) == "Noto Sans CJK JP"


def test_of_any_other_collection_the_first_face_is_found(install):
    install("other.ttc", font_of("Zed", "肺"), font_of("Abel", "肺"))
    assert family_for("肺") == "Zed"


def test_a_character_that_the_chosen_face_lacks_is_sought_further(install):
    named = install("a.ttf", font_of("Named", "肺"))
    install("b.ttc", font_of("Noto CJK KR", "위"), font_of("Noto CJK SC", "肺"))
    install("c.ttf", font_of("Korean", "위"))
    assert [family_for(char, named) for char in "肺위"] == ["Named", "Korean"]


@pytest.mark.parametrize("flaw", [{"embedding": 2}, {"outlines": False}])
def test_a_font_that_cannot_be_embedded_is_never_used(install, flaw):
    path = install("a.ttf", font_of("Closed", "肺", **flaw))
    install("b.ttf", font_of("Open", "肺", embedding=8))
    assert family_for("肺") == "Open"
    with pytest.raises(InputError, match="no TrueType or OpenType font that may be embedded"):
        fonts.check_font(path)


def test_a_letter_that_only_one_weight_of_the_figures_font_has_is_escaped():
    assert fonts.make_printable("\N{MATHEMATICAL SANS-SERIF CAPITAL A}") == "[U+1D5A0]"
