"""A copy of a project reads its own files, and not the original's."""

import shutil

import clineval


def test_the_private_study_file_goes_with_a_copy_of_the_project(tmp_path):
    project, copy = tmp_path / "project", tmp_path / "copy"
    project.mkdir()
    (project / "cases.csv").write_text("truth,predicted\n" + "a,a\nb,b\nb,a\n" * 10)
    clineval.evaluate(project / "cases.csv", replicates=20).report(project / "appendix", formats=[])
    shutil.copytree(project, copy)
    (copy / "cases.csv").write_text("truth,predicted\n" + "a,a\nb,b\n" * 25)
    assert clineval.evaluate(copy / "appendix/private/study.toml").confusion().to_numpy().sum() == 50
