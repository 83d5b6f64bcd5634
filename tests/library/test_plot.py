"""`Result.plot` as a matplotlib user meets it: real axes, their own style, and overlaid curves."""

import io
import os
import pickle
import re
import subprocess
import sys

import matplotlib.style
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.metrics import RocCurveDisplay, confusion_matrix, precision_score, recall_score, roc_auc_score

import clineval
from clineval import InputError
from clineval.report.figures.forest import ForestColumn, ForestRow, lay_out_forest
from clineval.report.figures.layout import Frame, Room
from clineval.report.numbers import NumberStyle
from tests.document.audit import misprints, misprints_in
from tests.printed import drawn

CLASSES = ["a", "b", "c"]
TRUTH = np.repeat(CLASSES, [30, 20, 10])


def probabilities(seed, prefix):
    scores = np.exp(np.random.default_rng(seed).normal(size=(60, 3)) + 1.2 * (TRUTH[:, None] == CLASSES))
    return pd.DataFrame(
        scores / scores.sum(axis=1, keepdims=True), columns=[prefix + name for name in CLASSES]
    )


TABLE = probabilities(0, "p_").assign(truth=TRUTH)
CALLS = np.array(CLASSES)[probabilities(0, "").to_numpy().argmax(axis=1)]
CONFIDENCE = probabilities(0, "").max(axis=1).to_numpy()
PAIR = TABLE.join(probabilities(1, "q_")).assign(site=["north", "south"] * 30)
KINDS = ["confusion", "forest", "roc", "calibration", "decision", "flow", "confidence", "class_cut_offs"]


@pytest.fixture(scope="module")
def result():
    return clineval.evaluate(TABLE, replicates=40)


@pytest.fixture(scope="module")
def pair():
    return clineval.evaluate(PAIR, models={"_p": "p_{}", "$q$": "q_{}"}, cohort="site", replicates=40)


def area(points):
    return np.trapezoid(*points.T[::-1])


class TestAxes:
    def test_one_panel_goes_into_the_users_axes_in_its_own_units(self, result):
        figure = Figure()
        axes, other = figure.subplots(1, 2)
        assert result.plot("roc", classes="b", ax=axes, colours="teal") is figure
        assert area(drawn.curve(axes, "b")) == pytest.approx(roc_auc_score(TRUTH == "b", TABLE["p_b"]))
        assert to_hex(axes.lines[-1].get_color()) == to_hex("teal")
        assert (axes.get_xlabel(), axes.get_ylabel()) == ("1 − specificity", "Sensitivity")
        assert figure.axes == [axes, other] and not other.has_data()
        figure.savefig(io.BytesIO())

    def test_each_panel_takes_one_of_several_axes(self, result):
        grid = Figure().subplots(2, 2)
        figure = result.plot("decision", ax=grid)
        assert [axes.get_title()[:1] for axes in grid.flat] == ["a", "b", "c", ""]
        assert drawn.legend(figure) == ["Model", "Treat all", "Treat none"]

    def test_the_columns_of_a_forest_plot_take_one_axes_each(self, result):
        figure = result.plot("forest", ax=Figure().subplots(1, 2))
        found = [values[0] for _, _, values in drawn.forest(figure, "PPV")]
        assert_allclose(found, precision_score(TRUTH, CALLS, average=None))

    @pytest.mark.parametrize("kind", ["forest", "roc"])
    def test_several_panels_fit_inside_one_axes(self, result, kind):
        figure = Figure((8, 4))
        _, axes = figure.subplots(1, 2)
        result.plot(kind, ax=axes)
        figure.savefig(io.BytesIO())
        box = axes.get_window_extent().padded(3)
        assert len(axes.child_axes) > 1
        for inset in axes.child_axes:
            assert all(box.contains(*corner) for corner in inset.get_tightbbox().corners())

    def test_the_axes_of_a_subfigure_give_the_whole_figure(self, result):
        figure = Figure()
        assert result.plot(ax=figure.subfigures(1, 2)[1].subplots()) is figure
        figure.savefig(io.BytesIO())

    def test_a_title_that_is_set_afterwards_stays_clear_of_the_area(self, result):
        figure = result.plot("roc", classes="a", ax=Figure(layout="constrained").subplots())
        figure.axes[0].set_title("My title")
        assert misprints_in(figure) == []

    def test_the_legend_of_a_forest_plot_covers_no_row(self, pair):
        figure = pair.plot("forest", ax=Figure(layout="constrained").subplots(1, 2))
        assert misprints_in(figure) == []
        assert figure.axes[0].get_legend().get_window_extent().y1 < figure.axes[0].bbox.y0

    def test_ticks_follow_when_the_user_zooms(self, result):
        (axes,) = result.plot("precision_recall", classes="a").axes
        axes.set_ylim(0.9, 0.96)
        assert "0.94" in [label.get_text() for label in axes.get_yticklabels()]


