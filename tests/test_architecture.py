import ast
import subprocess
import sys
from pathlib import Path

import clineval

STEPS = ["inputs", "measures", "intervals", "analyses", "document", "writers"]
SHARED = {"errors", "options", "bundled", "version"}


def test_each_step_imports_only_from_those_before_it():
    package = Path(clineval.__file__).parent
    for place, step in enumerate(STEPS):
        nodes = [
            node for path in (package / step).rglob("*.py") for node in ast.walk(ast.parse(path.read_bytes()))
        ]
        modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
        ours = {module.split(".")[1] for module in modules if module.startswith("clineval.")}
        assert ours <= SHARED | set(STEPS[: place + 1]), step


def test_help_waits_for_no_heavy_library():
    code = "import sys, clineval.cli; print(*{'numpy', 'pandas', 'matplotlib'} & set(sys.modules))"
    assert (
        subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.strip()
        == ""
    )
