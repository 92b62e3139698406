"""Every version of a note that can be had back, from history and the kept store as one list."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from memsyncd.errors import GitError
from memsyncd.fs.noise import is_noise
from memsyncd.history import log
from memsyncd.history.repo import EXECUTABLE, FILE, Repo

KEPT_PREFIX = "kept:"


@dataclass(frozen=True, slots=True)
class Version:
    id: str  # What `restore --at` takes.
    time: float
    what: str
    read: Callable[[], bytes] | None  # None where the note was removed.
    executable: bool = False
    depth: int = 0  # How many of the listed commits are newer. Times can tie; this cannot.

    @property
    def is_kept(self) -> bool:
        return self.id.startswith(KEPT_PREFIX)


def versions_below(repo: Repo, top: str) -> dict[str, list[Version]]:
    """Each note's versions, newest first. A kept copy of committed bytes is listed once."""
    found: dict[str, list[Version]] = {}
    committed = set()
    try:
        commits = log.commits(repo, [top])
    except GitError:  # With history damaged, the kept copies matter most.
        commits = []
    for depth, commit in enumerate(commits):
        for change in commit.changes:
            if change.blob is None or change.mode in (FILE, EXECUTABLE):
                read = partial(repo.read, change.path, change.blob) if change.blob else None
                version = Version(
                    commit.revision[:10],
                    commit.time,
                    commit.subject,
                    read,
                    change.mode == EXECUTABLE,
                    depth,
                )
                found.setdefault(change.path, []).append(version)
                committed.add((change.path, change.blob))
    for copies in repo.vault.store.kept.below(top):
        for kept in copies:
            if is_noise(kept.path):
                continue
            if committed and (kept.path, repo.blob_id(kept.file.read_bytes())) in committed:
                continue
            # A displaced file is kept when it stops being current; its mtime says when it began.
            when = (
                min(kept.time, kept.file.stat().st_mtime) if kept.reason != "saved" else kept.time
            )
            version = Version(KEPT_PREFIX + kept.file.name, when, kept.reason, kept.file.read_bytes)
            versions = found.setdefault(kept.path, [])
            at = next((i for i, other in enumerate(versions) if other.time <= when), len(versions))
            versions.insert(at, version)
    return found
