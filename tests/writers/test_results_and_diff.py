import csv
import json

import numpy as np
import pandas as pd
import pytest

from clineval.core.errors import InputError
from clineval.report.blocks import ReportTable
from clineval.writers.cells import format_rows
from clineval.writers.diff import compare_folders
from clineval.writers.folder import stage_output
from clineval.writers.keys import READERS, build_people_key
from clineval.writers.results_csv import read_results, write_results
from clineval.writers.text import to_text
from tests.writers.samples import record

EMPTY_ROW = {
    **{"group": "", "view": "", "rater": "model", "versus": "", "metric": "accuracy", "label": ""},
    **dict.fromkeys(["threshold", "estimate", "conf_low", "conf_high", "p_value"], np.nan),
    **{
        "method": "",
        "numerator": np.nan,
        "denominator": np.nan,
        "note": "",
        "run_sd": np.nan,
        "p_unadjusted": np.nan,
    },
}


def results(*rows):
    return pd.DataFrame([EMPTY_ROW | row for row in rows])


def folder(path, *rows, options=(), sha256="a" * 64, readers=()):
    names = {f"Reader {number}": name for number, name in enumerate(readers, 1)}
    private = {READERS: build_people_key(names, "Readers")} if readers else {}
    with stage_output(path, record(dict(options), 1, sha256), private) as staging:
        write_results(results(*rows), staging / "results.csv")
    return path


def tables(blocks):
    return {block.anchor: block for block in blocks if isinstance(block, ReportTable)}


def test_csv_bytes(tmp_path):
    row = {"label": "Şişli, x", "estimate": 2 / 3, "conf_low": -1e-20, "numerator": 2, "denominator": 3.0}
    write_results(results(row), tmp_path / "results.csv")
    header, line, end = (tmp_path / "results.csv").read_bytes().split(b"\r\n")
    assert header.startswith(b"\xef\xbb\xbfgroup,view,")
    assert (line.decode(), end) == (',,model,,accuracy,"Şişli, x",,0.6666666666666666,-1e-20,,,,2,3,,,', b"")


