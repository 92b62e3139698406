"""Reads history back: commits, and the versions of each note."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memsyncd import git
from memsyncd.history.filters import Filters
from memsyncd.history.git_dir import FILE
from memsyncd.history.repo import Repo

SURELY_RENAMED = 90
_ACTIONS = {"A": "add", "C": "add", "D": "remove", "R": "rename"}


class FileChange(NamedTuple):
    action: str
    path: str
    blob: str | None  # None once removed.
    mode: str = FILE
    old_path: str | None = None
    old_blob: str | None = None


@dataclass(frozen=True, slots=True)
class Commit:
    revision: str
    time: int
    subject: str
    changes: list[FileChange]


def commits(
    repo: Repo,
    paths: Sequence[str] = (),
    *,
    since: float | None = None,
    limit: int | None = None,
    alike_percent: int | None = None,
    follow: bool = False,
) -> list[Commit]:
    """The commits that touch these files or folders, newest first.

    With `alike_percent`, a removed and an added file that much alike are one rename.
    """
    head = repo.tip().commit
    if head is None:
        return []
    args = ["log", "--format=%H %ct %s", "-z", "--raw", "--root", "--no-abbrev", "--no-color"]
    args += ["--no-show-signature", "--first-parent", "--diff-merges=first-parent"]
    args += [f"-M{alike_percent}%" if alike_percent else "--no-renames"]
    args += ["--follow" if follow else "--no-follow"]
    args += [f"--max-age={max(int(since), 0)}"] if since is not None else []
    args += [f"--max-count={limit}"] if limit else []
    output = repo.run(*args, head, "--", *filter(None, paths), GIT_LITERAL_PATHSPECS="1")
    found: list[Commit] = []
    fields = iter(git.split_fields(output))
    for field in fields:
        if not field.lstrip("\n").startswith(":"):
            revision, time, subject = field.lstrip("\n").split(" ", 2)
            found.append(Commit(revision, int(time), subject, []))
            continue
        _, mode, old_blob, blob, status = field.split()
        old_path = next(fields) if status[0] in "RC" else None
        action = _ACTIONS.get(status[0], "update")
        found[-1].changes.append(
            FileChange(
                action,
                next(fields),
                None if action == "remove" else blob,
                mode,
                old_path if action == "rename" else None,
                None if action == "add" else old_blob,
            )
        )
    return found


def versions_until(repo: Repo, path: str, time: float, limit: int) -> list[bytes]:
    """What was committed of one note up to that time, newest first."""
    blobs = [
        change.blob
        for commit in commits(repo, [path], limit=limit)
        for change in commit.changes
        if change.blob and change.path == path and commit.time <= time
    ]
    if Filters(repo, [path]).apply_to(path, b"\r\n"):
        return [repo.read(path, blob) for blob in blobs]
    stored = repo.blobs(blobs)
    return [stored[blob] for blob in blobs]
