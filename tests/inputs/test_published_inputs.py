"""The unedited files of three publications give their authors' counts."""

from clineval.inputs.loading import load
from clineval.inputs.starter import write_study_file

OTHER = ["Anus", "Cancer of unknown primary", "Leukemia", "Melanoma", "Stomach", "Thyroid", "Uterus"]
CCGA1 = {"truth": "cancer_type", "predicted": "label_1st", "probabilities": "Breast:Kidney"}


def scores(study):
    known = study.cases.take(study.cases.truth >= 0)
    return {each.name: (sum(each.calls == known.truth), sum(each.given)) for each in known.raters}


def test_ccga1(published, tmp_path):
    path, rename = published / "ccga1" / "scores_cso.tsv", dict.fromkeys(OTHER, "Other")
    expected = {"WG methylation": (116, 166), "SCNA": (55, 145), "SNV-WBC": (50, 153)}
    assert scores(load(path, **CCGA1, rater="classifier_name", rename=rename, by="cstage")[0]) == expected
    paired = {"classifier_name": "WG methylation", "n_assays_predict_cancer": 3}
    assert scores(load(path, **CCGA1, where=paired, rename=rename)[0]) == {"model": (95, 127)}
    assert scores(load(path, **CCGA1, where=paired)[0]) == {"model": (92, 127)}
    write_study_file(path, tmp_path / "study.toml")
    assert scores(load(tmp_path / "study.toml", rename=rename)[0]) == expected


def test_muat(published):
    study, _ = load(
        published / "muat" / "ensemble_prediction.tsv",
        join=published / "muat" / "pcawg_open_labels.tsv",
        case="sample",
        truth="class_name",
        probabilities="Bone-Osteosarc:Uterus-AdenoCA",
    )
    assert scores(study) == {"model": (1740, 1812)}
    assert sum(study.cases.truth < 0) == 89
    assert study.cases.raters[0].probabilities.exclusive


def test_ccga3(published):
    (path,) = (published / "ccga3").glob("*.xlsx")
    columns = {"truth": "Expected CSO", "predicted": "Predicted CSO", "count": "N"}
    assert scores(load(path, sheet="TP", **columns)[0]) == {"model": (1258, 1393)}
