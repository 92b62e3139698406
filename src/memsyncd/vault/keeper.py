"""Of the machines that see one cloud vault, one makes the scheduled edits."""

import os
import socket

from memsyncd import places
from memsyncd.fs import atomic, walk
from memsyncd.vault.root import MARKER_FOLDER, Vault


def _this_machine() -> bytes:
    """A host's name alone will not do: macOS changes it, and two machines can share one."""
    file = places.private(places.data_dir()) / "machine"
    if not file.exists():
        atomic.replace(file, f"{socket.gethostname()} {os.urandom(4).hex()}\n".encode())
    return file.read_bytes()


def is_keeper(vault: Vault) -> bool:
    file = vault.root / MARKER_FOLDER / "keeper"
    return not walk.is_evicted(file) and walk.read(file) in (None, _this_machine())


def claim(vault: Vault, *, from_another: bool) -> None:
    file = vault.root / MARKER_FOLDER / "keeper"
    if (from_another or is_keeper(vault)) and walk.read(file) != _this_machine():
        atomic.replace(file, _this_machine(), mode=0o644)
