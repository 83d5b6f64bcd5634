"""The page without a browser: the same requests as its forms make."""

import io
import time
import tomllib
from html.parser import HTMLParser
from pathlib import Path
from zipfile import ZipFile

from clineval.app.editing.new_files import open_in_place
from clineval.app.server import create_app
from clineval.app.tasks import JOURNAL_ARCHIVE

STEPS = ("files", "columns", "labels", "options", "results", "report")


class Element:
    """An HTML element, whose children are elements and texts."""

    def __init__(self, tag, attributes):
        self.tag = tag
        self.attributes = attributes
        self.children = []

    @property
    def text(self):
        """All the text within, with single spaces."""
        texts = [child if isinstance(child, str) else child.text for child in self.children]
        return " ".join(" ".join(texts).split())

    @property
    def elements(self):
        """The children that are no text."""
        return [child for child in self.children if isinstance(child, Element)]

    def all(self, tag=None, **attributes):
        """Return the matching elements within. An underscore in a keyword stands for a hyphen."""
        wanted = {name.replace("_", "-"): value for name, value in attributes.items()}
        matches = []
        for element in self.elements:
            if tag in (None, element.tag) and wanted.items() <= element.attributes.items():
                matches.append(element)
            matches += element.all(tag, **attributes)
        return matches

    def one(self, tag=None, **attributes):
        """Return the only matching element within, or fail."""
        (element,) = self.all(tag, **attributes)
        return element

    @property
    def rows(self):
        """The text of each cell in each table row within."""
        return [[cell.text for cell in row.elements] for row in self.all("tr")]

    @property
    def chosen(self):
        """The text that a menu shows."""
        options = self.all("option")
        return next((option for option in options if "selected" in option.attributes), options[0]).text


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attributes):
        element = Element(tag, dict(attributes))
        self.open[-1].children.append(element)
        if tag not in ("input", "meta", "link", "img"):
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, text):
        self.open[-1].children.append(text)


class Client:
    """A user of the page."""

    def __init__(self, workspace):
        self.workspace = workspace
        self.http = create_app(workspace, lambda: None).test_client()

    def wait(self):
        """Wait for the background work to end."""
        while self.workspace.running_task:
            time.sleep(0.01)

    def page(self, step, wait=True):
        """Fetch a step, and return it parsed."""
        if wait:
            self.wait()
        response = self.http.get(f"/{step}")
        assert response.status_code == 200, response.text
        parser = _Parser()
        parser.feed(response.text)
        return parser.open[0]

    def post(self, action, /, **form):
        """Send a form, and return the messages of a refusal, if it is one."""
        assert self.http.post(f"/{action}", data=form).status_code == 200
        return " ".join(problem.message for problem in self.workspace.refusal)

    def start_with(self, *paths):
        """Open files as the command opens its arguments."""
        self.workspace.change(open_in_place(self.workspace.draft, paths), "Opening the input")

    def drop(self, *paths, **named):
        """Drop files. Keywords give the content of further ones, with __ for the point before the ending."""
        files = {Path(path).name: Path(path).read_bytes() for path in paths}
        return self.drop_named(files | {name.replace("__", "."): text for name, text in named.items()})

    def drop_named(self, files):
        """Drop a text or bytes under each name, and return any refusal."""
        parts = [
            (io.BytesIO(content.encode() if isinstance(content, str) else content), name)
            for name, content in files.items()
        ]
        return self.post("files/drop", files=parts)

    def set_option(self, name, value):
        """Type an option's value, and return any refusal."""
        return self.post("options/set_value", option=name, value=value)

    def set_role(self, column, role):
        """Choose a column's role, which must be accepted."""
        assert not self.post("columns/set_role", column=column, role=role)

    def answer_question(self, words):
        """Press the first answer that has these words, which must be accepted."""
        buttons = self.page("files").all("button", name="answer")
        button = next(button for button in buttons if words in button.text)
        assert not self.post("common/answer", answer=button.attributes["value"])

    @property
    def roles(self):
        """The role that each column's menu shows."""
        menus = self.page("columns", wait=False).all("select", name="role")
        return {menu.attributes["aria-label"].removeprefix("Role of "): menu.chosen for menu in menus}

    @property
    def uses(self):
        """The use that each file's menu shows."""
        menus = self.page("files").all("select", name="use")
        return {menu.attributes["aria-label"].removeprefix("Use of "): menu.chosen for menu in menus}

    @property
    def headline(self):
        """The text of the first card of results."""
        return self.page("results").one(id="headline").text

    @property
    def problems(self):
        """The messages of all problems, once the analysis has ended."""
        self.wait()
        return " ".join(problem.message for problem in self.workspace.problems)

    def is_offered(self, name):
        """Tell whether a file can be downloaded."""
        with self.http.get(f"/{name}") as response:
            return response.status_code == 200

    def download(self, name):
        """Return the bytes of a file that the page offers."""
        with self.http.get(f"/{name}") as response:
            assert response.status_code == 200
            return response.data

    def save_study(self):
        """Download the study file, and return its options."""
        return tomllib.loads(self.download("study.toml").decode())

    def write(self):
        """Write the report, and return the files for the journal."""
        assert not self.post("report/write")
        self.wait()
        return self.unzip(JOURNAL_ARCHIVE)

    def unzip(self, archive):
        """Download an archive of the report, and return the content of each file by its name."""
        with ZipFile(io.BytesIO(self.download(f"report/{archive}"))) as zip_file:
            return {name: zip_file.read(name) for name in zip_file.namelist()}
