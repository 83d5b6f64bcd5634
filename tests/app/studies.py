"""Simulated files to drop on the page."""

import io

import numpy as np
import pandas as pd

from tests.helpers import CLASSES, COLUMNS, simulated, with_readers


def csv(table, **settings):
    return table.to_csv(index=False, **settings)


def workbook(**sheets):
    with pd.ExcelWriter(content := io.BytesIO()) as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False)
    return content.getvalue()


def cases(n=120):
    """Return a table whose readers, cohort and subgroup have names that suggest nothing."""
    table = with_readers(simulated(n, signal=1.2), [0.8, 0.6]).rename(
        columns={"dr0": "Okafor", "dr1": "Lindqvist"}
    )
    return table.assign(
        slide_id=[f"S24-{1000 + number}" for number in range(n)],
        patient=[f"MRN{7000 + number}" for number in range(n)],
        town=np.resize(["Leeds", "Leeds", "York"], n),
        sex=np.resize(["F", "M"], n),
        age=30 + np.arange(n) % 50,
    )


def hospital():
    """Return a table, and the same cases as a hospital's three files.

    The slides' classes are numbered, and their names hold the accession, which the workbook has.
    """
    table = cases(60)
    slides = table[COLUMNS].set_axis([f"p_{code}" for code in range(5)], axis=1)
    slides.insert(0, "slide_id", table["slide_id"] + "_A1_HE")
    diagnoses = table[["slide_id", "patient", "truth"]].set_axis(
        ["Accession No", "MRN", "Final diagnosis"], axis=1
    )
    form = pd.DataFrame({"ID": [1, 2], "Name": ["Okafor", "Lindqvist"]})
    for _, case in table[:20].iterrows():
        form[f"{case['slide_id']}: primary"] = [case["Okafor"], case["Lindqvist"]]
    codes = pd.DataFrame({"code": range(5), "label": CLASSES})
    return table, {
        "diagnoses.xlsx": workbook(Cases=diagnoses, Codes=codes),
        "form.xlsx": workbook(Sheet1=form),
        "slides.csv": csv(slides).encode(),
    }


def right(table, call="predicted"):
    """Return the correct calls as the page counts them, such as 95/120."""
    return f"{(table['truth'] == table[call]).sum()}/{len(table)}"
