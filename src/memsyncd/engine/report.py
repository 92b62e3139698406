"""`memsyncd log`: what was learned, when, and in which project."""

from dataclasses import dataclass

from memsyncd.engine import sync
from memsyncd.errors import MemsyncdError
from memsyncd.history import log, message
from memsyncd.history.git_dir import SUBMODULE
from memsyncd.history.repo import Repo
from memsyncd.vault import credentials, header
from memsyncd.vault.compare import diff
from memsyncd.vault.merge import is_index
from memsyncd.vault.root import Vault

MAX_DESCRIPTIONS = 300  # Each costs a git process.


@dataclass(frozen=True, slots=True)
class Learned:
    action: str
    path: str
    old_path: str | None
    project: str | None
    description: str


@dataclass(frozen=True, slots=True)
class LogEntry:
    revision: str
    time: int
    message: str
    changes: list[Learned]
    diff: str | None


def entries(
    vault: Vault, paths: list[str], since: float | None, limit: int | None, with_diff: bool
) -> list[LogEntry]:
    repo, memory = Repo(vault), vault.config.folders.memory
    adopted = sync.memory_folders(vault) - {memory}
    follow = len(paths) == 1 and (vault.root / paths[0]).is_file()
    commits = log.commits(
        repo, paths, since=since, limit=limit, alike_percent=log.SURELY_RENAMED, follow=follow
    )
    if paths and not commits and since is None:
        raise MemsyncdError(f"History has nothing for {paths[0]}. Paths are relative to the vault.")
    descriptions: dict[str, str] = {}

    def learned(change: log.FileChange) -> Learned:
        project = message.project_of(change.path, memory, adopted)
        is_memory = project and change.path.lower().endswith(".md") and not is_index(change.path)
        blob = change.blob if is_memory and change.mode != SUBMODULE else None
        if blob and blob not in descriptions and len(descriptions) < MAX_DESCRIPTIONS:
            descriptions[blob] = _description(repo.read(change.path, blob))
        description = descriptions.get(blob or "", "")
        return Learned(change.action, change.path, change.old_path, project, description)

    def patch(change: log.FileChange) -> str:
        sides = ((change.old_path or change.path, change.old_blob), (change.path, change.blob))
        old, new = (repo.read(path, blob) if blob else None for path, blob in sides)
        return diff(old, new, sides[0][0], change.path)

    return [
        LogEntry(
            commit.revision,
            commit.time,
            commit.subject,
            list(map(learned, commit.changes)),
            "\n".join(patch(c) for c in commit.changes if c.mode != SUBMODULE)
            if with_diff
            else None,
        )
        for commit in commits
    ]


def _description(note: bytes) -> str:
    description = header.texts(header.read_header(note).get("description"))
    return " ".join(credentials.mask_text(description[0]).split()) if description else ""
