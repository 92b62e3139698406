"""Keeps the plugin and the pinned notes in Claude Code's config folders as config says."""

from memsyncd.claude import imports, layout, plugin
from memsyncd.fs import walk
from memsyncd.store.apply import Change, digest
from memsyncd.vault.root import Vault


def keep_current(vault: Vault, *, repoint: bool = False) -> None:
    """`repoint` makes the plugin run this installation of memsyncd, even if it has another."""
    settings = vault.config
    pinned = [vault.root / path for path in settings.agent.pins if settings.links.enabled]
    for folder in layout.config_dirs(settings.links.claude_dirs):
        if settings.links.enabled and settings.agent.plugin:
            plugin.install(folder, repoint)
        else:
            plugin.remove(folder)
        file = (folder / imports.FILE_NAME).resolve()  # Often a symlink into dotfiles.
        old = walk.read(file)
        vault.store.apply([Change(str(file), digest(old), imports.with_imports(old, pinned))])
