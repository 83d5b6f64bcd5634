"""Simulated reviews, and what a user reads of their verdict."""

import re

import pandas as pd
from pypdf import PdfReader
from statsmodels.stats.proportion import proportion_confint

import clineval
from tests.helpers import COLUMNS, simulated

QUICK = {"replicates": 200, "metrics": ["accuracy"]}


def cohort(size=500, seed=1, first=1, **more):
    """A model that is right in about 85% of cases, and patients numbered with leading zeros."""
    table = simulated(size, seed, **more).drop(columns="predicted")
    return table.assign(patient=[f"{first + number:06}" for number in table["patient"]])


def tuning():
    return cohort(600, seed=0)


def new_patients(size=500, **more):
    return cohort(size, seed=1, first=5001, **more)


def stack(column="cohort", **tables):
    return pd.concat([table.assign(**{column: name}) for name, table in tables.items()], ignore_index=True)


def predictions(table):
    return table[COLUMNS].idxmax(axis=1).str.removeprefix("p_")


def is_right(table):
    return predictions(table) == table["truth"]


def lower_limit(right, total):
    return proportion_confint(right, total, method="beta")[0]


def review(table, marks=None, **options):
    return clineval.evaluate(table, **QUICK | {"pass_marks": marks or {"accuracy": 0.7}} | options)


def make_lock(folder, table=None, **options):
    table = tuning() if table is None else table
    clineval.evaluate(table, aim={"accuracy": 0.93}, formats=[], **QUICK | options).report(folder)
    return folder / "locked.toml"


def checks(result):
    """Each check's title, with its result and its evidence, as the report prints them."""
    table = result.table("checks").reset_index()
    return {row["Check"]: (row["Result"], row["Evidence"]) for _, row in table.iterrows()}


def failed(result):
    return {title: text for title, (status, text) in checks(result).items() if status == "Not passed"}


def console(result):
    return " ".join(str(result).split())


def pages(folder):
    return [" ".join(page.extract_text().split()) for page in PdfReader(folder / "appendix.pdf").pages]


def offered(result):
    """The doubts that the verdict offers for `accept`."""
    return re.findall(r"--accept (\w+)", console(result))
