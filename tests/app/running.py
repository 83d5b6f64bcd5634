"""The command itself, in a process of its own."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

# Without these, Chromium calls its maker's servers as it starts.
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@contextmanager
def running(temporary, *arguments):
    """Gives the address that it printed, and the process."""
    command = [sys.executable, "-m", "clineval", "app", "--no-browser", *map(str, arguments)]
    environment = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary))
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0], process
        finally:
            process.terminate()
