"""Write a DataFrame as Markdown or as LaTeX with booktabs, through pandas. All of its text stays text."""

import re
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import pandas as pd

_MARKDOWN_SIGN = re.compile(r"[\\`*_\[\]<>|~$&^@#]")
_LATEX_SIGNS = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        # At the start of a row, these would be read as arguments of the line break before it.
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        # Our own signs that pdfLaTeX lacks.
        "−": "$-$",
        "≥": r"$\geq$",
        "≤": r"$\leq$",
        "∞": r"$\infty$",
        "√": r"$\surd$",
        "→": r"$\rightarrow$",
        "\u202f": r"\,",
        "\u2009": r"\,",
        **{
            letter: f"$\\{name}$"
            for letter, name in zip(
                "αβγδκλμπχΔΣ",
                ["alpha", "beta", "gamma", "delta", "kappa", "lambda", "mu", "pi", "chi", "Delta", "Sigma"],
                strict=True,
            )
        },
    }
)
_STARTS_WITH_NUMBER = re.compile(r"[<>≤≥+−-]?\s?[.·]?\d|NA\b|$")
_DECIMALS = 3


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SIGN.sub(r"\\\g<0>", " ".join(text.splitlines()))


def _escape_latex(text: str) -> str:
    escaped = " ".join(text.splitlines()).translate(_LATEX_SIGNS)
    return re.sub(r"(?<=[-!?,`'])(?=[-`'])", "{}", escaped)  # or "--" would become a dash


def _format_column(column: "pd.Series[Any]") -> "pd.Series[str]":
    """Return a column as text. Numbers get three decimals, unless all are whole or one would look like 0."""
    values = column.dropna().astype(object)
    is_whole = all(isinstance(value, Real) and float(value).is_integer() for value in values)

    def format_value(value: object) -> str:
        if not isinstance(value, Real) or isinstance(value, bool):
            return str(value)
        number = float(value)
        if is_whole or isinstance(value, Integral):
            return f"{number:.0f}"
        return f"{number:.2g}" if 0 < abs(number) < 10**-_DECIMALS else f"{number:.{_DECIMALS}f}"

    return values.map(format_value).astype(object).reindex(column.index, fill_value="")


def _prepare(frame: pd.DataFrame, escape: Callable[[str], str]) -> tuple[pd.DataFrame, list[bool]]:
    """Return the frame as escaped text with any labelled index as columns, and which columns hold numbers."""
    if frame.index.names != [None] or frame.index.dtype.kind not in "iu":
        if frame.index.name and frame.columns.name:  # as in a confusion matrix, which needs both
            frame = frame.rename_axis(f"{frame.index.name} (rows) by {frame.columns.name}")
        frame = frame.reset_index(allow_duplicates=True)
    texts = pd.concat([_format_column(column) for _, column in frame.reset_index(drop=True).items()], axis=1)
    is_numeric = [all(map(_STARTS_WITH_NUMBER.match, column)) for _, column in texts.items()]
    headings = [" ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns]
    return texts.map(escape).set_axis([escape(heading) for heading in headings], axis=1), is_numeric


def _get_caption(frame: pd.DataFrame) -> str:
    title = frame.attrs.get("title", "")
    return " ".join(filter(None, [f"{title}." if title else "", frame.attrs.get("caption", "")]))


def format_markdown(frame: pd.DataFrame) -> str:
    """Return a pipe table, with any caption above it and any footnote below."""
    table, is_numeric = _prepare(frame, _escape_markdown)
    alignment = ["right" if numeric else "left" for numeric in is_numeric] if len(table) else None
    body = table.to_markdown(index=False, disable_numparse=True, colalign=alignment)
    caption, footnote = map(_escape_markdown, (_get_caption(frame), frame.attrs.get("footnote", "")))
    return "\n\n".join(filter(None, [caption, body, footnote])) + "\n"


def format_latex(frame: pd.DataFrame) -> str:
    """Return a booktabs table. With a caption it is a float, and otherwise a bare tabular."""
    table, is_numeric = _prepare(frame, _escape_latex)
    alignment = "".join("r" if numeric else "l" for numeric in is_numeric)
    # Column labels may repeat, which pandas' Styler does not allow, so they are given as aliases.
    numbered = table.set_axis(range(table.shape[1]), axis=1)
    aliases = [heading.replace("{", "{{").replace("}", "}}") for heading in table.columns]
    tabular = numbered.to_latex(index=False, header=aliases, escape=False, column_format=alignment)
    caption, footnote = map(_escape_latex, (_get_caption(frame), frame.attrs.get("footnote", "")))
    if not caption:
        return tabular
    note = f"\\par\\smallskip\n{{\\footnotesize {footnote}\\par}}\n" if footnote else ""
    return f"\\begin{{table}}\n\\centering\n\\caption{{{caption}}}\n{tabular}{note}\\end{{table}}\n"
