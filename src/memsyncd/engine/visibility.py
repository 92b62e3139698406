"""The one rule for what the agent sees: its own folders and the shared ones, less the projects
that are private or unlinked. Hooks, the MCP server and `status --project` all ask here."""

import os
from pathlib import Path
from typing import Any

from memsyncd import config, git, places
from memsyncd.claude import layout, settings
from memsyncd.fs.noise import PROJECT_MARKER
from memsyncd.index.database import file_of
from memsyncd.links import identity
from memsyncd.links.catalog import Catalog
from memsyncd.links.records import Link, Records
from memsyncd.vault.root import MARKER_FOLDER, Vault
from memsyncd.vault.view import View, stamp

WHOLE_VAULT = "."
SWITCHES = ("briefing", "recall", "logs")
PIN_SEPARATOR = ": "


def view_from(cwd: Path) -> View:
    """For a session that started in this folder. An invalid config raises: it shows nothing."""
    root = layout.home_of(cwd).root
    checkout = git.checkout_around(root)
    # Stamped before they are read, so that a change meanwhile makes the view stale.
    files = [places.config_file(), places.data_dir() / "links.json", root / settings.LOCAL_FILE]
    files.append(checkout.common_dir / "config" if checkout else cwd / ".git")
    stamps = [(str(file), stamp(str(file))) for file in files]
    vault, records = Vault.open(config.load()), Records()
    chosen, catalog = vault.config, Catalog(vault)
    links = [link for link in records.links.values() if link.vault == chosen.vault.id]
    hidden = records.private_folders(chosen) | (
        {link.folder for link in links if not link.active}
        - {link.folder for link in links if link.active}
    )
    markers = (f"{folder}/{PROJECT_MARKER}" for folder in hidden)
    watched = (vault.root / path for path in (MARKER_FOLDER, chosen.folders.memory, *markers))
    stamps += [(str(file), stamp(str(file))) for file in watched]
    view = View(root=str(vault.root), read_only=_tops(chosen.agent.read_only), stamps=stamps)
    who = identity.identity_of(root, records.origins)
    if identity.exclusion(chosen, root, who):
        return view
    link = _link_of(root, who, links)
    folder = link.folder if link else catalog.folder_of(who)
    hidden -= {folder}
    for other in links:  # A folder that was renamed a moment ago is still private.
        if other.folder in hidden and not catalog.is_marked(other.folder):
            hidden.update(catalog.find_marked(other.marker))
    notes = [note for each in hidden for note in (catalog.note_of(each), f"{each}.md") if note]
    moved_out = [each.folder for each in links if each.active and each.folder not in hidden]
    names = {who, *(link.aliases if link else ())}
    pins = (pin.partition(PIN_SEPARATOR) for pin in chosen.agent.project_pins)
    view.agent_folders = list(chosen.folders.of_the_agent)
    view.agent_folders += [
        each for each in moved_out if not each.startswith(chosen.folders.memory + "/")
    ]
    view.include = view.agent_folders + _tops(chosen.agent.shared)
    view.exclude = sorted({*hidden, *notes})
    view.index_file = str(file_of(vault))
    view.memory, view.sessions = chosen.folders.memory, chosen.folders.sessions
    view.global_folder = catalog.folder_of(identity.HOME)
    view.project_folder, view.project_note = folder, folder and catalog.note_of(folder)
    view.is_linked = bool(link and _setting_of(root) == link.target)
    view.pinned = [path for owner, _, path in pins if owner in names]
    view.imported = list(chosen.agent.pins)
    view.switches = [name for name in SWITCHES if getattr(chosen.agent, name)]
    view.queue_folder = str(vault.data_dir / "notion/queue")
    return view


def _tops(folders: tuple[str, ...]) -> list[str]:
    paths = (os.path.normpath(folder).strip("/") for folder in folders)
    return ["" if path == WHOLE_VAULT else path for path in paths]


def _setting_of(root: Path) -> str | None:
    try:
        folder = settings.memory_directory(root / settings.LOCAL_FILE)
    except settings.InvalidSettings:
        return None
    return os.path.realpath(folder) if folder else None


def _link_of(root: Path, who: str, links: list[Link]) -> Link | None:
    """By its setting, which a moved project brings along, or else by path and identity."""
    target = _setting_of(root)
    active = sorted(
        (link for link in links if link.active), key=lambda link: link.root != str(root)
    )
    by_setting = (link for link in active if link.target == target)
    by_path = (link for link in active if link.root == str(root) and link.identity == who)
    return next(by_setting, None) or next(by_path, None)


def whereabouts(typed: str) -> dict[str, Any]:
    """Where a project's notes are, what carries them off the machine, and who can recall them."""
    from memsyncd.engine import unlink
    from memsyncd.links import exposure
    from memsyncd.links.reconcile import Reconciler

    vault = Vault.open(config.load())
    step = unlink.select(Reconciler(vault).preview(), [typed])[0]
    folder = step.folder if step.link or step.in_place else None
    has_left_a_copy = step.link and (vault.root / step.link.folder).is_dir()
    is_private = folder in Records().private_folders(vault.config)
    is_shared = bool(folder) and not is_private and vault.config.agent.plugin
    return step.as_json() | {
        "notes": str(vault.root / folder if folder else step.project.slots[0]),
        "private": is_private,
        "carriers": exposure.carriers(vault) if folder or has_left_a_copy else [],
        "recalled_by": "every project that is not excluded" if is_shared else "this project only",
    }
