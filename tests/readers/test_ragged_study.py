"""A reader study in which no two raters, cohorts or arms have the same cases, against pandas.

The leading model, new, is not the first, nor the one that aided the readers.
Patients have one slide or two.
"""

import re
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import gmean
from sklearn.metrics import cohen_kappa_score, recall_score

from clineval.report.blocks import Subhead
from tests.document.one_topic import analysed, exhibits, finding, labels
from tests.helpers import row, value
from tests.printed import drawn

READERS = ["lee", "kim", "ito", "roy"]
GROUPS = {"junior": ["lee", "kim"], "senior": ["ito", "roy"]}
SITES = ["East", "West"]
METRICS = (  # noqa: SIM905
    "accuracy balanced_accuracy wrong_to_right right_to_wrong only_rater_right only_versus_right "
    "follows_wrong_model ignores_right_model confidence_when_right confidence_when_wrong level_accuracy "
    "sure_share sure_accuracy mean_reading_time typical_reading_time reading_time_ratio triage_accuracy "
    "handover_rate handover_accuracy review_rate errors_flagged review_ceiling review_accuracy "
    "reference_in_doubt own_errors pairwise_kappa fleiss_kappa percent_agreement"
).split()


def simulate(size=110):
    rng = np.random.default_rng(4)
    truth = rng.choice(list("abc"), size, p=[0.5, 0.3, 0.2])
    patient = np.arange(size) * 2 // 3
    table = pd.DataFrame({"truth": truth, "patient": patient, "site": np.where(patient < 42, *SITES)})

    def diagnose(accuracy, given, abstains=0.07):
        calls = table["truth"].where(rng.random(size) < accuracy, rng.choice(list("abc"), size))
        return calls.mask(rng.random(size) < abstains, "unsure").where(rng.random(size) < given)

    table["new"], table["old"] = diagnose(0.7, 0.92), diagnose(0.4, 0.95, 0.15)
    table["new_top"] = rng.uniform(0.4, 1, size)
    is_read = rng.random(size) < 0.88
    for name, accuracy, given in zip(READERS, (0.3, 0.4, 0.8, 0.7), (0.9, 0.6, 0.8, 0.5), strict=True):
        table[name] = diagnose(accuracy, given).where(is_read)
        advised = table["old"].where(rng.random(size) < 0.4, diagnose(0.8, 1))
        table[f"{name}_ai"] = advised.where(is_read & (rng.random(size) < 0.8))
        for arm in (name, f"{name}_ai"):
            for extra, values in (("sure", rng.integers(1, 4, size)), ("time", rng.integers(5, 90, size))):
                is_recorded = table[arm].notna() & (rng.random(size) < 0.85)
                table[f"{arm}_{extra}"] = pd.Series(values).where(is_recorded)
    return table


TABLE = simulate()
ARMS = [*READERS, *(f"{name}_ai" for name in READERS)]


@pytest.fixture(scope="module")
def results():
    parts = [
        TABLE[["truth", "patient", "site"]].assign(
            case=TABLE.index,
            rater=name,
            call=TABLE[name],
            top=TABLE.get(f"{name}_top"),
            sure=TABLE.get(f"{name}_sure"),
            seconds=TABLE.get(f"{name}_time"),
        )
        for name in ["old", "new", *ARMS]
    ]
    return analysed(
        pd.concat([part.dropna(subset="call").dropna(axis=1, how="all") for part in parts]),
        case="case",
        rater="rater",
        truth="truth",
        patient="patient",
        cohort="site",
        predicted="call",
        confidence="top",
        readers=READERS,
        aided={name: f"{name}_ai" for name in READERS},
        lead="new",
        aided_by="old",
        abstain=["unsure"],
        reader_groups=GROUPS,
        reader_confidence="sure",
        reading_time="seconds",
        margin=0.08,
        metrics=METRICS,
    )


@pytest.fixture(scope="module")
def frame(results):
    return results.estimates.to_frame()


@pytest.fixture(scope="module")
def shown(results):
    sections = ("readers", "agreement", "participants", "cohorts", "models")
    return {anchor: block for section in sections for anchor, block in exhibits(results, section).items()}


@pytest.fixture(params=SITES)
def site(request):
    return request.param


@pytest.fixture
def cases(site):
    return TABLE[TABLE["site"] == site]


