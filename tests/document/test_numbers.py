from math import inf, nan

import pytest

from clineval.core.errors import InputError
from clineval.report.numbers import load_style
from clineval.results.estimates import Estimate, Key
from clineval.results.metrics import Metric

R, LANCET, AMA = map(load_style, ("r", "lancet", "ama"))


def row(estimate=nan, low=nan, high=nan, **counts):
    return Estimate(
        Key("share", "model"), Metric("share", "Share", "", decimals=2), estimate, low, high, **counts
    )


@pytest.mark.parametrize(
    ("style", "plain", "negative"),
    [
        (R, "0.78 (0.60, 1.00)", "0.05 (−0.02 to 0.12)"),
        (LANCET, "0·78 (0·60–1·00)", "0·05 (−0·02 to 0·12)"),
        (AMA, "0.78 (0.60-1.00)", "0.05 (−0.02 to 0.12)"),
    ],
)
def test_intervals(style, plain, negative):
    assert style.format_interval(row(0.78, 0.6, 1), 2) == plain
    assert style.format_interval(row(0.05, -0.02, 0.12), 2) == negative


@pytest.mark.parametrize(
    ("low", "text"), [(-0.0004, "0.05 (−0.0004 to 0.12)"), (0.003, "0.05 (0.003 to 0.12)")]
)
def test_the_limit_of_a_difference_keeps_its_sign(low, text):
    assert R.format_interval(row(0.05, low, 0.12, is_difference=True), signed=True) == text


@pytest.mark.parametrize(
    ("style", "p", "cell", "statement"),
    [
        (R, 0.0341, "0.034", "p = 0.034"),
        (R, 0.0004, "< 0.001", "p < 0.001"),
        (R, 0.0498, "0.0498", "p = 0.0498"),
        (R, nan, "NA", "p = NA"),
        (LANCET, 0.0341, "0·034", "p=0·034"),
        (LANCET, 0.123, "0·12", "p=0·12"),
        (LANCET, 0.5, "0·50", "p=0·50"),
        (LANCET, 0.0996, "0·10", "p=0·10"),
        (LANCET, 0.00023, "0·0002", "p=0·0002"),
        (LANCET, 0.00002, "<0·0001", "p<0·0001"),
        (LANCET, 0.0, "<0·0001", "p<0·0001"),
        (AMA, 0.0341, ".03", "P = .03"),
        (AMA, 0.0041, ".004", "P = .004"),
        (AMA, 0.046, ".046", "P = .046"),
        (AMA, 0.0004, "< .001", "P < .001"),
        (AMA, 0.995, "> .99", "P > .99"),
    ],
)
def test_p_values(style, p, cell, statement):
    assert (style.format_p(p), style.format_p_statement(p)) == (cell, statement)


@pytest.mark.parametrize(
    ("estimate", "text"),
    [
        (row(nan), "NA"),
        (row(0.25), "0.25"),
        (row(-0.001, -0.004, 0.2), "0.00 (0.00, 0.20)"),
        (row(12.5, 3, inf), "12.50 (3.00, ∞)"),
        (row(-1, -inf, 0), "−1.00 (−∞ to 0.00)"),
        (row(0.9981, 0.98, 0.9999), "0.998 (0.98, 1.00)"),
        (row(1, 0.9962, 1), "1.00 (0.996, 1.00)"),
        (row(0.0004, 0.00001, 0.002), "0.0004 (0.00, 0.002)"),
        (row(0.999, 0.9, 1.1), "1.00 (0.90, 1.10)"),
    ],
)
def test_awkward_values(estimate, text):
    assert R.format_interval(estimate, 2) == text


def test_counts_and_shares():
    assert [R.format_count(1812), R.format_count(38455), LANCET.format_count(38455)] == [
        "1812",
        "38,455",
        "38\u202f455",
    ]
    assert R.format_fraction(row(numerator=23.0, denominator=25.0)) == "23/25"
    assert LANCET.format_fraction(row(numerator=25.0, denominator=27.67)) == "25/27·7"
    assert R.format_fraction(row(denominator=25.0)) == ""
    assert [R.format_percent(share) for share in (0.181, 0.998, 0.0003, 1)] == [
        "18%",
        "99.8%",
        "0.03%",
        "100%",
    ]


def test_a_style_of_ones_own(tmp_path):
    path = tmp_path / "comma.toml"
    path.write_text('format = 1\ndecimal_mark = ","\nbetween_limits = "; "\n')
    assert load_style(path).format_interval(row(0.78, 0.6, 1)) == "0,78 (0,60; 1,00)"
    with pytest.raises(InputError, match='Did you mean "lancet"'):
        load_style("lancett")
