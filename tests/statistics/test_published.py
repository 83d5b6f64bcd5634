"""Real predictions must give the figures that their authors, or other software, published."""

import pandas as pd
import pytest
from click.testing import CliRunner
from pytest import approx

import clineval
from clineval.cli import main
from clineval.writers.results_csv import read_results
from tests.helpers import limits, row, tidy, value

OTHER = ["Anus", "Cancer of unknown primary", "Leukemia", "Melanoma", "Stomach", "Thyroid", "Uterus"]
CCGA = ["--truth", "cancer_type", "--predicted", "label_1st", "--probabilities", "Breast:Kidney"]
MERGED = [part for name in OTHER for part in ("--rename", f"{name}=Other")]
PAIRED = ["--where", "n_assays_predict_cancer=3"]
MODELS = ["--rater", "classifier_name", "--publish", "WG methylation | SCNA | SNV-WBC"]
METHYLATION = ["--where", "classifier_name=WG methylation"]


@pytest.fixture
def report(tmp_path):
    def run(source, *flags):
        done = CliRunner().invoke(
            main,
            [
                "report",
                str(source),
                *map(str, flags),
                "--replicates",
                "100",
                "--formats",
                "text",
                "-o",
                str(tmp_path),
            ],
        )
        assert done.exit_code == 0, done.output
        return read_results(tmp_path / "results.csv"), " ".join(done.output.split())

    return run


def fraction(found):
    return found["numerator"], found["denominator"]


def test_ccga1_methylation(published, report):
    found, _ = report(published / "ccga1/scores_cso.tsv", *CCGA, *MERGED, *PAIRED, *METHYLATION)
    overall = {
        "accuracy": 0.748031,
        "no_information_rate": 25 / 127,
        "balanced_accuracy": 0.617579,
        "macro_f1": 0.616502,
        "kappa": 0.708736,
        "mcc": 0.711649,
        "macro_auroc": 0.913717,
        "brier": 0.364553,
        "log_loss": 0.944373,
        "top3_accuracy": 112 / 127,
    }
    lung = {
        "sensitivity": 23 / 25,
        "ppv": 23 / 28,
        "auroc": 0.987451,
        "average_precision": 0.952325,
        "oe_ratio": 0.903550,
        "calibration_intercept": -0.235819,
        "calibration_slope": 2.369194,
    }
    assert {name: value(found, name) for name in overall} == approx(overall, abs=1e-6)
    assert {name: value(found, name, "Lung") for name in lung} == approx(lung, abs=1e-6)
    assert value(found, "net_benefit", "Lung", 0.2) == approx(0.167323, abs=1e-6)
    assert limits(row(found, "accuracy")) == approx((0.663308, 0.820832), abs=1e-6)


def test_ccga1_names_the_classes_that_the_model_cannot_call(published, report):
    found, said = report(published / "ccga1/scores_cso.tsv", *CCGA, *PAIRED, *METHYLATION)
    assert fraction(row(found, "accuracy")) == (92, 127)
    assert "Stomach" in said


def test_ccga1_three_models_by_stage(published, report):
    found, said = report(published / "ccga1/scores_cso.tsv", *CCGA, *MERGED, *MODELS, "--by", "cstage")
    expected = {"WG methylation": (116, 166), "SCNA": (55, 145), "SNV-WBC": (50, 153)}
    assert {name: fraction(row(found, "accuracy", rater=name)) for name in expected} == expected
    stages = found[found["group"].str.fullmatch("cstage=[^ ]*") & (found["metric"] == "accuracy")]
    # Each model had three patients of the stage Non-informative, which is too few to publish.
    # Subtraction would give their results, so stage I goes with them and stages II to IV remain.
    in_stages = stages.groupby("rater")["denominator"].sum().to_dict()
    assert in_stages == {"WG methylation": 28 + 44 + 77, "SCNA": 27 + 41 + 65, "SNV-WBC": 27 + 42 + 71}
    assert "SCNA in cstage=Non-informative (3 patients)" in said


def test_ccga1_discordant_cases(published, report):
    found, _ = report(published / "ccga1/scores_cso.tsv", *CCGA, *MERGED, *PAIRED, *MODELS)
    pair = {"rater": "SCNA", "versus": "WG methylation"}
    assert [row(found, f"only_{side}_right", **pair)["numerator"] for side in ("versus", "rater")] == [48, 5]
    assert row(found, "accuracy", **pair)["p_value"] == approx(7.08e-10, rel=1e-3)