def under(table, subhead):
    """The numbers in each cell of the rows under a subhead, by row and heading."""
    headings = [f"{column.spanner} {column.title}".strip() for column in table.columns]
    found, current = {}, None
    for cells in table.rows:
        if isinstance(cells, Subhead):
            current = cells.text
        elif current == subhead:
            numbers = (getattr(cell, "values", (cell,)) for cell in cells)
            found[cells[0]] = dict(zip(headings, numbers, strict=True))
    return found


def evidence(text, site):
    """What stands in the first parentheses after a cohort's name."""
    return re.search(rf"cohort {site} \(([^)]*)\)", text)[1]


def had(cases, *columns):
    return cases.dropna(subset=list(columns))


def right(cases, rater):
    return cases[rater] == cases["truth"]


def accuracy(cases, rater):
    return right(had(cases, rater), rater).mean()


def gap(cases, first, second):
    both = had(cases, first, second)
    return accuracy(both, first) - accuracy(both, second)


def only_right(cases, first, second):
    both = had(cases, first, second)
    return (right(both, first) & ~right(both, second)).sum(), len(both)


def read(cases):
    return cases.dropna(subset=READERS, how="all")


def reads(cases):
    """A row for each unaided read, with the same reader's aided one beside it."""
    parts = [
        had(cases, name).assign(reader=name, call=cases[name], aided=cases[f"{name}_ai"], sure=sure)
        for name in READERS
        for sure in [cases[f"{name}_sure"]]
    ]
    return pd.concat(parts).rename_axis("case").reset_index()


def test_each_rater_is_scored_on_their_own_cases_and_each_model_also_on_those_read(shown, site, cases):
    rows = under(shown["readers"], f"Cohort {site}")
    expected = {model: (cases, model) for model in ("new", "old")}
    expected |= {f"{model}, on the cases read": (read(cases), model) for model in ("new", "old")}
    expected |= {f"Reader {number}": (cases, name) for number, name in enumerate(READERS, 1)}
    for title, (among, rater) in expected.items():
        assert rows[title]["Accuracy n/N"] == (right(among, rater).sum(), among[rater].count()), title
    for title, suffix in (("Average reader", ""), ("Average aided reader", "_ai")):
        mean = np.mean([accuracy(cases, name + suffix) for name in READERS])
        assert rows[title]["Accuracy Estimate"][0] == approx(mean)


def test_each_model_meets_each_reader_on_the_cases_that_both_had(shown, frame, site, cases):
    rows = under(shown["model-each-reader"], f"Cohort {site}")
    assert list(rows) == ["Reader 1", "Reader 2", "Reader 3", "Reader 4", "Majority vote"]
    for cells, name in zip(rows.values(), READERS, strict=False):
        assert cells["Only model correct"] == only_right(cases, "new", name)
        assert cells["Only reader correct"] == only_right(cases, name, "new")
        assert cells["Accuracy Difference"][0] == approx(gap(cases, "new", name))
    for model in ("new", "old"):
        mean = np.mean([gap(cases, model, name) for name in READERS])
        assert under(shown["model-readers"], None)["Accuracy"][f"{model}, {site} Difference"][0] == approx(
            mean
        )


def test_the_margin_is_judged_for_every_model_in_every_cohort(shown, site):
    cells = under(shown["model-readers"], None)
    for model in ("new", "old"):
        _, low, _ = cells["Balanced accuracy"][f"{model}, {site} Difference"]
        verdicts = [str(cells[name][f"{model}, {site} Non-inferior"][0]) for name in list(cells)[1:]]
        assert verdicts == ["", "Yes" if low > -0.08 else "Not shown"]


def test_the_finding_counts_the_leading_model_on_the_cases_that_it_shares_with_readers(results, site, cases):
    both = had(read(cases), "new")
    balanced = recall_score(both["truth"], both["new"], labels=list("abc"), average="macro")
    assert re.search(
        rf"On the {len(both)} cases that the readers read, the balanced accuracy of new was {balanced:.3f} "
        rf"\([^)]*\) in cohort {site}\.",
        finding(results, "Comparison with readers"),
    )


def test_the_models_meet_each_other_on_the_cases_that_both_had(results, shown, site, cases):
    cells = under(shown["model-discordance"], f"Cohort {site}")["new minus old"]
    assert cells["Only the first right n/N"] == only_right(cases, "new", "old")
    assert cells["Only the second right n/N"] == only_right(cases, "old", "new")
    assert cells["Accuracy Difference"][0] == approx(gap(cases, "new", "old"))
    shared = len(had(cases, "new", "old"))
    assert evidence(finding(results, "Comparison of models"), site).endswith(f"; {shared} shared cases")


