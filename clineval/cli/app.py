"""clineval app."""

from pathlib import Path

import click


@click.command()
@click.argument("source", metavar="[INPUT]...", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--port", metavar="N", type=click.IntRange(0, 65535), default=0, help="Without it, any free port."
)
@click.option("--no-browser", is_flag=True, help="Print the address, and open no browser.")
def app(source: tuple[Path, ...], port: int, no_browser: bool) -> None:
    """Open a page in the browser, from your files to the appendix.

    The page is served to this computer alone, and nothing leaves it. INPUT is a study.toml or tables, as for
    report. Without it, drop your files on the page.

    \b
    Examples:
      clineval app
      clineval app study.toml
    """
    from clineval.app.server import serve

    def announce(address: str) -> None:
        click.echo(f"clineval is at {address}")
        click.echo("Keep this window open. To stop, choose Quit on the page, or press Ctrl+C here.")

    serve(source, port, not no_browser, announce)
    click.echo("Stopped. The copies of your files were removed.")