def test_muat(published, report):
    join = ["--join", published / "muat/pcawg_open_labels.tsv", "--case", "sample", "--truth", "class_name"]
    found, _ = report(
        published / "muat/ensemble_prediction.tsv", *join, "--probabilities", "Bone-Osteosarc:Uterus-AdenoCA"
    )
    assert fraction(row(found, "accuracy")) == (1740, 1812)
    assert fraction(row(found, "no_reference_rate")) == (89, 1901)
    assert (value(found, "balanced_accuracy"), value(found, "macro_f1")) == approx(
        (0.940599, 0.938911), abs=1e-6
    )


def test_ccga3(published, report):
    columns = ["--truth", "Expected CSO", "--predicted", "Predicted CSO", "--count", "N", "--sheet", "TP"]
    found, _ = report(published / "ccga3/20240802 Klein Confusion Raw.xlsx", *columns)
    assert fraction(row(found, "accuracy")) == (1258, 1393)


def test_vandyke_gives_mrmcaovs_result(published):
    reads = pd.read_csv(published / "vandyke/vandyke.csv").query("truth == 1")
    reads = reads.assign(
        call=(reads["rating"] >= 3).astype(int),
        who=reads["reader"].astype(str) + "_" + reads["treatment"].astype(str),
    )
    table = reads.pivot(index="case", columns="who", values="call").assign(truth=1)
    aided = {f"{reader}_2": f"{reader}_1" for reader in range(1, 6)}
    found = row(tidy(table, readers=list(aided), aided=aided), "accuracy", rater="aided", versus="readers")
    assert (found["estimate"], *limits(found), found["p_value"]) == approx(
        (-0.09777778, -0.1780371, -0.0175185, 0.02008822), abs=1e-7
    )


RATINGS = {"reader_scores": "1=rating", "condition": "treatment"}


def test_vandyke_gives_the_difference_in_auroc_from_the_unedited_file(published):
    results = tidy(published / "vandyke/vandyke.csv", aided={2: 1}, **RATINGS)
    found = row(results, "macro_auroc", rater="aided", versus="readers")
    assert (found["estimate"], *limits(found), found["p_value"]) == approx(
        (-0.04380032, -0.0879595, 0.0003589, 0.05166569), abs=1e-7
    )


def test_vandyke_as_a_pilot_gives_rjafrocs_sizes(published):
    def make_plan(**options):
        plan = clineval.plan(
            published / "vandyke/vandyke.csv", aided={1: 2}, difference=0.04380032, **RATINGS | options
        )
        return plan.tidy().query("not cautious").set_index("readers")

    sizes = make_plan()
    assert sizes.loc[[6, 10], "patients"].tolist() == [251, 163]
    # RJafroc adds the chance of a significant result in the wrong direction.
    assert sizes.loc[10, "power"] == approx(0.8015625, abs=1e-4)
    assert make_plan(patients=112).loc[6, "power"] == approx(0.5555789, abs=1e-4)


@pytest.mark.parametrize("finding", ["1dAVb", "RBBB", "LBBB", "SB", "AF", "ST"])
def test_ecg_gives_the_authors_f1_and_kappa(published, finding):
    files = {
        "truth": "gold_standard",
        "DNN": "dnn",
        "cardio.": "cardiology_residents",
        "emerg.": "emergency_residents",
        "stud.": "medical_students",
    }
    table = pd.DataFrame(
        {name: pd.read_csv(published / f"ecg/{file}.csv")[finding] for name, file in files.items()}
    )
    options = {
        "models": {"DNN": {"predicted": "DNN"}},
        "readers": list(files)[2:],
        "metrics": ["f1", "pairwise_kappa"],
    }
    found = tidy(table, **options)
    scores = pd.read_csv(published / "ecg/scores.csv", header=[0, 1], index_col=0).loc[finding, "F1 score"]
    assert {name: value(found, "f1", "1", rater=name) for name in scores.index} == approx(
        scores.to_dict(), abs=5.1e-4
    )
    for pair, kappa in pd.read_csv(published / "ecg/kappa.csv", index_col=0)[finding].items():
        rater, versus = pair.split(" vs ")
        assert value(found, "pairwise_kappa", rater=rater, versus=versus) == approx(kappa, abs=5.1e-4)