def test_the_cohorts_have_each_model_and_the_average_reader(shown):
    east, west = (TABLE[TABLE["site"] == site] for site in SITES)
    for model in ("new", "old"):
        cells = under(shown["cohort-differences"], model)["East minus West"]
        assert cells["Accuracy Difference"][0] == approx(accuracy(east, model) - accuracy(west, model))
        assert cells["Cases"] == (TABLE[model].count(),)
        assert under(shown["cohorts"], model)["West"]["Accuracy n/N"] == (
            right(west, model).sum(),
            west[model].count(),
        )
    mean = np.mean([accuracy(west, name) for name in READERS])
    assert under(shown["cohorts"], "Average reader")["West"]["Accuracy Estimate"][0] == approx(mean)


def test_aid_is_judged_on_the_cases_that_each_read_both_ways(results, shown, site, cases):
    average, *rows = under(shown["aid"], f"Cohort {site}").values()
    gained = [only_right(cases, f"{name}_ai", name) for name in READERS]
    lost = [only_right(cases, name, f"{name}_ai") for name in READERS]
    gaps = [gap(cases, f"{name}_ai", name) for name in READERS]
    assert [cells["Wrong to right"] for cells in rows] == gained
    assert [cells["Right to wrong"] for cells in rows] == lost
    assert [cells["Accuracy Difference"][0] for cells in (average, *rows)] == approx([np.mean(gaps), *gaps])
    (n_gained, n_reads), (n_lost, _) = np.sum(gained, axis=0), np.sum(lost, axis=0)
    assert (average["Wrong to right"], average["Right to wrong"]) == ((n_gained, n_reads), (n_lost, n_reads))
    text = finding(results, "Reading with aid")
    assert evidence(text, site).endswith(f"; {had(reads(cases), 'aided')['case'].nunique()} shared cases")
    assert (
        f"In cohort {site}, aid corrected {n_gained} of {n_reads} diagnoses and made {n_lost} incorrect."
        in text
    )


def test_aid_is_split_by_the_calls_of_the_model_that_aided(shown, site, cases):
    rows, paired = under(shown["aid-by-model"], f"Cohort {site}"), had(reads(cases), "aided", "old")
    is_silent = paired["old"] == "unsure"
    for title, mask in (
        ("the model was correct", right(paired, "old")),
        ("the model was incorrect", ~right(paired, "old") & ~is_silent),
        ("it gave no answer", is_silent),
    ):
        own, cells = paired[mask], rows[f"Accuracy where {title}"]
        before, after = (right(own, arm).groupby(own["reader"]).mean().mean() for arm in ("call", "aided"))
        found = [cells[name][0] for name in ("Cases", "Without aid", "With aid", "Change")]
        assert found == approx([own["case"].nunique(), before, after, after - before])
    assert "The aid was the prediction of old." in shown["aid-by-model"].caption


def test_readers_follow_or_ignore_the_model_that_aided(results, shown, site, cases):
    rows, paired = under(shown["aid-by-model"], f"Cohort {site}"), had(reads(cases), "aided", "old")
    misled = paired[~right(paired, "old") & (paired["old"] != "unsure")]
    could = misled[right(misled, "call")]
    followed = (could["aided"] == could["old"]).sum()
    assert rows["Right reader follows a wrong model"]["Reads"] == (followed, len(could))
    helped = paired[right(paired, "old") & ~right(paired, "call")]
    assert rows["Wrong reader ignores a right model"]["Reads"] == (
        (~right(helped, "aided")).sum(),
        len(helped),
    )
    text = finding(results, "Aid from an incorrect model")
    assert text.startswith("When old was incorrect, accuracy did not clearly change with aid")
    assert evidence(text, site).endswith(f"; {misled['case'].nunique()} cases")
    _, counts = text.split("Readers who had been correct adopted its error in")
    assert f" {followed} of {len(could)} reads in cohort {site}" in counts


def test_each_group_of_readers_has_its_own_mean_lead_and_gain(shown, site, cases):
    for title, measure in (
        ("Without aid", lambda name: accuracy(cases, name)),
        ("new minus the group", lambda name: gap(cases, "new", name)),
        ("With aid minus without", lambda name: gap(cases, f"{name}_ai", name)),
    ):
        expected = {group: np.mean([measure(name) for name in names]) for group, names in GROUPS.items()}
        if "new" not in title:
            expected["junior minus senior"] = expected["junior"] - expected["senior"]
        rows = under(shown["reader-groups"], f"Cohort {site}: {title}")
        assert {name: cells["Accuracy Estimate"][0] for name, cells in rows.items()} == approx(expected)


