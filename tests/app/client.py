"""The page without a browser: the same requests as its forms make."""

import io
import time
from html.parser import HTMLParser
from pathlib import Path
from zipfile import ZipFile

from clineval.app.editing.opening import started_with
from clineval.app.package import FOR_THE_JOURNAL
from clineval.app.site import make_site

STEPS = ("files", "columns", "labels", "options", "results", "report")


class Element:
    def __init__(self, tag, attributes):
        self.tag, self.attributes, self.children = tag, attributes, []

    @property
    def text(self):
        return " ".join(
            " ".join(each if isinstance(each, str) else each.text for each in self.children).split()
        )

    def all(self, tag=None, **attributes):
        """An underscore in a keyword stands for a hyphen."""
        found = []
        for each in (child for child in self.children if not isinstance(child, str)):
            has = (each.attributes.get(name.replace("_", "-")) == value for name, value in attributes.items())
            found += [each] if tag in (None, each.tag) and all(has) else []
            found += each.all(tag, **attributes)
        return found

    def one(self, tag=None, **attributes):
        (found,) = self.all(tag, **attributes)
        return found

    @property
    def rows(self):
        return [[cell.text for cell in row.children if not isinstance(cell, str)] for row in self.all("tr")]

    @property
    def chosen(self):
        """Of a menu."""
        options = self.all("option")
        return next((each for each in options if "selected" in each.attributes), options[0]).text


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attributes):
        self.open[-1].children.append(element := Element(tag, dict(attributes)))
        if tag not in ("input", "meta", "link", "img"):
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, text):
        self.open[-1].children.append(text)


class Client:
    def __init__(self, work):
        self.work, self.http = work, make_site(work, lambda: None).test_client()

    def wait(self):
        while self.work.running:
            time.sleep(0.01)

    def page(self, step, wait=True):
        if wait:
            self.wait()
        response = self.http.get(f"/{step}")
        assert response.status_code == 200, response.text
        parser = _Parser()
        parser.feed(response.text)
        return parser.open[0]

    def post(self, action, /, **form):
        """Gives the messages of a refusal, if it is one."""
        assert self.http.post(f"/{action}", data=form).status_code == 200
        return " ".join(each.message for each in self.work.refusal)

    def start_with(self, *paths):
        """As the command does with its arguments."""
        self.work.change(started_with(self.work.draft, paths), "Opening the input")

    def drop(self, *paths, **named):
        """Keywords give the content of further files, with __ for the point before the ending."""
        files = {Path(each).name: Path(each).read_bytes() for each in paths}
        return self.drop_named(files | {name.replace("__", "."): text for name, text in named.items()})

    def drop_named(self, files):
        parts = [
            (io.BytesIO(each.encode() if isinstance(each, str) else each), name)
            for name, each in files.items()
        ]
        return self.post("files/drop", files=parts)

    def option(self, name, value):
        return self.post("options/value", option=name, value=value)

    def role(self, column, role):
        assert not self.post("columns/role", column=column, role=role)

    def roles(self):
        menus = self.page("columns", wait=False).all("select", name="role")
        return {each.attributes["aria-label"].removeprefix("Role of "): each.chosen for each in menus}

    @property
    def problems(self):
        self.wait()
        return " ".join(each.message for each in self.work.problems)

    def download(self, name):
        with self.http.get(f"/{name}") as response:
            assert response.status_code == 200
            return response.data

    def write(self):
        """Write the report, and give the files for the journal."""
        assert not self.post("report/write")
        self.wait()
        return self.archive(FOR_THE_JOURNAL)

    def archive(self, name):
        with ZipFile(io.BytesIO(self.download(f"report/{name}"))) as zipped:
            return {each: zipped.read(each) for each in zipped.namelist()}
