"""No mark reaches a published byte, whatever the layout and the options."""

import pytest

from clineval.api import pipeline
from clineval.writers.results_csv import read_results
from tests.privacy.marked import CLASSES, LAYOUTS, MARK, MarkedStudy
from tests.privacy.searching import files_by_side

FEW_METRICS = ["accuracy", "balanced_accuracy", "no_information_rate", "sensitivity", "kappa", "fleiss_kappa"]


def check(seed, tmp_path, **options):
    study, folder = MarkedStudy(seed, tmp_path), tmp_path / "out"
    results, _ = pipeline.run(study.source, study.options | options, folder=folder)
    public, private = files_by_side(folder)
    # The digits of a long estimate, or of a hash, may spell a marked number.
    found = {
        name: text[max(0, mark.start() - 60) : mark.end() + 20]
        for name, text in public.items()
        for mark in MARK.finditer(text)
        if mark[0].isalpha() or text[mark.start() - 1] not in ".0123456789abcdef"
    }
    assert not found, found
    assert MARK.search(private["private/study.toml"]), "the search finds a mark where there is one"
    assert all(name in public["results.csv"] for name in CLASSES if name in results.size.classes)
    published = read_results(folder / "results.csv")
    counted = published[(published["metric"] == "accuracy") & (published["group"] != "")]
    assert not (counted["denominator"] < 5)[counted["view"] == ""].any()
    return public


@pytest.mark.parametrize("seed", range(100, 100 + 5 * len(LAYOUTS)))
def test_no_mark_is_published(seed, tmp_path):
    check(seed, tmp_path, formats=["xlsx", "text"], **({} if seed % 2 else {"metrics": FEW_METRICS}))


@pytest.mark.parametrize(("seed", "more"), [(0, []), (1, []), (6, ["toml"])])
def test_nor_in_any_format(seed, more, tmp_path):
    suffixes = {name.rpartition(".")[2] for name in check(seed, tmp_path)}
    assert suffixes == {"pdf", "docx", "xlsx", "svg", "png", "tiff", "txt", "csv", "json", *more}
