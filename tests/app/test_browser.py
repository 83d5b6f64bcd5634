"""The main paths, in a real browser."""

import json
import shutil
import tomllib
from zipfile import ZipFile

import pytest
from click.testing import CliRunner

from clineval.cli import main
from tests.app.running import OFFLINE, running
from tests.app.studies import cases, csv, hospital, right
from tests.helpers import COLUMNS

playwright = pytest.importorskip("playwright.sync_api", reason="the tests in a browser need playwright")
expect = playwright.expect
BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(BROWSER is None, reason="the tests in a browser need chromium on the PATH")
TABLE = cases()


@pytest.fixture
def page(tmp_path):
    """Every test also fails on an error in a script, or a request to anywhere else."""
    (temporary := tmp_path / "temporary").mkdir()
    expect.set_options(timeout=60_000)
    with running(temporary) as (address, _), playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=BROWSER, args=OFFLINE)
        page, faults = browser.new_page(viewport={"width": 1366, "height": 768}), []
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((address, "data:")) or faults.append(sent.url))
        page.goto(address)
        yield page
        browser.close()
    assert not faults


def settle(page):
    page.locator("body:not([aria-busy]) #page:not([data-working])").wait_for()


def choose_files(page, files):
    chosen = [{"name": name, "mimeType": "", "buffer": content} for name, content in files.items()]
    page.set_input_files("#choose-files", chosen)
    settle(page)


def go(page, step):
    page.get_by_role("navigation").get_by_role("link", name=step).click()
    settle(page)


def download(page, name, folder):
    with page.expect_download() as waiting:
        page.get_by_role("link", name=name).first.click()
    waiting.value.save_as(path := folder / waiting.value.suggested_filename)
    return path


def test_a_corrected_fold_is_asked_about_and_replaces_the_old_one(page, tmp_path):
    pairs = TABLE[["slide_id", "truth", "predicted"]]
    (folder := tmp_path / "folds").mkdir()
    for fold in range(3):
        (folder / f"fold_{fold}.csv").write_text(csv(pairs[fold::3]))
    page.set_input_files("#choose-folder", folder)
    expect(page.locator("#sizes")).to_contain_text("120 cases")
    go(page, "Files")
    choose_files(page, {"fixed.csv": csv(pairs[1::3][:30]).encode()})
    page.get_by_label("The old file is").select_option("folds/fold_1.csv")
    page.get_by_role("button", name="Yes, replace").click()
    expect(page.locator("#sizes")).to_contain_text("110 cases")


def test_from_a_hospitals_files_to_the_appendix(page, tmp_path):
    table, files = hospital()
    choose_files(page, files)
    page.get_by_role("button", name="This sheet lists").click()
    expect(page.locator("#sizes")).to_have_text("60 cases from 60 patients, 5 classes, 1 model, 2 readers")
    go(page, "Results")
    expect(page.locator("#headline")).to_contain_text(right(table))

    wrong = table[(table["truth"] == "colon") & (table["predicted"] == "lung")]
    page.get_by_role("button", name=f"colon, answered as lung: {len(wrong)}").click()
    page.get_by_text("Link to slides").click()
    page.fill("#viewer-address", "https://viewer.example/open/")
    page.get_by_label("Add a column to the address").select_option(label="slide_id")
    page.get_by_role("button", name="Use this address").click()
    surest = wrong.loc[wrong["p_lung"].idxmax(), "slide_id"]
    expect(page.locator("#cases tbody a").first).to_have_attribute(
        "href", f"https://viewer.example/open/{surest}_A1_HE"
    )
    assert download(page, "Export to Excel", tmp_path).name == "PRIVATE-cases.xlsx"

    go(page, "Report")
    page.get_by_label("Title").press_sequentially("Origin of metastases")
    page.locator("#item-5a summary").click()
    page.get_by_label("Answer to row 5a").fill("Consecutive biopsies.")
    page.get_by_role("button", name="Write the report").click()
    with ZipFile(download(page, "Download the package", tmp_path)) as package:
        results, record = package.read("results.csv"), package.read("record.json").decode()
    assert "Origin of metastases" in record and "Consecutive biopsies." in record
    assert download(page, "Download the private files", tmp_path).name == "PRIVATE-do-not-send.zip"

    study = download(page, "Save study file", tmp_path)
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    CliRunner().invoke(main, ["report", str(study), "-o", str(tmp_path / "again"), "--formats", "text"])
    assert (tmp_path / "again" / "results.csv").read_bytes() == results
    page.get_by_role("button", name="Quit").click()
    expect(page.get_by_role("heading", name="clineval has stopped")).to_be_visible()


