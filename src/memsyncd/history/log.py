"""Reads history back: commits, and the versions of each note."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memsyncd import git
from memsyncd.history.repo import FILE, Repo

_ACTIONS = {"A": "add", "D": "remove", "R": "rename"}


class FileChange(NamedTuple):
    action: str
    path: str
    blob: str | None  # None once removed.
    mode: str = FILE
    old_path: str | None = None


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
    renames: bool = False,
    follow: bool = False,
) -> list[Commit]:
    """The commits that touch these files or folders, newest first."""
    head = repo.tip().commit
    if head is None:
        return []
    args = ["log", "--format=%H %ct %s", "-z", "--raw", "--root", "--no-abbrev", "--no-color"]
    args += ["--no-show-signature", "--first-parent", "--diff-merges=first-parent"]
    args += ["-M" if renames else "--no-renames", "--follow" if follow else "--no-follow"]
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
        _, mode, _, blob, status = field.split()
        old_path = next(fields) if status[0] in "RC" else None
        action = _ACTIONS.get(status[0], "add" if status[0] == "C" else "update")
        change = FileChange(action, next(fields), None if status == "D" else blob, mode, old_path)
        found[-1].changes.append(change if action == "rename" else change._replace(old_path=None))
    return found


def patch(repo: Repo, revision: str, paths: Sequence[str]) -> bytes:
    args = ("-c", "core.quotePath=false", "show", "--format=", "--no-color", "--no-ext-diff", "-M")
    return repo.run(*args, "--first-parent", revision, "--", *paths, GIT_LITERAL_PATHSPECS="1")


def recent_versions(repo: Repo, path: str, limit: int) -> list[bytes]:
    changes = (change for commit in commits(repo, [path], limit=limit) for change in commit.changes)
    return [repo.read(path, each.blob) for each in changes if each.blob and each.path == path]
