"""The examples in the package's docstrings."""

import doctest
import importlib
from pathlib import Path

import pytest

import clineval

PACKAGE = Path(clineval.__file__).parent
WITH_EXAMPLES = [
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in path.read_text("utf-8")
]


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_examples_give_what_they_show(name):
    outcome = doctest.testmod(importlib.import_module(name), verbose=False)
    assert outcome.attempted
    assert not outcome.failed
