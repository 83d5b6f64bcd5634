"""The unedited files of three publications give their authors' counts."""

from clineval.inputs.loading import load
from clineval.inputs.starter import write_study_file
from tests.inputs.samples import count_right, load_and_count

OTHER = ["Anus", "Cancer of unknown primary", "Leukemia", "Melanoma", "Stomach", "Thyroid", "Uterus"]
CCGA1 = {"truth": "cancer_type", "predicted": "label_1st", "probabilities": "Breast:Kidney"}


def test_ccga1(published, tmp_path):
    path, rename = published / "ccga1" / "scores_cso.tsv", dict.fromkeys(OTHER, "Other")
    expected = {"WG methylation": (116, 166), "SCNA": (55, 145), "SNV-WBC": (50, 153)}
    assert load_and_count(path, **CCGA1, rater="classifier_name", rename=rename, by="cstage") == expected
    paired = {"classifier_name": "WG methylation", "n_assays_predict_cancer": 3}
    assert load_and_count(path, **CCGA1, where=paired, rename=rename) == {"model": (95, 127)}
    assert load_and_count(path, **CCGA1, where=paired) == {"model": (92, 127)}
    write_study_file(path, tmp_path / "study.toml")
    assert load_and_count(tmp_path / "study.toml", rename=rename) == expected


def test_muat(published):
    study, _ = load(
        published / "muat" / "ensemble_prediction.tsv",
        join=published / "muat" / "pcawg_open_labels.tsv",
        case="sample",
        truth="class_name",
        probabilities="Bone-Osteosarc:Uterus-AdenoCA",
    )
    assert count_right(study) == {"model": (1740, 1812)}
    assert sum(study.cases.truth < 0) == 89
    assert study.cases.raters[0].probabilities.exclusive


def test_ccga3(published):
    (path,) = (published / "ccga3").glob("*.xlsx")
    columns = {"truth": "Expected CSO", "predicted": "Predicted CSO", "count": "N"}
    assert load_and_count(path, sheet="TP", **columns) == {"model": (1258, 1393)}
