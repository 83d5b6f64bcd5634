"""What the ROC, precision-recall, decision and abstention figures draw, against the raw table."""

from itertools import product

import numpy as np
from numpy.testing import assert_allclose
from sklearn.metrics import precision_recall_curve, roc_curve

from tests.printed import drawn
from tests.printed.oracle import Key
from tests.printed.reading import assert_says
from tests.printed.study import CLASSES, COHORTS, MODELS, READERS
from tests.printed.textbook import net_benefit


def corners(line):
    """The points at which a line starts, turns and ends."""
    line = np.round(line, 12)
    line = line[np.r_[True, np.diff(line, axis=0).any(axis=1)]]
    dx, dy = np.diff(line, axis=0).T
    return line[
        np.r_[
            True,
            np.abs(dx[:-1] * dy[1:] - dy[:-1] * dx[1:]) > 1e-6 * np.hypot(dx, dy)[1:] * np.hypot(dx, dy)[:-1],
            True,
        ]
    ]


def each_class(run, kind):
    """For each cohort and class: the key, the panel, who has the class, and its probabilities."""
    figure = run.result.plot(kind)
    for cohort, label in product(run.cohorts, CLASSES):
        key = Key("", run.lead, cohort, label)
        cases = run.oracle.cases(key)
        yield key, drawn.panel(figure, label), cases.truth == label, cases.probabilities[label]


def points_of(run, kind, key):
    return run.result.curve(kind, cohort=key.cohort or None).set_index("label").loc[key.label].to_numpy()


def test_roc_curves(run):
    for key, axes, own, probability in each_class(run, "roc"):
        expected = corners(np.column_stack(roc_curve(own, probability)[:2]))
        assert_allclose(corners(drawn.curves(axes, key.cohort)[-1]), expected)
        assert_allclose(corners(points_of(run, "roc", key)), expected)
        assert [[0, 0], [1, 1]] in [corners(line).tolist() for line in drawn.curves(axes)]
        assert_says(drawn.above(axes), "{ci}", run.interval(key.but(metric="auroc")))


def test_readers_are_points_beside_the_roc_curves(full):
    for key, axes, _, _ in each_class(full, "roc"):
        expected = [
            [
                1 - full.value(key.but(metric="specificity", rater=reader)),
                full.value(key.but(metric="sensitivity", rater=reader)),
            ]
            for reader in READERS
        ]
        assert_allclose(drawn.points(axes, key.cohort), expected, atol=1e-12)


def test_precision_recall_curves_and_prevalence(run):
    for key, axes, own, probability in each_class(run, "precision_recall"):
        ppv, sensitivity, _ = (each[::-1] for each in precision_recall_curve(own, probability))
        rises = np.flatnonzero(np.diff(sensitivity))
        steps = corners([(sensitivity[at + side], ppv[at + 1]) for at in rises for side in (0, 1)])
        prevalence, line = sorted(drawn.curves(axes, key.cohort), key=len)
        assert_allclose(corners(line), steps)
        assert_allclose(corners(points_of(run, "precision_recall", key)), steps)
        assert_allclose(prevalence, [[0, own.mean()], [1, own.mean()]])
        assert_says(drawn.above(axes), "{ci}", run.interval(key.but(metric="average_precision")))


def test_titles_of_the_roc_panels_and_axes(full):
    figure = full.result.plot("roc")
    for label in CLASSES:
        sizes = [(full.oracle.rows(cohort)["truth"] == label).sum() for cohort in COHORTS]
        assert_says(drawn.title(drawn.panel(figure, label)), "(n = {}, {})", sizes)
    assert {axes.get_xlabel() for axes in figure.axes} - {""} == {"1 − specificity"}
    assert figure.axes[0].get_ylabel() == "Sensitivity"


def decision_panels(run):
    for cohort in run.cohorts:
        figure = run.result.plot("decision", cohort=cohort or None)
        for label in CLASSES:
            yield Key("net_benefit", run.lead, cohort, label), drawn.panel(figure, label)


def test_treating_all_and_none(run):
    for key, axes in decision_panels(run):
        prevalence = (run.oracle.rows(key.cohort)["truth"] == key.label).mean()
        threshold, height = drawn.curve(axes, "Treat all").T
        assert threshold.min() == 0 < prevalence < threshold.max()
        assert_allclose(height, prevalence - (1 - prevalence) * threshold / (1 - threshold), atol=1e-12)
        assert drawn.curve(axes, "Treat none").tolist() == [[0, 0], [1, 0]]


def test_decision_curves_of_models(run):
    names = {"Model": "model"} if run.lead == "model" else {name: name for name in MODELS}
    for (key, axes), (name, model) in product(decision_panels(run), names.items()):
        cases = run.oracle.cases(key.but(rater=model))
        own, probability = (cases.truth == key.label).to_numpy(), cases.probabilities[key.label].to_numpy()
        thresholds, height = drawn.curve(axes, name).T
        assert set(np.arange(1, 100) / 100) <= set(thresholds)
        assert_allclose(height, [net_benefit(probability >= at, own, at) for at in thresholds], atol=1e-9)


def test_the_band_is_the_leading_models_interval(run):
    for key, axes in decision_panels(run):
        thresholds, *edges = drawn.band(axes)
        rows = [run.row(key.but(threshold=at)) for at in thresholds]
        limits = [(row.conf_low, row.conf_high) for row in rows]
        assert len(rows) >= 99
        assert_allclose(np.transpose(edges), limits)


def test_decision_curves_of_readers(full):
    for key, axes in decision_panels(full):
        for reader, line in zip(READERS, drawn.curves(axes, "Each reader"), strict=True):
            cases = full.oracle.cases(key.but(rater=reader))
            called, own = (cases.call == key.label).to_numpy(), (cases.truth == key.label).to_numpy()
            assert_allclose(line[:, 1], net_benefit(called, own, line[:, 0]), atol=1e-12)


def test_accuracy_against_the_share_answered(full):
    figure = full.result.plot("abstention")
    for cohort, model in product(COHORTS, MODELS):
        key, axes = Key("confident_accuracy", model, cohort), drawn.panel(figure, f"{model}, {cohort}")
        cases = full.oracle.cases(key)
        confidence, right = cases.confidence.to_numpy(), cases.top_right.to_numpy()
        cut_offs = [
            at for at in [*np.arange(50) / 50, 0.99, 0.995, 0.999, 0.9999] if (confidence >= at).any()
        ]
        expected = [((confidence >= at).mean(), right[confidence >= at].mean()) for at in cut_offs]
        assert_allclose(drawn.curve(axes, "At each cut-off of confidence"), expected)

        rows = [full.row(key.but(threshold=at)) for at in cut_offs]
        limits = [(row.conf_low, row.conf_high) for row in rows]
        assert_allclose(np.transpose(drawn.band(axes)[1:]), limits)

        as_run = key.but(metric="answer_rate"), key.but(metric="accuracy", view="answered")
        assert_allclose(drawn.points(axes, "As run in this study"), [[full.value(each) for each in as_run]])