class TestSize:
    @pytest.mark.parametrize("kind", ["confusion", "forest", "calibration", "flow"])
    @pytest.mark.parametrize("size", [(3.5, 3), (9, 4), 3.5])
    def test_a_size_is_kept_exactly_and_nothing_overprints(self, result, kind, size):
        figure = result.plot(kind, size=size)
        assert list(figure.get_size_inches()[: np.size(size)]) == pytest.approx(np.ravel(size))
        assert misprints_in(figure) == []

    def test_a_narrow_plot_is_laid_out_again_and_not_shrunk(self, result):
        assert min(text.get_fontsize() for text in drawn.shown_texts(result.plot("roc", size=3.5))) >= 6

    @pytest.mark.parametrize("kind", KINDS)
    @pytest.mark.parametrize("font_size", [10, 16])
    def test_nothing_overprints_at_the_users_font_size(self, pair, kind, font_size):
        with matplotlib.rc_context({"font.size": font_size}):
            assert misprints_in(pair.plot(kind)) == []

    @pytest.mark.parametrize("width", [1.0, 1.2, 1.5])
    @pytest.mark.parametrize("span", [(0.66, 0.765), (0.9871, 0.9923), (-0.041, 0.012)])
    def test_the_ticks_of_a_narrow_forest_plot_stay_apart(self, result, width, span):
        rows = [ForestRow("", [[result._results.estimates.get("accuracy", "model")]])]
        frame = Frame(NumberStyle(format=1), room=Room(width + 0.4))
        (chart,) = lay_out_forest(frame, rows, [ForestColumn("", span=span)])
        assert misprints(chart) == []


