"""A short-lived process that downloads the evicted files named on its standard input."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from memsyncd.fs import cloud

GIVE_UP_SECONDS = 300


def download(path: Path) -> None:
    if not os.path.lexists(path):
        if shutil.which("brctl"):  # A stub, as macOS 13 and older leave.
            subprocess.run(["brctl", "download", path], check=False, timeout=GIVE_UP_SECONDS)
    elif path.is_dir():
        for child in path.iterdir():
            download(child)
    else:
        with path.open("rb") as file:
            file.read(1)


if __name__ == "__main__":
    requested = [Path(os.fsdecode(name)) for name in sys.stdin.buffer.read().split(b"\0")]
    if os.fork() == 0:  # The parent returns at once, so a slow download holds up no pass.
        signal.alarm(GIVE_UP_SECONDS)
        cloud.download_on_read(True)
        for each in requested:
            with contextlib.suppress(OSError):
                download(each)
