"""The local web page of `clineval app`. It edits options, and shows what the package makes of them.

A request passes the guard and reaches a route in `pages/`. An action changes the `Workspace`, which reads
and analyses again as far as it must. The browser then fetches the step anew, and patches the open page.

server.py          Builds the Flask application and serves it. Start reading here.
guard.py           Decides who gets an answer.
workspace.py       All state: the draft, its reading, its results and the written report.
draft.py           The user's options and files, their undo history, and edits to a study file on disk.
reading.py         Reads a draft into a study, or into the problems that prevent one.
tasks.py           Background work: the analysis in stages, and writing the report.
option_rules.py    Lists of options by kind, and when the page shows each option.
file_access.py     Which files may be read, and whether they have changed on disk.
private_folder.py  The temporary folder, and the copies of dropped files in it.
editing/           Turns what the user points at into options: files, new files, roles and labels.
pages/             A blueprint for each step. `common.py` has the routing, and `parts.py` shared widgets.
templates/         A Jinja template for each step. A missing variable or attribute is an error.
static/            The style sheet, and scripts that send forms and patch the page. There is no build step.

It uses Flask, and not a reactive framework such as Shiny. The work must outlive a reload, so it cannot live
in a browser's session. Plain requests also allow a limit on uploads, a policy that forbids inline scripts,
and tests without a browser.
"""
