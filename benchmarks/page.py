"""Seconds from choosing a file to each result on the page, in a real browser: python -m benchmarks.page"""

import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.speed import study, with_readers
from tests.app.running import OFFLINE, running

RUNS = 5


def seconds_to_results(browser, path):
    """Each run starts the command anew, so that it has read nothing before."""
    with tempfile.TemporaryDirectory() as temporary, running(temporary) as (address, _):
        page = browser.new_page()
        page.goto(address)
        start, times = time.perf_counter(), []
        page.set_input_files("#choose-files", path)
        page.get_by_role("link", name="Go to the results").click()
        for shown in ("#matrix", "#headline:not(:has(.waiting))", "#appendix"):
            page.wait_for_function("shown => document.querySelector(shown)", arg=shown)
            times.append(time.perf_counter() - start)
        page.close()
    return times


def main():
    plain, read = study(5000, 20), with_readers(study(5000, 40), 4)
    read = read.rename(columns={name: f"reader_{name}" for name in read.columns[-4:]})
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver:
        plain.to_csv(Path(folder, "20 classes.csv"), index=False)
        plain.to_excel(Path(folder, "20 classes.xlsx"), index=False)
        read.to_csv(Path(folder, "40 classes and 4 readers.csv"), index=False)
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        print("5,000 simulated cases: matrix and estimates, their intervals, everything")
        for path in sorted(Path(folder).iterdir()):
            runs = [seconds_to_results(browser, path) for _ in range(RUNS)]
            print(path.name, *(f"{statistics.median(times):.2f} s" for times in zip(*runs, strict=True)))


if __name__ == "__main__":
    main()
