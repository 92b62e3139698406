"""The kept store: raw copies of notes, outside the vault and outside git.

A version is the file `<note's path>/<time>-<reason>`, so any file manager can get it back.
"""

import errno
import os
import re
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from memsyncd.fs import atomic

KEEP_DAYS = 90
OUTSIDE = ".memsyncd/outside"  # Files that were never in the vault are kept below this.
_STAMP = "%Y%m%dT%H%M%S.%fZ"
_VERSION = re.compile(r"(\d{8}T\d{6}\.\d{6}Z)-([a-z]+)")


@dataclass(frozen=True, slots=True)
class Kept:
    path: str
    file: Path
    time: float
    reason: str


class KeptStore:
    def __init__(self, root: Path) -> None:
        self.root = root

    def versions(self, path: str) -> list[Kept]:
        """One note's versions, newest first."""
        try:
            return self._parse(path, os.listdir(self.root / path))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def below(self, path: str) -> Iterator[list[Kept]]:
        """The versions of each note at or below a path."""
        for folder, _, names in os.walk(self.root / path):
            if versions := self._parse(os.path.relpath(folder, self.root), names):
                yield versions

    def copy(self, path: str, data: bytes, mtime_ns: int | None, reason: str) -> None:
        """Keep these bytes, unless they are the newest version already."""
        newest = self.versions(path)[:1]
        if not newest or newest[0].reason != reason or newest[0].file.read_bytes() != data:
            slot = self._slot(path, reason)
            atomic.replace(slot, data, mtime_ns=mtime_ns)
            atomic.sync_folder(slot.parent)

    def take(self, file: Path, path: str, reason: str) -> bool:
        """Move a displaced file in, so that a writer who still has it open writes to us.

        From another file system it can only be copied. Then it stays, and False is returned.
        """
        try:
            file.rename(self._slot(path, reason))
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            self.copy(path, file.read_bytes(), file.stat().st_mtime_ns, reason)
            return False
        return True

    def expire(self, vault: Path) -> None:
        """Drop old versions, but not the last one of a note that still exists."""
        oldest = time.time() - KEEP_DAYS * 86400
        for versions in list(self.below("")):
            spared = 1 if os.path.lexists(vault / versions[0].path) else 0
            for version in versions[spared:]:
                if version.time < oldest:
                    version.file.unlink()
            if versions[0].time < oldest and not os.listdir(versions[0].file.parent):
                versions[0].file.parent.rmdir()

    def destroy(self, path: str) -> None:
        if (self.root / path).is_dir():
            shutil.rmtree(self.root / path)

    def _slot(self, path: str, reason: str) -> Path:
        (self.root / path).mkdir(parents=True, exist_ok=True)
        return self.root / path / f"{datetime.now(UTC).strftime(_STAMP)}-{reason}"

    def _parse(self, path: str, names: list[str]) -> list[Kept]:
        matches = filter(None, map(_VERSION.fullmatch, sorted(names, reverse=True)))
        return [
            Kept(path, self.root / path / m[0], datetime.fromisoformat(m[1]).timestamp(), m[2])
            for m in matches
        ]
