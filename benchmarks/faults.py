"""How many deliberate faults do the tests catch? Those of faults.toml go, one at a time, into a copy.

python -m benchmarks.faults [--file PATH] [NAME...]
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).parent.parent
FAULTS = ROOT / "benchmarks" / "faults.toml"
NOT_COPIED = shutil.ignore_patterns(".git", ".venv", ".*_cache", "__pycache__")
LIKELIEST_FIRST = ("tests/printed", "--ignore=tests/printed")


def first_failure(copy):
    """The first test that fails, or None."""
    # The path puts the copy before any installed clineval. Stored bytecode could outlive a fault.
    environment = os.environ | {"PYTHONPATH": str(copy), "PYTHONDONTWRITEBYTECODE": "1"}
    for part in LIKELIEST_FIRST:
        command = [sys.executable, "-m", "pytest", "-xq", "--tb=no", "--color=no", part]
        run = subprocess.run(
            command, cwd=copy, env=environment, capture_output=True, text=True, errors="replace"
        )
        if run.returncode:
            failed = re.search(r"^(?:FAILED|ERROR) (\S+::.+?)(?: - .*)?$", run.stdout, re.MULTILINE)
            return failed[1] if failed else sys.exit(f"The tests did not run:\n{run.stdout}{run.stderr}")
    return None


def is_caught(fault, copy):
    path = copy / fault["file"]
    sound = path.read_text("utf-8")
    path.write_text(sound.replace(fault["old"], fault["new"]), "utf-8")
    test = first_failure(copy)
    path.write_text(sound, "utf-8")
    print(f"{fault['name']:30} {f'caught by {test}' if test else 'missed'}", flush=True)
    return bool(test)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the faults to try; all by default")
    parser.add_argument("--file", type=Path, default=FAULTS, metavar="PATH", help="another file of faults")
    arguments = parser.parse_args()
    names = arguments.names
    faults = tomllib.loads(arguments.file.read_text("utf-8"))["fault"]
    if unknown := set(names) - {fault["name"] for fault in faults}:
        sys.exit(f"There is no such fault: {', '.join(sorted(unknown))}.")
    for fault in faults:
        if (ROOT / fault["file"]).read_text("utf-8").count(fault["old"]) != 1:
            sys.exit(f"The old text of {fault['name']} does not occur exactly once in {fault['file']}.")
    faults = [fault for fault in faults if not names or fault["name"] in names]
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(ROOT, Path(folder) / "project", ignore=NOT_COPIED)
        if test := first_failure(copy):
            sys.exit(f"{test} fails without any fault.")
        caught = sum(is_caught(fault, copy) for fault in faults)
    print(f"Caught {caught} of {len(faults)}.")
    sys.exit(0 if 10 * caught >= 9 * len(faults) else 1)


if __name__ == "__main__":
    main()