def test_gaps_between_groups_of_readers_are_stated_only_for_the_cohort_that_has_them(results):
    assert re.sub(r" \([^)]*\)", "", finding(results, "Groups of readers")) == (
        "Balanced accuracy was lower for group junior than for senior in cohort East. "
        "The gain in balanced accuracy from aid was higher for group junior than for senior in cohort East. "
        "The groups were small, so this applies to these readers only."
    )


@pytest.mark.parametrize(("group", "names"), [("All readers", READERS), *GROUPS.items()])
def test_times_are_of_all_timed_reads_and_their_change_of_those_timed_both_ways(
    shown, site, cases, group, names
):
    pairs = [cases[[f"{name}_time", f"{name}_ai_time"]] for name in names]
    columns = ("Without aid", "With aid", "Change")
    cells = under(shown["reading-time"], f"Cohort {site}: Mean; the change is a difference")[group]
    means = np.mean([pair.mean() for pair in pairs], axis=0)
    change = np.mean([(pair.iloc[:, 1] - pair.iloc[:, 0]).mean() for pair in pairs])
    assert [cells[name][0] for name in columns] == approx([*means, change])
    cells = under(shown["reading-time"], f"Cohort {site}: Geometric mean; the change is a ratio")[group]
    means = np.exp(np.mean([np.log(pair).mean() for pair in pairs], axis=0))
    ratio = gmean([gmean((pair.iloc[:, 1] / pair.iloc[:, 0]).dropna()) for pair in pairs])
    assert [cells[name][0] for name in columns] == approx([*means, ratio])


def test_confidence_is_pooled_over_reads_and_an_abstention_is_below_every_level(shown, site, cases):
    rated = reads(cases)
    rated = had(rated.assign(sure=rated["sure"].mask(rated["call"] == "unsure", 0)), "sure")
    rows = under(shown["reader-confidence"], f"Cohort {site}")
    assert list(rows) == ["3", "2", "1"]
    for level in (1, 2, 3):
        cells, at, sure = rows[str(level)], rated[rated["sure"] == level], rated[rated["sure"] >= level]
        assert cells["At this confidence n/N"] == (right(at, "call").sum(), len(at))
        assert cells["At this confidence or more Share of reads"][0] == approx(len(sure) / len(rated))
        assert cells["At this confidence or more Readers' accuracy"][0] == approx(accuracy(sure, "call"))
    assert (
        "new answers as many of its most confident cases as each reader did"
        in shown["reader-confidence"].caption
    )


def test_confidence_with_aid_is_of_the_reads_that_were_rated_both_ways(shown, site, cases):
    rows = under(shown["aid-by-model"], f"Cohort {site}")
    means = []
    for name in READERS:
        both = had(cases, f"{name}_sure", f"{name}_ai_sure")
        both = both[(both[name] != "unsure") & (both[f"{name}_ai"] != "unsure")]
        means.append([both.loc[right(both, arm), f"{arm}_sure"].mean() for arm in (name, f"{name}_ai")])
    cells = rows["Mean confidence when right"]
    assert [cells["Without aid"][0], cells["With aid"][0]] == approx(np.mean(means, axis=0))


def test_the_leading_model_is_the_second_reader_of_all_reads_together(frame, shown, site, cases):
    keys = {"rater": "new", "view": "with_readers", "group": f"site={site}"}
    both = had(reads(cases), "new")
    flagged, wrong = (both["call"] != both["new"]) | (both["call"] == "unsure"), ~right(both, "call")
    flagged &= both["new"] != "unsure"
    rate, errors = row(frame, "review_rate", **keys), row(frame, "errors_flagged", **keys)
    assert (rate["numerator"], rate["denominator"]) == (flagged.sum(), len(both))
    assert (errors["numerator"], errors["denominator"]) == ((flagged & wrong).sum(), wrong.sum())
    assert value(frame, "review_ceiling", **keys) == approx((flagged | ~wrong).mean())
    (axes,) = (
        axes for axes in drawn.to_figure(shown["working-together"].chart).axes if site in drawn.title(axes)
    )
    first, second = (" ".join(text.get_text().split()) for text in axes.texts)
    assert first.startswith(f"Reads sent to review: {flagged.sum()}/{len(both)},")
    assert second.startswith(f"Errors flagged: {(flagged & wrong).sum()}/{wrong.sum()},")


