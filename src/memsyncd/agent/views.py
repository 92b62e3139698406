"""A project's view, from a cache that holds while the files behind it are unchanged."""

import binascii
import json
import os

from memsyncd import xdg
from memsyncd.vault.view import View


def current(cwd: str) -> View:
    """Raises if memsyncd is not set up, its config is invalid or the vault is missing."""
    file = f"{xdg.state_dir()}/views/{binascii.crc32(os.fsencode(cwd)):08x}.json"
    try:
        with open(file, "rb") as cache:
            cached_for, fields = json.load(cache)
        if cached_for == cwd and (view := View(**fields)).is_current():
            return view
    except (OSError, ValueError):
        pass
    return _work_out(cwd, file)


def _work_out(cwd: str, file: str) -> View:
    import contextlib
    from pathlib import Path

    from memsyncd import places
    from memsyncd.engine.visibility import view_from
    from memsyncd.fs import atomic, cloud

    cloud.download_on_read(False)
    view = view_from(Path(cwd))
    with contextlib.suppress(OSError):
        places.private(places.private(places.state_dir()) / "views")
        atomic.replace(Path(file), json.dumps([cwd, vars(view)]).encode())
    return view