class TestStyle:
    def test_a_plot_follows_the_rcparams(self, result):
        theirs = {"font.size": 13, "lines.linewidth": 3, "figure.figsize": (8, 6), "font.family": "serif"}
        with matplotlib.style.context(["ggplot", theirs]):
            figure = result.plot("roc", classes="a")
        (axes,) = figure.axes
        assert (to_hex(axes.lines[-1].get_color()), axes.lines[-1].get_linewidth()) == ("#e24a33", 3)
        assert to_hex(axes.get_facecolor()) == "#e5e5e5"
        assert (axes.xaxis.label.get_fontsize(), axes.title.get_fontfamily()[0]) == (13 * 1.2, "serif")
        assert figure.get_size_inches().tolist() == [8, 6]

    def test_on_a_dark_background_small_shares_are_dark_and_margins_light(self, result):
        with matplotlib.style.context("dark_background"):
            (axes,) = result.plot("confusion").axes
        low, high = axes.collections[0].to_rgba(np.array([0.02, 1]))[:, :3].mean(axis=1)
        assert low < 0.25 < 0.6 < high
        assert min(to_rgb(next(text for text in axes.texts if text.get_text() == "PPV").get_color())) > 0.6

    @pytest.mark.parametrize("kind", ["roc", "confusion", "top_k"])
    def test_a_label_stays_text_in_the_users_own_axes(self, kind):
        table = TABLE.replace("a", "$a_b_c$").rename(columns={"p_a": "p_$a_b_c$"})
        result = clineval.evaluate(table, models={"$x_y_z$": "p_{}"}, replicates=20)
        figure = result.plot(kind, "$x_y_z$", classes="$a_b_c$", ax=Figure().subplots())
        file = io.StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            figure.savefig(file, format="svg")
        assert "$x_y_z$" in file.getvalue()

    def test_reference_lines_show_on_a_dark_background(self, result):
        with matplotlib.style.context("dark_background"):
            (axes,) = result.plot("decision", classes="a").axes
        assert {line.get_label(): to_hex(line.get_color()) for line in axes.lines}["Treat none"] == "#ffffff"

    @pytest.mark.parametrize("kind", KINDS)
    def test_a_plot_changes_no_global_state_and_can_be_pickled(self, result, kind):
        before = dict(matplotlib.rcParams.copy()), list(fontManager.ttflist)
        figure = result.plot(kind, size=(3, 3), colours="red")
        assert (dict(matplotlib.rcParams.copy()), fontManager.ttflist) == before
        assert figure.canvas.manager is None
        assert len(pickle.loads(pickle.dumps(figure)).axes) == len(figure.axes) > 0

    @pytest.mark.parametrize("kind", ["confusion", "forest", "roc"])
    def test_a_label_is_never_read_as_mathematics(self, kind):
        names = {"a": "$5_a$", "b": r"$\oops{$", "c": "_c"}
        table = TABLE.replace(names).rename(columns={f"p_{old}": f"p_{new}" for old, new in names.items()})
        figure = clineval.evaluate(table, replicates=20).plot(kind)
        file = io.StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            figure.savefig(file, format="svg")
        assert all(f">{name}" in file.getvalue() for name in names.values())


