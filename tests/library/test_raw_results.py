"""What a result hands back: its replicates, its cases, flat numbers, and tables as Markdown and LaTeX."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from clineval import InputError, evaluate
from tests.helpers import CLASSES, COLUMNS, limits, row, simulated, with_readers, with_runs

TABLE = with_readers(simulated(100, signal=1.3, slides=True), [0.7])
TABLE = TABLE.assign(
    site=np.where(TABLE["patient"] % 2, "St. Mary's", "ER+"), sex=np.where(TABLE["patient"] % 3, "F", "M")
)
TAILS = [0.025, 0.975]


@pytest.fixture(scope="module")
def result():
    return evaluate(TABLE, readers="dr0", by="sex", replicates=80)


@pytest.mark.parametrize(
    ("metric", "keys"),
    [
        ("macro_f1", {}),
        ("auroc", {"label": "ovary"}),
        ("brier", {}),
        ("brier", {"label": "lung"}),
        ("net_benefit", {"label": "lung", "threshold": 0.2}),
        ("accuracy", {"rater": "dr0", "group": "sex=F"}),
    ],
)
def test_the_default_limits_are_percentiles_of_the_replicates_for_each(result, metric, keys):
    low, high = (result.replicates(metric, limit=limit, **keys) for limit in ("conf_low", "conf_high"))
    expected = row(result.tidy(), metric, **{"rater": "model"} | keys)
    assert (low.quantile(0.025), high.quantile(0.975)) == pytest.approx(limits(expected), abs=1e-6)
    plain = result.replicates(metric, **keys)
    assert len(plain) == 80 and low.mean() < plain.mean() < high.mean()


def test_replicates_are_paired_and_come_by_class(result):
    difference = result.replicates("kappa") - result.replicates("kappa", rater="dr0")
    assert result.replicates("kappa", versus="dr0").tolist() == pytest.approx(difference.tolist())
    by_class = result.replicates("recall")
    assert set(by_class) == set(CLASSES)
    assert by_class.mean(axis=1).tolist() == pytest.approx(result.replicates("balanced_accuracy").tolist())


def test_textbook_replicates_give_the_textbook_limits():
    result = evaluate(TABLE, ignore="dr0", cohort="site", interval="percentile", metrics="mcc", replicates=80)
    expected = limits(row(result.tidy(), "mcc", group="site=ER+"))
    assert result.replicates("mcc", cohort="ER+").quantile(TAILS).tolist() == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize(
    ("metric", "keys", "message"),
    [
        ("calibration_slope", {}, "not computed from bootstrap replicates"),
        ("net_benefit", {}, "Give one of the thresholds"),
        ("kappa", {"versus": "dr0", "limit": "conf_low"}, "no percentiles"),
        ("kappa", {"group": "sex=X"}, 'no result with the group "sex=X"'),
        ("auroc", {"label": "liver"}, 'no class "liver"'),
    ],
)
def test_replicates_that_do_not_exist_are_refused(result, metric, keys, message):
    with pytest.raises(InputError, match=message):
        result.replicates(metric, **keys)


def test_cases_are_as_they_were_scored():
    table = TABLE.assign(truth=TABLE["truth"].mask(TABLE.index < 3)).drop(columns="predicted")
    options = {"rename": {"ovary": "breast"}, "min_confidence": 0.5, "readers": "dr0", "by": "sex"}
    result = evaluate(table, metrics="accuracy", replicates=20, **options)
    cases, source = result.cases("model"), table[3:].reset_index(drop=True)
    assert cases["row"].tolist() == list(range(4, len(table) + 1))
    assert cases["truth"].tolist() == source["truth"].replace("ovary", "breast").tolist()
    assert cases["p_breast"].tolist() == pytest.approx((source["p_breast"] + source["p_ovary"]).tolist())
    assert cases["predicted"].isna().tolist() == (source[COLUMNS].max(axis=1) < 0.5).tolist()
    assert (
        cases[["patient", "sex"]].to_numpy().tolist()
        == source[["patient", "sex"]].astype(str).to_numpy().tolist()
    )
    accuracies = result.cases().groupby("rater")["correct"].mean().to_dict()
    assert accuracies == pytest.approx(
        result.glance().set_index("rater")["accuracy"][["model", "dr0"]].to_dict()
    )


def test_cases_have_a_row_for_each_run_and_each_unit():
    runs = evaluate(with_runs(simulated(40), 2), metrics="accuracy", replicates=20).cases()
    assert runs["run"].value_counts().to_dict() == {"1": 40, "2": 40}
    patients = evaluate(TABLE, ignore="dr0", unit="patient", metrics="accuracy", replicates=20).cases()
    expected = TABLE.groupby("patient")["p_lung"].mean()
    assert patients["p_lung"].tolist() == pytest.approx(expected[patients["patient"].astype(int)].tolist())


def test_flat_keys_of_one_model():
    numbers = evaluate([0, 0, 1, 1, 1], [0, 0, 0, 0, 0], replicates=20).to_dict(per_class=True, prefix="val/")
    assert (numbers["val/accuracy"], numbers["val/n_cases"], numbers["val/0/sensitivity"]) == (0.4, 5, 1)
    assert numbers["val/1/sensitivity_conf_high"] == pytest.approx(1 - 0.025 ** (1 / 3))
    assert "val/mcc" not in numbers and "val/1/ppv" not in numbers  # which are undefined


def test_flat_keys_suit_a_tracker_whatever_the_names():
    table = TABLE.rename(columns={"dr0": "Dr Ayşe"}).replace(
        {"truth": {"lung": "a/b"}, "Dr Ayşe": {"lung": "a/b"}}
    )
    models = {"v1.0 (new)": table["truth"], "v1 0 new": table["Dr Ayşe"]}
    options = {"models": models, "readers": "Dr Ayşe", "cohort": "site", "replicates": 20}
    numbers = evaluate(table[["truth", "site", "Dr Ayşe"]], **options).to_dict(per_class=True)
    assert all(re.fullmatch(r"\w+(/\w+)*", key) and "Ayşe" not in key for key in numbers)
    assert all(type(number) in (int, float) and np.isfinite(number) for number in numbers.values())
    site = table[table["site"] == "ER+"]
    expected = pytest.approx(metrics.accuracy_score(site["truth"], site["Dr Ayşe"]))
    assert numbers["ER_plus/v1_0_new_2/accuracy"] == numbers["ER_plus/Reader_1/accuracy"] == expected
    assert numbers["St_Mary_s/v1_0_new/a_b/sensitivity"] == 1


@pytest.fixture(scope="module")
def awkward():
    labels = ["[a|b]", "$5_a$ & 100%", "<b>*x*</b>", "≥2 {--}"]
    return evaluate(labels * 3, [*labels * 2, *labels[::-1]], classes=labels, replicates=20)


def test_markdown_keeps_labels_as_text(awkward):
    lines = awkward.to_markdown("confusion").splitlines()
    cells = [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]
    assert cells[0] == [
        "Reference (rows) by Prediction",
        r"\[a\|b\]",
        r"\$5\_a\$ \& 100%",
        r"\<b\>\*x\*\</b\>",
        "≥2 {--}",
    ]
    assert cells[2] == [r"\[a\|b\]", "2", "0", "0", "1"]
    assert "| 0.667 " in re.sub(" +", " ", awkward.to_markdown(awkward.glance()))


def test_numbers_keep_what_matters(awkward):
    frame = pd.DataFrame(
        {"n": [12.0, np.nan], "share": [1.0, 0.25], "p": [3.1e-9, 0.5], "flag": [True, False]}
    )
    assert awkward.to_latex(frame).splitlines()[4:6] == [
        r"12 & 1.000 & 3.1e-09 & True \\",
        r" & 0.250 & 0.500 & False \\",
    ]


def test_latex_keeps_labels_as_text(awkward):
    assert awkward.to_latex("confusion").splitlines()[:6] == [
        r"\begin{tabular}{lrrrr}",
        r"\toprule",
        r"Reference (rows) by Prediction & {[}a\textbar{}b{]} & "
        r"\$5\_a\$ \& 100\% & \textless{}b\textgreater{}{*}x{*}\textless{}/b"
        r"\textgreater{} & $\geq$2 \{-{}-\} \\",
        r"\midrule",
        r"{[}a\textbar{}b{]} & 2 & 0 & 0 & 1 \\",
        r"\$5\_a\$ \& 100\% & 0 & 2 & 1 & 0 \\",
    ]


def test_every_table_has_all_its_rows_and_its_caption(result):
    for name, table in result.tables().items():
        markdown, latex = result.to_markdown(table), result.to_latex(table)
        assert sum(line.startswith("|") for line in markdown.splitlines()) == len(table) + 2, name
        assert latex.count(" \\\\\n") == len(table) + 1 and r"\caption{" in latex, name
    title = result.table("headline").attrs["title"]
    assert result.to_markdown().startswith(title) and result.to_markdown(pd.DataFrame({"a": []})).startswith(
        "| a"
    )
