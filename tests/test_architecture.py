"""The shape that docs/architecture.md draws."""

import ast
import gc
import subprocess
import sys
from collections import Counter
from functools import cache
from itertools import chain
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np
import pytest

import clineval
from clineval.api import pipeline
from clineval.questions import load_questions
from tests.helpers import simulated, with_readers

PACKAGE = Path(clineval.__file__).parent
# The side of each kind of file in a question's folder. "registry" is questions/__init__.py.
SIDE_OF_FILE = {
    "question": "declarations",
    "options": "question data",
    "results": "question data",
    "analysis": "analysis side",
    "measures": "analysis side",
    "report": "report side",
}
SHARED = {"version", "core", "results", "registry", "question data"}
STATISTICS = {"cases", "measures", "intervals"}
MAY_IMPORT = {
    "core": set(),
    "cases": set(),
    "results": set(),
    "question data": set(),
    "inputs": {"cases"},
    "measures": {"cases"},
    "intervals": STATISTICS,
    "engine": {*STATISTICS, "inputs"},
    "analysis side": {*STATISTICS, "inputs", "engine"},
    "privacy": {"cases", "inputs", "engine"},
    "report": {"report side"},
    "report side": {"report"},
    "writers": {"report"},
}
SEE_NO_CASE = ["results", "question data", "report", "report side", "writers"]


def find_layer(module):
    """Return the layer of a module of ours, which is given as the parts of its name after clineval."""
    if module[:2] == ("core", "cases"):
        return "cases"
    if module[0] != "questions":
        return module[0]
    if len(module) < 3:
        return "registry"
    return SIDE_OF_FILE[module[2].partition("_")[0]]


@cache
def parse_modules():
    return {
        path.relative_to(PACKAGE).with_suffix("").parts: ast.parse(path.read_bytes())
        for path in PACKAGE.rglob("*.py")
    }


def list_imports(layer):
    """Return the parts of each name that a layer's modules import."""
    trees = [tree for module, tree in parse_modules().items() if find_layer(module) == layer]
    assert trees, layer
    names = []
    for node in chain.from_iterable(map(ast.walk, trees)):
        if isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    return [tuple(name.split(".")) for name in names]


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_each_layer_imports_only_what_it_may(layer):
    allowed = SHARED | MAY_IMPORT[layer] | {layer}
    ours = [name[1:] for name in list_imports(layer) if name[0] == "clineval"]
    assert [".".join(name) for name in ours if find_layer(name) not in allowed] == []


@pytest.mark.parametrize("layer", SEE_NO_CASE)
def test_nothing_after_the_analyses_imports_statistics(layer):
    assert not {"scipy", "sklearn", "statsmodels"} & {name[0] for name in list_imports(layer)}


def test_each_questions_folder_has_a_declaration():
    folders = {module[1] for module in parse_modules() if module[0] == "questions" and len(module) > 2}
    assert len(load_questions()) == len(folders)


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name
        for tree in parse_modules().values()
        for node in tree.body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_every_public_function_and_class_has_a_docstring():
    def find_undocumented(body):
        for node in body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_"):
                is_overload = any(ast.unparse(decorator) == "overload" for decorator in node.decorator_list)
                if not (ast.get_docstring(node) or is_overload):
                    yield node.name
                if isinstance(node, ast.ClassDef):
                    yield from find_undocumented(node.body)

    modules = parse_modules().items()
    assert [(module, name) for module, tree in modules for name in find_undocumented(tree.body)] == []


def test_results_hold_no_case():
    size = 1237  # no other array has so many entries
    table = with_readers(simulated(size), [0.7, 0.8]).assign(site=np.resize(["a", "b"], size))
    results, _ = pipeline.run(table, {"readers": ["dr0", "dr1"], "by": "site", "replicates": 20})
    seen, waiting = {}, [results]
    while waiting:
        if id(each := waiting.pop()) not in seen and not isinstance(each, type | ModuleType | FunctionType):
            seen[id(each)] = each
            waiting += gc.get_referents(each)
    modules = {tuple(type(held).__module__.split(".")) for held in seen.values()}
    layers = {find_layer(module[1:]) for module in modules if module[0] == "clineval"}
    assert layers == {"core", "results", "question data"}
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

    assert [
        (module, node.lineno)
        for module, tree in parse_modules().items()
        for node in ast.walk(tree)
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
        if is_text(node.left) and is_condition(node.right)
    ] == []


EVALUATED = "import clineval; result = clineval.evaluate(truth=list('aabb'), predicted=list('abbb'))"
FOR_FILES = {
    "matplotlib",
    "reportlab",
    "pikepdf",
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
    code = "import clineval.measures.utility; from clineval.measures.catalogue import list_measures"
    command = [sys.executable, "-c", f"{code}; print(*(measure.name for measure in list_measures()))"]
    names = subprocess.run(command, capture_output=True, text=True, check=True, cwd=PACKAGE.parent).stdout
    assert names.index(" sensitivity") < names.index(" auroc") < names.index(" net_benefit")
