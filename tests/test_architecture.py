"""The shape that docs/architecture.md draws."""

import ast
import gc
import subprocess
import sys
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np
import pytest

import clineval
from clineval.api import pipeline
from tests.helpers import simulated, with_readers

PACKAGE = Path(clineval.__file__).parent
SHARED = {"errors", "options", "validation", "labels", "flag_text", "bundled", "version", "results"}
MAY_IMPORT = {
    "results": set(),
    "inputs": {"data_files", "templates"},
    "measures": {"inputs"},
    "intervals": {"inputs", "measures"},
    "analyses": {"inputs", "measures", "intervals"},
    "gate": {"inputs", "analyses", "data_files"},
    "document": {"templates", "data_files"},
    "writers": {"document"},
}
STATISTICS = {"scipy", "sklearn", "statsmodels"}


def nodes_of(folder):
    for path in (PACKAGE / folder).rglob("*.py"):
        yield from ((path.name, node) for node in ast.walk(ast.parse(path.read_bytes())))


def imports_of(folder):
    """The parts of each module's name."""
    for _, node in nodes_of(folder):
        if isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), name.name] for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name.split(".") for name in node.names)


@pytest.mark.parametrize("step", MAY_IMPORT)
def test_each_step_imports_only_what_it_may(step):
    ours = {parts[1] for parts in imports_of(step) if parts[0] == "clineval"}
    assert ours <= SHARED | MAY_IMPORT[step] | {step}


@pytest.mark.parametrize("step", ["results", "document", "writers"])
def test_nothing_after_the_analyses_imports_statistics(step):
    assert not STATISTICS & {parts[0] for parts in imports_of(step)}


def test_results_hold_no_case():
    size = 1237  # no other array has so many entries
    table = with_readers(simulated(size), [0.7, 0.8]).assign(site=np.resize(["a", "b"], size))
    results, _ = pipeline.run(table, {"readers": ["dr0", "dr1"], "by": "site", "replicates": 20})
    seen, waiting = {}, [results]
    while waiting:
        if id(each := waiting.pop()) not in seen and not isinstance(each, type | ModuleType | FunctionType):
            seen[id(each)] = each
            waiting += gc.get_referents(each)
    modules = {type(each).__module__ for each in seen.values()}
    assert {name.split(".")[1] for name in modules if name.startswith("clineval")} == {"results", "options"}
    arrays = [each for each in seen.values() if isinstance(each, np.ndarray)]
    assert arrays and not any(size in each.shape for each in arrays)


def test_no_text_is_multiplied_by_a_condition():
    def is_text(node):
        return isinstance(node, ast.JoinedStr | ast.List) or isinstance(getattr(node, "value", None), str)

    def is_condition(node):
        is_cast = isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("bool", "any", "all")
        return (
            is_cast
            or isinstance(node, ast.Compare | ast.BoolOp)
            or isinstance(getattr(node, "op", None), ast.Not)
        )

    products = [
        (name, node) for name, node in nodes_of("") if isinstance(getattr(node, "op", None), ast.Mult)
    ]
    assert [
        (name, node.lineno)
        for name, node in products
        if isinstance(node, ast.BinOp) and is_text(node.left) and is_condition(node.right)
    ] == []


EVALUATED = "import clineval; result = clineval.evaluate(truth=list('aabb'), predicted=list('abbb'))"
FOR_FILES = {
    "matplotlib",
    "reportlab",
    "pypdf",
    "docx",
    "xlsxwriter",
    "sklearn",
    "tomlkit",
    "filelock",
    "python_calamine",
}


@pytest.mark.parametrize(
    ("code", "unused"),
    [
        ("import clineval.cli", {"numpy", "pandas", "matplotlib"}),
        ("from clineval import evaluate", FOR_FILES | {"statsmodels"}),
        (f"{EVALUATED}; str(result), result.tidy(), result.findings()", FOR_FILES),
        (
            f"{EVALUATED}; result.report('out', formats='text')",
            FOR_FILES - {"xlsxwriter", "filelock", "python_calamine", "tomlkit"},
        ),
    ],
)
def test_a_run_loads_no_library_that_it_does_not_use(code, unused, tmp_path):
    command = [
        sys.executable,
        "-c",
        f"import sys; sys.path.insert(0, {str(PACKAGE.parent)!r}); {code}; print(*sys.modules)",
    ]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True, cwd=tmp_path).stdout.split()
    assert not unused & set(loaded)


def test_the_order_of_measures_does_not_depend_on_the_first_import():
    code = "import clineval.measures.utility; from clineval.measures.catalogue import catalogue as all"
    command = [sys.executable, "-c", f"{code}; print(*(each.name for each in all()))"]
    names = subprocess.run(command, capture_output=True, text=True, check=True, cwd=PACKAGE.parent).stdout
    assert names.index(" sensitivity") < names.index(" auroc") < names.index(" net_benefit")
