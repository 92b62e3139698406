"""`memsyncd forget`: the one way to destroy."""

import os
import posixpath
import shutil
from dataclasses import dataclass
from pathlib import Path

from memsyncd import places
from memsyncd.engine import sync, unlink
from memsyncd.engine.session import Session
from memsyncd.errors import MemsyncdError
from memsyncd.fs import walk
from memsyncd.hazards.copy_names import read_name
from memsyncd.history import erase, index_lock, location
from memsyncd.history.repo import Repo
from memsyncd.links import survey
from memsyncd.links.plan import Step
from memsyncd.links.reconcile import Reconciler
from memsyncd.links.release import release
from memsyncd.store.apply import Change, digest
from memsyncd.vault.merge import INDEX_NAME, repoint_entries
from memsyncd.vault.root import Vault


@dataclass(frozen=True, slots=True)
class Erasure:
    paths: tuple[str, ...]  # With former names and conflict copies.
    projects: tuple[Step, ...]
    files: tuple[str, ...]
    kept_copies: int
    commits: int
    out_of_reach: tuple[str, ...]


def plan(session: Session, typed: str) -> Erasure:
    vault, repo = session.vault, Repo(session.vault)
    reconciler = Reconciler(vault, session.state)
    steps, catalog = reconciler.preview(), reconciler.context.catalog
    named = {_folder_of(step) for step in unlink.named(steps, typed)} - {None, "."}
    top = named.pop() if named else catalog.folder_named(typed) or vault.locate(typed)
    if not top or top.split("/")[0] in (".git", ".memsyncd"):
        raise MemsyncdError("`forget` takes a project or a note, not the vault or its own files.")
    projects = [step for step in steps if walk.within(_folder_of(step) or "", (top,))]
    notes = (catalog.note_of(folder) for folder in {top, *map(_folder_of, projects)} if folder)
    paths = {top, *filter(None, notes)}
    paths |= erase.former_names(repo, paths)
    paths |= _conflict_copies(vault, paths)
    head = repo.tip().commit
    erasure = Erasure(
        tuple(sorted(paths)),
        tuple(projects),
        tuple(sorted(walk.walk(vault.root, paths).files)),
        sum(len(versions) for path in paths for versions in vault.store.kept.below(path)),
        len(erase.touching(repo, paths, head)) if head else 0,
        tuple(_out_of_reach(repo, paths, steps)),
    )
    if not (erasure.files or erasure.kept_copies or erasure.commits or projects):
        raise MemsyncdError(f"memsyncd holds nothing under `{typed}`. See `memsyncd status`.")
    return erasure


def carry_out(session: Session, erasure: Erasure) -> None:
    repo = Repo(session.vault)
    index_lock.recover(repo)
    repo.require_idle(repo.tip())
    if erasure.projects:
        _cut_loose(session, erasure.projects)
    vault = session.vault
    for path in erasure.paths:
        _remove_index_entry(vault, path)
    vault.store.recover(linger=0)
    erase.erase(repo, erasure.paths)
    for path in erasure.paths:
        _destroy(vault.root / path)
        vault.store.kept.destroy(path)
    session.state.erase()
    sync.link_projects(session)
    sync.save(session)


def _folder_of(step: Step) -> str | None:
    return step.folder or (step.link.folder if step.link else None)


def _cut_loose(session: Session, projects: tuple[Step, ...]) -> None:
    """Exclude and unlink, handing nothing back: otherwise the next pass would link it again."""
    unlink.exclude(session, projects, [])
    context = Reconciler(session.vault, session.state).context
    folders = set(map(_folder_of, projects))
    for step in projects:
        if step.link and step.link.active:
            release(context, step, hand_back=False)
    for link in list(context.records.links.values()):
        if link.folder in folders:
            context.records.drop(link.root)


def _destroy(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def _remove_index_entry(vault: Vault, path: str) -> None:
    folder, name = posixpath.split(path)
    index = posixpath.join(folder, INDEX_NAME)
    if index != path and (old := vault.read(index)):
        vault.store.apply([Change(index, digest(old), repoint_entries(old, name, None))])


def _conflict_copies(vault: Vault, paths: set[str]) -> set[str]:
    """Copies beside these paths, in the vault or in the kept store, that are still not notes."""
    copies = set()
    for folder in {posixpath.dirname(path) for path in paths}:
        for base in filter(Path.is_dir, (vault.root / folder, vault.store.kept.root / folder)):
            for name in os.listdir(base):
                path, named = posixpath.join(folder, name), read_name(name, vault.provider)
                if not named or f"conflict:{path}" in vault.config.hazards.accepted:
                    continue
                was_held = any(k.reason == "conflict" for k in vault.store.kept.versions(path))
                originals = {posixpath.join(folder, each) for each in named.originals}
                if originals & paths and (named.is_certain or was_held):
                    copies.add(path)
    return copies


def _out_of_reach(repo: Repo, paths: set[str], steps: list[Step]) -> list[str]:
    vault = repo.vault
    copies = ["Claude Code's transcripts, other notes that quote it, and your own backups"]
    if any((vault.root / posixpath.dirname(path) / INDEX_NAME).exists() for path in paths):
        copies.append(f"its one-line entry in earlier versions of {INDEX_NAME}")
    if vault.provider:
        copies.append(f"{vault.provider}'s trash and version history, and your other devices")
    if (vault.root / ".obsidian").is_dir():
        copies.append("Obsidian's File recovery snapshots and its .trash folder")
    if users := location.users_repository(vault.root):
        copies.append(f"whatever you committed or pushed from {places.tilde(users.checkout.top)}")
    elif repo.is_outside and (vault.root / ".git").exists():
        copies.append(f"the repository at {places.tilde(vault.root / '.git')}")
    copies += [f"your git ref {ref}" for ref in erase.other_refs_with(repo, paths)]
    copies += [f"the damaged history at {old}" for old in erase.set_aside_histories(repo)]
    for step in steps:
        folder = _folder_of(step) or ""
        if walk.within(folder, paths) or any(walk.within(path, (folder,)) for path in paths):
            formers = map(Path, step.link.former_targets if step.link else ())
            others = [*survey.real_folders(step.project.slots), *filter(Path.is_dir, formers)]
            copies += [f"the folder {places.tilde(other)}" for other in others]
    return copies
