"""Copies the notes that no commit may have seen yet into the kept store."""

import contextlib
import stat
from collections.abc import Collection

from memsyncd.fs import walk
from memsyncd.hazards import files
from memsyncd.hazards.copy_names import read_name
from memsyncd.vault.root import Vault


def keep(vault: Vault, scope: Collection[str], changed_after_ns: int = 0) -> None:
    for path, info in walk.walk(vault.root, scope).files.items():
        if info.ctime_ns < changed_after_ns or not stat.S_ISREG(info.mode):
            continue
        if files.oversize(vault.config, path, info.size):
            continue
        with contextlib.suppress(PermissionError):  # The next pass reports it.
            if data := vault.read(path):
                vault.store.kept.copy(path, data, info.mtime_ns, "saved")


def worth_keeping(paths: Collection[str], memory_folders: Collection[str]) -> set[str]:
    """Narrow changed paths to memory notes and conflict copies."""
    chosen = {folder for folder in memory_folders if walk.within(folder, paths)}
    for path in paths:
        if walk.within(path, memory_folders) or read_name(path.rpartition("/")[2], None):
            chosen.add(path)
    return chosen