def test_handover_and_triage_are_means_over_readers_on_the_cases_shared_with_the_model(frame, site, cases):
    keys = {"rater": "new", "view": "with_readers", "group": f"site={site}"}
    both = had(reads(cases), "new")

    def mean(flags):
        return flags.groupby(both["reader"]).mean().mean()

    is_silent, alone = both["new"] == "unsure", mean(right(both, "call"))
    together = mean(right(both, "call").where(is_silent, right(both, "new")))
    assert value(frame, "handover_rate", **keys) == approx(mean(is_silent))
    assert value(frame, "handover_accuracy", **keys) == approx(together)
    assert value(frame, "handover_accuracy", versus="readers", **keys) == approx(together - alone)
    assert value(frame, "triage_accuracy", threshold=0, **keys) == approx(mean(right(both, "new")))
    assert value(frame, "triage_accuracy", threshold=1, **keys) == approx(alone)
    gain = value(frame, "triage_accuracy", threshold=0, versus="readers", **keys)
    assert gain == approx(mean(right(both, "new")) - alone)


def test_most_readers_are_more_than_half_of_those_who_read_the_case(results, site, cases):
    both = had(read(cases), "new")
    n_reads = both[READERS].count(axis=1)
    most_right, most_agree = (
        2 * both[READERS].eq(both[name], axis=0).sum(axis=1) > n_reads for name in ("truth", "new")
    )
    wrong = ~right(both, "new") & (both["new"] != "unsure")
    text = re.sub(r" \([^)]*\)", "", finding(results, "Shared errors"))
    own, shared = text.split("Cases on which new and most readers agreed against the reference numbered")
    assert own.startswith("Of the cases that new got wrong, most readers were correct on")
    assert f" {(wrong & most_right).sum()} of {wrong.sum()} in cohort {site}" in own
    assert f" {(wrong & most_agree).sum()} of {len(both)} in cohort {site}" in shared


def test_agreement_is_on_the_cases_for_which_raters_named_a_class(results, frame, shown, site, cases):
    named = cases.mask(cases == "unsure")
    raters = {"new": "new", "old": "old"} | {name: f"Reader {at}" for at, name in enumerate(READERS, 1)}
    for first, second in combinations(raters, 2):
        both = had(named, first, second)
        found = value(
            frame, "pairwise_kappa", rater=raters[first], versus=raters[second], group=f"site={site}"
        )
        assert found == approx(cohen_kappa_score(both[first], both[second]))
    rows = under(shown["agreement"], f"Cohort {site}")
    for title, suffix in (("Readers", ""), ("Aided readers", "_ai")):
        calls = named[[name + suffix for name in READERS]]
        calls = calls[calls.count(axis=1) > 1]
        votes, n_calls = (
            pd.DataFrame({label: (calls == label).sum(axis=1) for label in "abc"}),
            calls.count(axis=1),
        )
        observed = ((votes * (votes - 1)).sum(axis=1) / (n_calls * (n_calls - 1))).mean()
        chance = (votes.div(n_calls, axis=0).mean() ** 2).sum()
        kappa = (observed - chance) / (1 - chance)
        found = [rows[title][name][0] for name in ("Cases", "Observed agreement", "Fleiss' kappa")]
        assert found == approx([len(calls), observed, kappa])
        if not suffix:
            text = finding(results, "Agreement")
            assert text.startswith("Fleiss' kappa among the four readers was")
            assert re.search(rf" {kappa:.3f} \([^)]*\) on {len(calls)} cases in cohort {site}", text)


def test_the_flow_counts_each_cohorts_outcomes_and_reads(shown, site, cases):
    def size(table):
        return f"{len(table)} cases from {table['patient'].nunique()} patients"

    def outcomes(model):
        hits, silent, missing = (
            right(cases, model).sum(),
            (cases[model] == "unsure").sum(),
            cases[model].isna().sum(),
        )
        wrong = len(cases) - hits - silent - missing
        return f"{model}: {hits} correct, {wrong} incorrect, {silent} no answer, {missing} not assessed"

    seen, counts = cases.dropna(subset=ARMS, how="all"), cases[READERS].count()
    lines = labels(shown["flow"])
    assert lines[lines.index(f"Cohort {site}") + 1 :][:9] == [
        size(cases),
        "Analysed",
        size(cases),
        outcomes("new"),
        outcomes("old"),
        "Read by 4 readers",
        size(seen),
        f"{counts.min()} to {counts.max()} cases each",
        f"{len(cases) - len(seen)} not read",
    ]
