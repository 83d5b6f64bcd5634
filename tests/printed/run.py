"""One run of clineval on a raw table, beside what the oracle expects of it."""

from functools import cached_property

import numpy as np
import pytest

import clineval
from tests.printed.oracle import Oracle
from tests.printed.reading import read_tables, reads, reads_p
from tests.printed.textbook import Ratio
from tests.printed.titles import METRICS
from tests.printed.transcript import write_report
from tests.printed.word_text import appendix_text

KEYS = ["group", "view", "rater", "versus", "metric", "label", "threshold"]


class Run:
    def __init__(self, table, options, folder=None):
        self.result = clineval.evaluate(table, **options)
        self.oracle = Oracle(table, options.get("min_confidence", 0))
        self.cohorts = list(table["cohort"].unique()) if "cohort" in options else [""]
        self.lead = next(iter(options.get("models", ["model"])))
        self.tidy = self.result.tidy()
        self.folder = folder

    @cached_property
    def written(self):
        return write_report(self.result, self.folder)

    @cached_property
    def tables(self):
        return read_tables(self.written / "tables.xlsx")

    @cached_property
    def appendix(self):
        return appendix_text(self.written / "appendix.docx")

    @cached_property
    def findings(self):
        return " ".join(self.result.findings())

    @cached_property
    def rows(self):
        """The rows of `tidy()` by their keys. No threshold is None."""
        rows = self.tidy.astype(object).assign(
            threshold=lambda frame: frame["threshold"].replace(np.nan, None)
        )
        return {tuple(getattr(row, name) for name in KEYS): row for row in rows.itertuples()}

    def row(self, key):
        return self.rows[tuple(getattr(key, name) for name in KEYS)]

    def value(self, key):
        """The oracle's estimate, which `tidy()` must hold at full precision."""
        value = float(self.oracle.value(key))
        assert self.row(key).estimate == pytest.approx(value, abs=1e-5, nan_ok=True), key
        return value

    def interval(self, key):
        """The oracle's estimate, with exact limits where there are such, or else those of `tidy()`."""
        limits = self.row(key).conf_low, self.row(key).conf_high
        if exact := self.oracle.exact_limits(key):
            assert limits == pytest.approx(exact), key
        return np.array([self.value(key), *limits])

    def counted(self, key):
        """The estimate, its limits, its numerator and its denominator."""
        return np.array([*self.interval(key), *self.oracle.value(key)])

    def p_value(self, key):
        if exact := self.oracle.exact_p(key):
            assert self.row(key).p_value == pytest.approx(exact), key
        return self.row(key).p_value

    def check(self, anchor, row, heading, key, scale=1):
        """Check what a row of a table has under a heading: the estimate, and any n/N and p value."""
        table, where = self.tables[anchor], f"{anchor}, {row}, {heading}, {key}"
        titles = [(heading, "Estimate"), (heading, "Difference"), ("", heading), heading]
        column = next((each for each in titles if each in table.columns), heading)
        text, expected = table.cell(row, column), scale * self.interval(key)
        wording = ("{}", expected[0]) if np.isnan(expected[1:]).all() else ("{ci}", expected)
        assert reads(text, *wording), f"{text} should be {expected}: {where}"
        if (heading, "n/N") in table.columns:
            self.check_counts(anchor, row, (heading, "n/N"), key)
        if (heading, "p value") in table.columns:
            text = table.cell(row, (heading, "p value"))
            assert reads_p(text, self.p_value(key)), f"p {text} should be {self.p_value(key)}: {where}"

    def check_counts(self, anchor, row, column, key):
        text, value = self.tables[anchor].cell(row, column), self.oracle.value(key)
        wording = ("{}/{}", value) if isinstance(value, Ratio) else ("",)
        assert reads(text, *wording), f"{text} should be {value}: {anchor}, {row}, {column}, {key}"

    def check_row(self, anchor, row, key, *titles, scale=1):
        """Check a row under each of these titles of metrics."""
        for title in titles:
            self.check(anchor, row, title, key.but(metric=METRICS[title]), scale)
