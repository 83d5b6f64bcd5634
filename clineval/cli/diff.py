"""clineval diff."""

from pathlib import Path

import click


@click.command()
@click.argument("old", metavar="OLD_DIR", type=click.Path(path_type=Path))
@click.argument("new", metavar="NEW_DIR", type=click.Path(path_type=Path))
@click.option("--all", "show_all", is_flag=True, help="List every change, not only the largest.")
def diff(old: Path, new: Path, show_all: bool) -> None:
    """List what changed between two output folders.

    \b
    Example:
      clineval diff submission revision
    """
    from clineval.writers.diff import compare_folders
    from clineval.writers.text import to_text

    click.echo(to_text(compare_folders(old, new, show_all=show_all)))