class TestMatrix:
    COUNTS = confusion_matrix(TRUTH, CALLS)

    def test_the_margins_give_totals_sensitivity_and_ppv(self, result):
        grid = drawn.HeatMap(result.plot("confusion"))
        assert grid.rows == grid.columns == CLASSES
        assert [int(text) for text, _ in grid.cells.values()] == self.COUNTS[self.COUNTS > 0].tolist()
        for margin, score in (
            (grid.row_margin("Sensitivity"), recall_score),
            (grid.column_margin("PPV"), precision_score),
        ):
            assert_allclose(
                [float(text) for text in margin.values()], score(TRUTH, CALLS, average=None), atol=0.0051
            )

    @pytest.mark.parametrize("normalize", ["true", "pred", "all"])
    def test_normalize_is_scikit_learns(self, result, normalize):
        expected = confusion_matrix(TRUTH, CALLS, normalize=normalize)
        grid = drawn.HeatMap(result.plot("confusion", normalize=normalize))
        assert_allclose(grid.mesh.get_array().filled(0), expected)
        assert_allclose([float(text) for text, _ in grid.cells.values()], expected[expected > 0], atol=0.0051)

    @pytest.mark.parametrize(("n_classes", "size"), [(12, (4.3, 4)), (33, None)])
    def test_shares_are_printed_in_a_small_subplot_and_in_a_large_matrix(self, n_classes, size):
        truth = [f"Tumour {number}" for number in range(n_classes)] * 5
        result = clineval.evaluate(truth=truth, predicted=sorted(truth), replicates=20)
        axes = size and Figure(size, layout="constrained").subplots()
        figure = result.plot("confusion", normalize="true", ax=axes)
        assert sum(text.get_text() == "0.20" for text in figure.axes[0].texts) >= 4 * n_classes
        assert misprints_in(figure) == []

    def test_a_small_share_is_not_printed_as_zero(self):
        result = clineval.evaluate(
            truth=["a"] * 999 + ["b"], predicted=["b"] + ["a"] * 998 + ["b"], replicates=20
        )
        assert drawn.HeatMap(result.plot(normalize="true")).cells["", "a", "b"][0] == "0.001"

    def test_some_classes_keep_their_shares_of_the_whole_and_have_no_ppv(self, result):
        grid = drawn.HeatMap(result.plot("confusion", classes=["b", "c"], normalize="pred"))
        assert grid.cells["", "b", "b"][1] == pytest.approx(self.COUNTS[1, 1] / self.COUNTS[:, 1].sum())
        assert grid.column_margin("PPV") is None

    def test_cmap_comes_before_colours_and_those_before_the_rcparams(self, result):
        def shade(**arguments):
            return drawn.HeatMap(result.plot("confusion", **arguments)).mesh.get_cmap()

        with matplotlib.rc_context({"image.cmap": "Greens"}):
            assert (shade(cmap="magma", colours="gold").name, shade().name) == ("magma", "Greens")
            red, _, blue, _ = shade(colours="gold")(1.0)
        assert red > blue + 0.3

    @pytest.mark.parametrize(("cmap", "ink"), [("Greys", "#ffffff"), ("Greys_r", "#1a1a1a")])
    def test_counts_stay_legible_on_any_colour_map(self, result, cmap, ink):
        (axes,) = result.plot(cmap=cmap).axes
        (first,) = (
            text
            for text in axes.texts
            if text.get_position() == (0, 0) and text.get_transform() is axes.transData
        )
        assert to_hex(first.get_color()) == ink

    def test_the_members_of_a_family_stand_together_beside_its_name(self):
        truth = list("aaaabbbccd")
        families = {"Odd": ["a", "c"], "Even": ["b", "d"]}
        result = clineval.evaluate(
            truth=truth, predicted=truth, classes=list("abcd"), families=families, replicates=20
        )
        figure = result.plot("confusion")
        assert drawn.HeatMap(figure).rows == drawn.HeatMap(figure).columns == list("acbd")
        middles = {text.get_text(): text.get_position()[1] for text in figure.axes[0].texts}
        assert (middles["Odd"], middles["Even"]) == (0.5, 2.5)

    def test_a_large_matrix_names_each_family_that_has_room_for_its_name(self):
        classes = [f"c{number}" for number in range(30)]
        families = {"Carcinomas": classes[:18], "Soft tissue": classes[18:28], "Neuroendocrine": classes[28:]}
        result = clineval.evaluate(
            truth=classes * 2, predicted=classes * 2, classes=classes, families=families, replicates=20
        )
        texts = {text.get_text(): text for text in result.plot("confusion").axes[0].texts}
        assert [texts[name].get_position()[1] for name in ("Carcinomas", "Soft tissue")] == [8.5, 22.5]
        assert texts["Carcinomas"].get_rotation() == 90
        assert not any(text.startswith("Neu") for text in texts)

    def test_grades_keep_their_order_whatever_their_families(self):
        truth = list("aaaabbbccd")
        options = {
            "classes": list("abcd"),
            "ordered": True,
            "families": {"Odd": ["a", "c"], "Even": ["b", "d"]},
        }
        result = clineval.evaluate(truth=truth, predicted=truth, replicates=20, **options)
        assert drawn.HeatMap(result.plot("confusion")).rows == list("abcd")


class TestConfidence:
    def test_histograms_of_right_and_wrong_predictions(self, result):
        (axes,) = result.plot("confidence").axes
        for name, chosen in (("Correct", CALLS == TRUTH), ("Incorrect", CALLS != TRUTH)):
            counts, edges = np.histogram(CONFIDENCE[chosen], 10, (0, 1))
            x, y = drawn.curve(axes, name)[1:-1:2].T
            assert_allclose(x, edges[:-1])
            assert_allclose(y, counts / chosen.sum())
            assert f"{name}: {chosen.sum()}" in drawn.above(axes)

    @pytest.mark.parametrize("cut_off", [0, 0.5, 0.7, 0.9])
    def test_accuracy_by_class_at_a_cut_off(self, result, cut_off):
        title = f"Accuracy at confidence ≥ {cut_off}" if cut_off else "Accuracy at any confidence"
        marks = {
            name: (text, values) for name, text, values in drawn.forest(result.plot("class_cut_offs"), title)
        }
        confident = {name: (name == TRUTH) & (cut_off <= CONFIDENCE) for name in CLASSES}
        assert list(marks) == [name for name in CLASSES if confident[name].any()]
        for name, (text, values) in marks.items():
            right, total = int((CALLS[confident[name]] == name).sum()), int(confident[name].sum())
            exact = binomtest(right, total).proportion_ci()
            assert text == f"{right}/{total}"
            assert values == pytest.approx([right / total, exact.low, exact.high])


