"""Opens a file or a URL in the program that the user's desktop chooses for it."""

import contextlib
import shutil
import subprocess
import sys
from pathlib import Path

from memsyncd.errors import MemsyncdError


def open_file(file: Path | str) -> None:
    # On Debian, `open` can be a program that opens a virtual console.
    opener = "open" if sys.platform == "darwin" else "xdg-open"
    if shutil.which(opener):
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(
            [opener, file], stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True
        )
        # Some desktops return at once, and others only when the browser is closed.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(3)
        if not process.returncode:
            return
    raise MemsyncdError(f"`{opener}` could not open {file}. Open it yourself.")