def test_a_drop_a_mistake_and_a_reload(page, tmp_path):
    dropped = page.evaluate_handle(
        "text => "
        "{ const data = new DataTransfer(); data.items.add(new File([text], 'cases.csv')); return data }",
        csv(TABLE),
    )
    page.dispatch_event("#dropzone", "drop", {"dataTransfer": dropped})
    page.get_by_label("Role of town").select_option("cohort")
    page.get_by_label("Role of sex").select_option("truth")
    expect(page.get_by_role("alert").first).to_contain_text("To mend.")
    page.keyboard.press("Control+z")
    expect(page.get_by_label("Role of truth")).to_have_value("truth")
    expect(page.get_by_label("Role of sex")).to_have_value("ignore")

    page.get_by_label("Name of model 1").fill("Ours")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Role of predicted")).to_have_value("predicted:Ours")
    settle(page)
    expect(page.locator("#refusal")).to_have_count(0)

    go(page, "Options")
    page.get_by_role("heading", name="Statistics").click()
    page.get_by_label("Level").fill("90")
    page.keyboard.press("Enter")
    expect(page.locator("#refusal")).to_contain_text("level must be under 1")
    expect(page.get_by_label("Level")).to_have_value("90")
    page.get_by_label("Level").fill("0.9")
    page.keyboard.press("Enter")
    expect(page.locator("#refusal")).to_have_count(0)
    settle(page)
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_label("Level")).to_have_value("")
    page.get_by_role("button", name="Redo").click()

    go(page, "Report")
    page.get_by_label("Title").press_sequentially("Typed just now")
    page.reload()
    expect(page.get_by_label("Title")).to_have_value("Typed just now")
    study = tomllib.loads(download(page, "Save study file", tmp_path).read_text())
    assert (study["title"], study["cohort"], study["level"]) == ("Typed just now", "town", 0.9)
    page.get_by_label("Title").fill("Not saved")
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.get_by_role("button", name="Quit").click()
    assert "will be lost" in asked.value.message
    page.go_back()
    expect(page.get_by_role("heading", name="Further options")).to_be_visible()


def test_the_keyboard_alone(page):
    choose_files(page, {"cases.csv": csv(TABLE).encode()})
    menu = page.get_by_label("Role of Okafor")
    menu.focus()
    while menu.input_value() != "readers":  # past the roles of the truth and the model, which must stay
        page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#sizes")).to_contain_text("1 model, 1 reader")
    expect(page.get_by_label("Role of truth")).to_have_value("truth")
    expect(menu).to_be_focused()

    go(page, "Results")
    page.get_by_role("button", name="List all errors").focus()
    for key in ("Tab", "ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    count = ((TABLE["truth"] == "lung") & (TABLE["predicted"] == "colon")).sum()
    expect(page.locator("#cases-title")).to_be_focused()
    expect(page.locator("#cases tbody tr")).to_have_count(int(count))
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="lung, answered as colon")).to_be_focused()

    page.locator("#slider").focus()
    for _ in range(40):
        page.keyboard.press("ArrowRight")
    sure = TABLE[TABLE[COLUMNS].max(axis=1) >= 0.8]
    for again in (settle, lambda page: page.keyboard.press("Tab") or settle(page) or page.reload()):
        again(page)
        expect(page.locator("#cut-off output.note")).to_have_text([f"{len(sure)}/120", right(sure)])


def test_markup_in_a_file_stays_text(page):
    mark = "<img src=x onerror=alert(1)>\"'</script>{{7*7}}"
    table = TABLE[["slide_id", "truth", "predicted", "Okafor", "sex"]].replace({"lung": mark, "F": mark})
    table = table.assign(slide_id=table["slide_id"] + mark).rename(
        columns={"Okafor": f"reader {mark}", "sex": mark}
    )
    choose_files(page, {"<b>x.csv": csv(table).encode()})
    page.get_by_label(f"Role of {mark}", exact=True).select_option("by")
    settle(page)
    page.request.post(
        page.url.replace("columns", "results/list_cases"), form={"cell": json.dumps([mark, None])}
    )
    for step in ("Files", "Columns", "Labels", "Results"):
        go(page, step)
        assert mark in page.locator("#page").text_content()
        assert page.locator("img:not([src^='data:']), main b").count() == 0
    expect(page.locator("#cases-title")).to_contain_text(mark)


def test_the_example_can_be_cancelled(page):
    page.get_by_role("button", name="Open the simulated example").click()
    expect(page.locator("#headline")).to_contain_text("406/495")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="Go on")).to_be_visible()
    page.get_by_label("Cohort").select_option("external")
    expect(page.locator("#matrix")).to_contain_text("in the external cohort")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_field_takes_what_another_tab_typed(page):
    choose_files(page, {"cases.csv": csv(TABLE).encode()})
    go(page, "Report")
    page.get_by_label("Title").press_sequentially("One ")
    expect(page.locator("#title")).to_have_text("One")
    expect(page.get_by_label("Title")).to_have_value("One ")
    page.request.post(
        page.url.replace("report", "options/set_value"), form={"option": "title", "value": "One Two"}
    )
    expect(page.get_by_label("Title")).to_have_value("One Two")


def test_a_tick_declares_nothing_until_the_button_is_pressed(page, tmp_path):
    table = TABLE[["truth", "predicted"]].copy()
    table.loc[:2, "truth"] = ["Anus", "ask Novak", "see Okafor"]
    choose_files(page, {"cases.csv": csv(table).encode()})
    go(page, "Report")
    for remark in ("ask Novak", "see Okafor"):
        page.get_by_label(remark).uncheck()
        settle(page)
    page.get_by_role("button", name="Publish those that are ticked").click()
    expect(page.get_by_label("Anus", exact=True)).to_have_count(0)
    assert tomllib.loads(download(page, "Save study file", tmp_path).read_text())["publish"] == ["Anus"]
