"""The same options as keywords, in a study file and as flags."""

import subprocess
import sys

import click
import numpy as np
import pytest
from click.testing import CliRunner

from clineval.cli.flags import SectionedCommand, add_all_flags
from clineval.core.errors import InputError
from clineval.core.flags import parse_flags as parse_typed_flags
from clineval.core.options import Options
from clineval.core.validation import validate_options
from clineval.inputs.loading import load

TABLE = "slide_id,Diagnosis,AI call,a score,b score\n1,a,a,0.9,0.1\n2,b,a,0.6,0.4\n3,b,b,0.2,0.8\n"


@click.command(cls=SectionedCommand)
@add_all_flags
def command(**params):
    """Return the options that the flags give."""
    return parse_typed_flags(params)


def parse_flags(*words):
    """Return the options that these words of a command line give."""
    return command.main(list(words), standalone_mode=False)


def test_what_is_plainly_meant_is_accepted():
    options = validate_options(
        {
            "classes": np.array([0, 1]),
            "by": "sex",
            "rename": {2: 1},
            "thresholds": 0.1,
            "level": "90%",
            "truth": None,
        }
    )
    assert (options.classes, options.by, options.rename) == (("0", "1"), ("sex",), {"2": "1"})
    assert (options.thresholds, options.level) == ((0.1,), 0.9)


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ({"truht": "x"}, 'There is no option "truht". Did you mean "truth"?'),
        ({"models": {"A": {"predictd": "x"}}}, 'models.A has no key "predictd". Did you mean "predicted"?'),
        ({"models": {"A": {}}}, "models.A must have predicted or probabilities, got {}."),
        ({"level": 95}, "level must be under 1, got 95."),
        ({"replicates": "many"}, 'replicates must be a whole number, got "many".'),
        ({"paper": "a3"}, 'paper must be "a4" or "letter", got "a3".'),
        ({"target_mix": {"a": "x"}}, 'target_mix.a must be a number, got "x".'),
        (
            {"training_mix": "equal"},
            'training_mix must be "balanced" or be a mapping (KEY=VALUE), got "equal".',
        ),
        ({"thresholds": [10]}, "thresholds must be above 0 and under 1, got [10]."),
        (
            {"where": "site"},
            "where must be COLUMN=VALUE, or have !=, <, <=, > or >= in place of =, got ['site'].",
        ),
        ({"rater": "r", "count": "n"}, "rater cannot be used together with count. Leave one of them out."),
    ],
)
def test_plain_sentences(raw, message):
    with pytest.raises(InputError) as caught:
        validate_options(raw)
    assert str(caught.value) == message


def test_study_file(write, tmp_path, refusal):
    write(TABLE, "study/data/cases.csv")
    text = (
        'table = "data/cases.csv"\ntruth = "Diagnosis"\npredicted = "AI call"\nseed = 3\nstyle = "own.toml"\n'
    )
    path = write(text + '[checklist]\n"3a" = "Why"\n17 = {manuscript = "p. 4"}\n', "study/study.toml")
    study, options = load(path, seed=4)
    assert (len(study.cases), options.seed, options.style) == (3, 4, str(tmp_path / "study" / "own.toml"))
    assert (options.checklist["3a"].text, options.checklist["17"].manuscript) == ("Why", "p. 4")
    assert load(write(text + "claims = {accuracy = 0.80}", "study/claims.toml"))[1].claims == {
        "accuracy": "0.80"
    }
    assert [source.role for source in study.sources] == ["study file", "table"]
    for broken, cause in [
        (text + "format = 2", "Upgrade"),
        (text + "sed = 2", 'Did you mean "seed"?'),
        (text + "title = x", "line 6"),
        ("seed = 1", "must name its table"),
    ]:
        assert cause in refusal(write(broken, "study/study.toml"))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", {}),
        ("--no-ordered --seed 0 --by a --by b", {"ordered": False, "seed": "0", "by": ("a", "b")}),
        (
            "--rename =1+1=x --rename y==1+1 --rename >=5=a\\=b",
            {"rename": {"=1+1": "x", "y": "=1+1", ">=5": "a=b"}},
        ),
        ("--probabilities p_{}", {"probabilities": "p_{}"}),
        ("--probabilities stroke=score", {"probabilities": {"stroke": "score"}}),
        ("--target-mix a:b=c=1", {"target_mix": {"a:b=c": "1"}}),
        ("--training-mix balanced --ranked ;", {"training_mix": "balanced", "ranked": ";"}),
        ("--families F=a --families F=b", {"families": {"F": ["a", "b"]}}),
        ("--claims sensitivity:stroke=0.80", {"claims": {"sensitivity:stroke": "0.80"}}),
        (
            "--models v1.2=c --models B.predicted=d --models B.probabilities=x=s",
            {"models": {"v1.2": {"predicted": "c"}, "B": {"predicted": "d", "probabilities": {"x": "s"}}}},
        ),
        ("--codes Lung --codes Colon", {"codes": ["Lung", "Colon"]}),
        ("--codes a.csv --codes dx=1=Lung", {"codes": {"table": ["a.csv"], "dx": ["1=Lung"]}}),
        ("--sheet a.xlsx=Cases --separator ;", {"sheet": {"a.xlsx": "Cases"}, "separator": ";"}),
        ("--extract slide={patient:12}", {"extract": {"slide": "{patient:12}"}}),
        ("--checklist 17.manuscript=p4", {"checklist": {"17": {"manuscript": "p4"}}}),
    ],
)
def test_flags(words, expected):
    assert parse_flags(*words.split()) == expected
    assert validate_options(expected).model_fields_set == expected.keys()


def test_flags_that_make_no_sense():
    with pytest.raises(InputError, match="must be OLD=NEW"):
        parse_flags("--rename", "a")
    with pytest.raises(InputError, match="both"):
        parse_flags("--rename", "a=b", "--rename", "a=c")


def test_help_has_every_option_under_headings_and_needs_no_pandas():
    text = CliRunner().invoke(command, ["--help"]).output
    assert all(f"--{name.replace('_', '-')}" in text for name in Options.model_fields)
    assert text.index("Columns:") < text.index("--truth") < text.index("Statistics:")
    check = "import sys, clineval.cli.flags; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("margin = 0,05", "margin = 0,05\nA number needs a decimal point"),
        ("[checklist]\nmargin = 0.05", "move it above [checklist]"),
        ('rater = "who"\nmodels = { a = "x" }', "with lead"),
    ],
)
def test_slips_in_a_study_file_get_their_remedy(lines, words, write, refusal):
    assert words in refusal(write(f'table = "cases.csv"\n{lines}\n', "study.toml"))


def test_a_float_claim_keeps_two_decimals():
    options = load(truth=list("ab"), predicted=list("ab"), claims={"accuracy": 0.80, "kappa": "0.8"})[1]
    assert options.claims == {"accuracy": "0.80", "kappa": "0.8"}