def test_csv_guards_formulas_but_not_numbers(tmp_path):
    guarded, plain = ["=1+1", "+x", "@x", "-x", "-1+1", " =1", "\tx"], ["-1", "-0.5", "a=1", "'a"]
    write_results(results(*({"label": label} for label in guarded + plain)), tmp_path / "results.csv")
    with (tmp_path / "results.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["label"] for row in csv.DictReader(file)] == [f"'{label}" for label in guarded] + plain


def test_csv_reads_back_exactly(tmp_path):
    labels = [
        "None",
        "NA",
        "nan",
        "01",
        "1.0",
        "=1+1",
        "'=1",
        "''-x",
        "'-1",
        "'",
        "-1",
        'a"\r\nb',
        " a ",
        "肺",
        "",
    ]
    values = [np.inf, -np.inf, np.nan, *np.random.default_rng(1).normal(size=len(labels) - 3)]
    frame = results(*({"label": a, "note": a, "estimate": b} for a, b in zip(labels, values, strict=True)))
    write_results(frame, tmp_path / "results.csv")
    pd.testing.assert_frame_equal(read_results(tmp_path / "results.csv"), frame, check_exact=True)


def test_csv_keeps_every_column_of_numbers_at_full_precision(tmp_path):
    """Counts too, since an expected count is seldom whole."""
    names = ["threshold", "estimate", "conf_low", "conf_high", "p_value", "numerator", "denominator"]
    values = [27.7, 1 / 3, 25.0, 1e-20, 123456789.5]
    write_results(results(*(dict.fromkeys(names, value) for value in values)), tmp_path / "results.csv")
    written = pd.read_csv(tmp_path / "results.csv", dtype=str)
    assert written[names].map(float).to_dict("list") == dict.fromkeys(names, values)


def test_csv_saved_again_by_excel_is_named(tmp_path):
    (tmp_path / "results.csv").write_text("group;view\n;\n")
    with pytest.raises(InputError, match="no longer as clineval wrote it"):
        read_results(tmp_path / "results.csv")


def test_nothing_changed_despite_row_order_and_rounding_noise(tmp_path):
    old = folder(tmp_path / "old", {"estimate": 0.3}, {"metric": "kappa"})
    new = folder(tmp_path / "new", {"metric": "kappa"}, {"estimate": 0.1 + 0.2})
    assert to_text(compare_folders(old, new)).startswith("Nothing changed")


def test_changed_settings_are_listed(tmp_path):
    old = folder(tmp_path / "old", {}, options={"level": 0.95, "style": "r"})
    new = folder(tmp_path / "new", {}, options={"level": 0.9, "style": "r", "by": ["sex"]}, sha256="b" * 64)
    record = json.loads((old / "record.json").read_text())
    record["versions"]["numpy"] = "1.0"
    (old / "record.json").write_text(json.dumps(record))
    found = tables(compare_folders(old, new))
    assert found["versions"].rows == [["numpy", "1.0", np.__version__]]
    assert found["inputs"].rows == [["table", "a" * 16, "b" * 16]]
    assert found["options"].rows == [["level", "0.95", "0.9"], ["by", "not given", '["sex"]']]


def test_headline_changes_are_not_buried(tmp_path):
    def rows(right, shift):
        accuracy = {"estimate": right / 100, "conf_low": 0.6, "conf_high": 0.9}
        return [
            accuracy | {"numerator": right, "denominator": 100},
            {"metric": "kappa", "estimate": 0.5 - shift / 10},
            {"metric": "mcc", "estimate": 0.5, "conf_low": shift / 10, "conf_high": 0.9},
            {"metric": "lr_positive", "label": "Lung", "estimate": 10 + 500 * shift},
            {"metric": "ppv", "label": "Lung", "estimate": np.nan if shift else 1.0},
            *({"metric": "net_benefit", "threshold": t / 500, "estimate": shift / 2} for t in range(500)),
        ]

    old, new = folder(tmp_path / "old", *rows(75, 0)), folder(tmp_path / "new", *rows(76, 1))
    found = tables(compare_folders(old, new))
    assert list(found) == ["headline", "overall", "class", "unbounded", "threshold"]
    assert format_rows(found["overall"], {}) == [
        ["kappa", "0.500", "0.400", "-0.100"],
        ["accuracy", "0.750 (0.600, 0.900) 75/100", "0.760 (0.600, 0.900) 76/100", "+0.010"],
        ["mcc", "0.500 (0.000, 0.900)", "0.500 (0.100, 0.900)", "interval"],
    ]
    assert format_rows(found["class"], {}) == [["ppv, Lung", "1.000", "NA", "NA"]]
    assert found["threshold"].footnote.startswith("488 more not shown")
    assert len(tables(compare_folders(old, new, show_all=True))["threshold"].rows) == 500


def test_rows_that_come_and_go_are_summarised(tmp_path):
    def rows(raters, labels, groups):
        return [{"rater": r, "label": label, "group": g} for r in raters for label in labels for g in groups]

    old = folder(tmp_path / "old", *rows(["model"], ["Lung", "Ovary"], ["", "site=A"]))
    new = folder(tmp_path / "new", *rows(["model", "Reader 1"], ["Lung", "Other"], [""]))
    found = tables(compare_folders(old, new))
    assert found["gone"].rows == [["Group", "site=A", 2], ["Class", "Ovary", 1]]
    assert found["added"].rows == [["Rater", "Reader 1", 2], ["Class", "Other", 1]]


def test_folders_with_no_result_in_common(tmp_path):
    old, new = folder(tmp_path / "old", {"rater": "a"}), folder(tmp_path / "new", {"rater": "b"})
    assert list(tables(compare_folders(old, new))) == ["gone", "added"]


def test_diff_names_a_missing_or_newer_record(tmp_path):
    old = folder(tmp_path / "old", {})
    with pytest.raises(InputError, match=r"has no record\.json"):
        compare_folders(old, tmp_path)
    (tmp_path / "record.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="format 2, from a newer clineval"):
        compare_folders(old, tmp_path)


def panel(path, names, key=True):
    skill = {"Ayşe": 0.9, "Mehmet": 0.6, "Zeynep": 0.7}
    number = {name: f"Reader {place}" for place, name in enumerate(names, 1)}
    rows = [{"rater": number[name], "estimate": skill[name]} for name in names]
    first, second = sorted([number["Ayşe"], number["Mehmet"]])
    pair = {"rater": first, "versus": second, "metric": "pairwise_kappa", "estimate": 0.5}
    return folder(path, *rows, pair, options={"readers": list(number.values())}, readers=names if key else ())


def test_readers_are_matched_as_people_and_not_named(tmp_path):
    old, new = (
        panel(tmp_path / "old", ["Ayşe", "Mehmet"]),
        panel(tmp_path / "new", ["Mehmet", "Zeynep", "Ayşe"]),
    )
    text = " ".join(to_text(compare_folders(old, new)).split())
    assert "old Reader 1 is now Reader 3; old Reader 2 is now Reader 1; Reader 2 is new" in text
    assert "None of the 3 results" in text
    assert not any(name in text.lower() for name in ("ayşe", "mehmet", "zeynep"))
    assert tables(compare_folders(new, old))["gone"].rows == [["Rater", "former Reader 2", 1]]


def test_without_the_key_changed_readers_are_doubted(tmp_path):
    old, new = (
        panel(tmp_path / "old", ["Ayşe", "Mehmet"]),
        panel(tmp_path / "new", ["Mehmet", "Ayşe"], key=False),
    )
    assert "may not be the same people" in " ".join(to_text(compare_folders(old, new)).split())
    assert to_text(compare_folders(new, new)).startswith("Nothing changed")


def test_the_model_opens_the_diff_and_tiny_groups_come_last(tmp_path):
    def rows(shift):
        return [
            {"estimate": 0.7 + shift / 100, "denominator": 200},
            {"versus": "readers", "estimate": shift / 50, "denominator": 200},
            {"group": "site=A", "estimate": shift, "denominator": 2},
            {"group": "site=B", "estimate": 0.5, "denominator": 198},
            {"group": "site=A - site=B", "estimate": shift / 2, "denominator": 200},
        ]

    blocks = compare_folders(folder(tmp_path / "old", *rows(0)), folder(tmp_path / "new", *rows(1)))
    assert [row[0] for row in blocks[0].rows] == ["accuracy, model", "accuracy, model v readers"]
    assert [str(row[3]) for row in tables(blocks)["further"].rows] == ["+0.020", "+1.000", "+0.500"]


def test_a_difference_from_a_view_of_few_cases_comes_last(tmp_path):
    def rows(shift):
        return [
            {"view": "no_reference", "estimate": 0.5, "denominator": 2},
            {"view": "no_reference - scored", "estimate": shift, "denominator": 200},
            {"view": "target", "estimate": shift / 10, "denominator": 198},
        ]

    blocks = compare_folders(folder(tmp_path / "old", *rows(0)), folder(tmp_path / "new", *rows(1)))
    assert [str(row[3]) for row in tables(blocks)["further"].rows] == ["+0.100", "+1.000"]


def test_changes_line_up_on_their_points(tmp_path):
    def rows(ratio, share):
        return [
            {"metric": "lr_positive", "label": "Lung", "estimate": ratio},
            {"metric": "lr_positive", "label": "Ovary", "estimate": share},
        ]

    blocks = compare_folders(
        folder(tmp_path / "old", *rows(2, 0.5)), folder(tmp_path / "new", *rows(25, 0.6))
    )
    heads = [[cell.head for cell in row[1:]] for row in tables(blocks)["unbounded"].rows]
    assert heads == [["2", "25", "+23"], ["0", "0", "+0"]]