class TestOverlay:
    def expected(self, prefix, site):
        rows = PAIR[PAIR["site"] == site]
        return pytest.approx(roc_auc_score(rows["truth"] == "b", rows[prefix + "b"]))

    def test_a_list_of_models_shares_each_panel(self, pair):
        figure = pair.plot("roc", rater=["_p", "$q$"], cohort="north", colours=["red", "blue"])
        axes = drawn.panel(figure, "b")
        assert drawn.legend(figure) == ["_p, north", "$q$, north"] and len(figure.axes) == 3
        assert area(drawn.curve(axes, "_p, north")) == self.expected("p_", "north")
        assert area(drawn.curve(axes, r"\$q\$, north")) == self.expected("q_", "north")
        assert [to_hex(text.get_color()) for text in axes.texts] == ["#ff0000", "#0000ff"]
        assert drawn.title(axes) == "b (n = 10, 10)"
        assert misprints_in(figure) == []

    @pytest.mark.parametrize(
        "kind", ["precision_recall", "calibration", "decision", "abstention", "top_call"]
    )
    def test_a_list_of_cohorts_gets_a_colour_and_a_name_each(self, pair, kind):
        figure = pair.plot(kind, cohort=["north", "south"], classes="a")
        (axes,) = figure.axes
        colours = [
            {to_hex(line.get_color()) for line in axes.lines if site in line.get_label()}
            for site in ("north", "south")
        ]
        assert colours == [{"#1f77b4"}, {"#ff7f0e"}]
        assert misprints_in(figure) == []

    def test_two_results_go_into_one_axes_beside_the_users_own_line(self):
        axes = Figure().subplots()
        axes.plot([0, 1], [0, 1], label="Mine")
        for name, prefix in (("First", "p_"), ("Second", "q_")):
            result = clineval.evaluate(
                PAIR[PAIR["site"] == "south"], probabilities=prefix + "{}", replicates=20
            )
            result.plot("roc", classes="b", ax=axes, name=name)
            assert area(drawn.curve(axes, name)) == self.expected(prefix, "south")
        assert drawn.legend(axes.figure) == ["Mine", "First", "Second"]
        assert len({to_hex(line.get_color()) for line in axes.get_legend().legend_handles}) == 3

    @pytest.mark.parametrize("kind", ["calibration", "decision", "abstention"])
    def test_bands_and_bars_keep_their_colours_when_the_figure_is_saved(self, pair, kind):
        figure = pair.plot(kind, cohort=["north", "south"], classes="a", colours=["red", "teal"])
        figure.savefig(io.BytesIO())
        shown = [
            to_hex(colour)
            for collection in figure.axes[0].collections
            for colour in (*collection.get_facecolor(), *collection.get_edgecolor())
        ]
        assert list(dict.fromkeys(shown)) == ["#ff0000", "#008080"]

    def test_classes_that_share_axes_are_named_in_the_legend(self, pair):
        axes = Figure().subplots()
        for name in "ab":
            pair.plot("roc", "_p", "north", name, ax=axes)
        assert drawn.legend(axes.figure) == ["_p, north, a", "_p, north, b"]
        assert area(drawn.curve(axes, "_p, north, b")) == self.expected("p_", "north")

    def test_readers_stand_beside_any_one_model_and_say_whose_they_are_in_an_overlay(self):
        table = PAIR.assign(doctor=np.roll(TRUTH, 5))
        models = {"One": "p_{}", "Two": "q_{}"}
        result = clineval.evaluate(table, models=models, cohort="site", readers="doctor", replicates=20)
        assert "Each reader" in drawn.legend(result.plot("roc", "Two", "south", "a"))
        overlay = result.plot("roc", "One", ["north", "south"], "a")
        assert {"One, north: Each reader", "One, south: Each reader"} < set(drawn.legend(overlay))

    @pytest.mark.parametrize("kind", ["roc", "decision"])
    def test_what_belongs_to_the_cohort_is_drawn_once_and_shows_in_any_style(self, kind):
        table = PAIR.drop(columns="site").assign(doctor=np.roll(TRUTH, 4))
        result = clineval.evaluate(table, models={"A": "p_{}", "B": "q_{}"}, readers="doctor", replicates=20)
        with matplotlib.style.context("seaborn-v0_8-paper"):
            (axes,) = result.plot(kind, ["A", "B"], classes="a").axes
        (reader,) = (line for line in axes.lines if "reader" in line.get_label())
        assert kind == "decision" or reader.get_markeredgewidth() > 0
        assert sum("Treat all" in line.get_label() for line in axes.lines) == (kind == "decision")

    def test_a_cohort_that_was_not_asked_for_is_still_named(self, pair):
        figure = pair.plot("calibration", "_p", classes="a", ax=Figure().subplots())
        assert "_p, north, a: Smooth curve" in drawn.legend(figure)

    def test_each_models_colour_is_its_own(self, pair):
        figure = pair.plot("confidence", ["_p", "$q$"], "north", colours=["red", "teal"])
        assert len({to_hex(line.get_color()) for line in figure.axes[0].lines}) == 4

    @pytest.fixture
    def good(self):
        truth = np.repeat([0, 1], 100)
        score = expit(np.random.default_rng(0).normal(4 * truth - 2))
        return truth, score, clineval.evaluate(truth, np.c_[1 - score, score], replicates=20)

    def test_scikit_learns_display_joins_on_an_even_axis_in_another_colour(self, good):
        (truth, score, result), axes = good, Figure().subplots()
        result.plot("roc", classes="1", ax=axes, name="$a_b_c$")
        ours = axes.lines[-1]
        theirs = RocCurveDisplay.from_predictions(truth, score, ax=axes, plot_chance_level=True).line_
        file = io.StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            axes.figure.savefig(file, format="svg")
        assert axes.get_xscale() == "linear" and ">$a_b_c$<" in file.getvalue()
        assert to_hex(theirs.get_color()) != to_hex(ours.get_color())

    def test_an_opened_axis_says_so_until_it_is_made_even(self, good):
        (axes,) = good[2].plot("roc", classes="1").axes
        axes.set_aspect("equal")
        axes.figure.savefig(io.BytesIO())
        assert axes.xaxis.get_offset_text().get_text() == "log scale"
        assert axes.bbox.width == pytest.approx(axes.bbox.height)
        axes.set_xscale("linear")
        axes.figure.savefig(io.BytesIO())
        assert axes.xaxis.get_offset_text().get_text() == "" and axes.get_xlim() == (-0.03, 1.03)

    @pytest.mark.parametrize("is_own", [True, False])
    def test_later_ticks_and_titles_may_be_mathematics(self, result, is_own):
        figure = result.plot("precision_recall", classes="a", ax=Figure().subplots() if is_own else None)
        figure.axes[0].set(xlim=(0.01, 1), xscale="log", title=r"$\alpha$", ylabel=r"$\beta$")
        file = io.StringIO()
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            figure.savefig(file, format="svg")
        assert not re.search(r">[^<]*\$[^<]*</text>", file.getvalue())

    def test_the_users_other_axes_are_left_alone(self, result):
        ours, theirs = Figure((4, 2)).subplots(1, 2)
        theirs.loglog([1, 1000])
        result.plot("confusion", ax=ours)
        assert {(text.get_parse_math(), text.get_fontsize()) for text in theirs.get_yticklabels()} == {
            (True, 10)
        }

    def test_a_legend_of_the_users_lists_each_label_once(self, pair):
        (axes,) = pair.plot("decision", "_p", ["north", "south"], "a").axes
        assert axes.get_legend_handles_labels()[1].count("Treat none") == 1

    def test_the_users_own_label_stays_mathematics(self, result):
        axes = Figure().subplots()
        axes.plot([0, 1], [0, 1], label=r"$\alpha$")
        result.plot("roc", classes="a", ax=axes)
        first = axes.get_legend().get_texts()[0]
        assert first.get_text() == r"$\alpha$" and first.get_parse_math()

    @pytest.mark.parametrize("kind", ["confusion", "top_k", "forest"])
    def test_a_matrix_or_forest_plot_is_not_drawn_over_another(self, pair, kind):
        axes = Figure().subplots()
        pair.plot(kind, "_p", ax=axes)
        with pytest.raises(InputError, match="only curves can be overlaid"):
            pair.plot(kind, "$q$", ax=axes)
        with pytest.raises(InputError, match="only curves can be overlaid"):
            pair.plot("roc", classes="a", ax=(axes.child_axes if kind == "forest" else [axes])[0])

    def test_the_axes_grow_to_hold_both_curves(self, pair):
        axes = Figure().subplots()
        for name in ("a", "c"):
            pair.plot("decision", "_p", "north", name, ax=axes)
        assert axes.get_ylim()[1] > 0.5  # the prevalence of a


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"classes": []}, "classes is empty"),
        ({"rater": []}, "rater is empty"),
        ({"colours": "blu"}, "colours must be"),
        ({"size": (800, 600)}, "in inches up to 40"),
        ({"size": "large"}, "in inches up to 40"),
        ({"ax": Figure()}, "ax must be matplotlib axes"),
        ({"ax": Figure().subplots(), "size": 3}, "not both"),
        ({"ax": Figure().subplots(2)}, "needs one, or one for each of its 3 panels"),
        ({"ax": Figure().subplots(), "cohort": ["north", "south"]}, "needs one for each of its 3 panels"),
        ({"kind": "confusion", "ax": Figure().subplots(2)}, "given 2 axes, and needs one"),
        ({"kind": "confusion", "cmap": "blues"}, 'Did you mean "Blues"'),
        ({"kind": "confusion", "normalize": True}, "normalize must be"),
        ({"kind": "confusion", "cohort": ["north", "south"]}, "no curves to overlay"),
        ({"cohort": ["north", "south"], "name": "Both"}, "name labels one rater"),
        ({"normalize": "true"}, "normalize is for the confusion plot"),
        ({"cmap": "Blues"}, "cmap shades a matrix"),
    ],
)
def test_a_wrong_argument_is_named(pair, arguments, message):
    with pytest.raises(InputError, match=message):
        pair.plot(**{"kind": "roc"} | arguments)


NOTEBOOK = """
from IPython.core.interactiveshell import InteractiveShell

shell, shown = InteractiveShell.instance(), []
shell.enable_gui = lambda gui=None: None
shell.display_formatter.active_types = ["text/plain", "image/png"]
shell.display_pub.publish = lambda data, *_, **__: shown.append("image/png" in data)
shell.displayhook.write_format_data = lambda data, *_: shown.append("image/png" in data)
shell.run_cell("import clineval; result = clineval.evaluate(truth=list('aabb'), predicted=list('abbb'))")
for cell in (
    "result.plot()",
    "%matplotlib inline\\nimport matplotlib.pyplot as plt\\nresult.plot()",
    "result.plot(ax=plt.subplots()[1])",
    "figure = result.plot(ax=plt.subplots()[1])",
    "figure",
):
    shown.clear()
    shell.run_cell(cell).raise_error()
    print("images:", sum(shown))
"""


def test_a_notebook_shows_a_plot_once(tmp_path):
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-c", NOTEBOOK], capture_output=True, text=True, check=True, env=environment
    )
    assert re.findall(r"images: (\d)", done.stdout) == ["1"] * 5
