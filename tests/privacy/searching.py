"""Everything that a file of the output folder says, however it is stored."""

import zipfile

from pypdf import PdfReader


def everything_in(path):
    content = [path.name.encode(), path.read_bytes()]
    if path.suffix in (".docx", ".xlsx"):
        with zipfile.ZipFile(path) as parts:
            content += (name.encode() + parts.read(name) for name in parts.namelist())
    text = " ".join(each.decode("utf-8", "replace") for each in content)
    if path.suffix == ".pdf":
        reader = PdfReader(path)
        text += " ".join(
            [str(reader.metadata), str(reader.outline), *(page.extract_text() for page in reader.pages)]
        )
    return " ".join(text.split())


def files_by_side(folder):
    """The public files and the private ones, each by its path within the folder."""
    files = {
        path.relative_to(folder).as_posix(): everything_in(path)
        for path in folder.rglob("*")
        if path.is_file()
    }
    private = {name: files.pop(name) for name in list(files) if name.startswith("private/")}
    return files, private
