"""Gives each project one folder on all machines, by renaming ours before notes are compared."""

import itertools
import os
import posixpath
from collections.abc import Mapping

from memsyncd.links.catalog import Catalog, entry_in
from memsyncd.vault.names import fold
from memsyncd.vault.root import Vault


def renames(
    vault: Vault, catalog: Catalog, new_notes: Mapping[str, bytes]
) -> list[tuple[str, str]]:
    """`new_notes` are the project notes that have appeared on the remote. Its names win."""
    arriving = [entry for path, data in new_notes.items() if (entry := entry_in(path, data))]
    taken = {fold(entry.folder) for entry in arriving}
    aside, joining = [], []
    for ours in catalog.every_entry():
        if not (vault.root / ours.folder).is_dir():
            continue
        same = next(
            (each for each in arriving if set(each.identities) & set(ours.identities)), None
        )
        if same and same.folder != ours.folder:
            joining.append((ours.folder, same.folder))
        elif not same and fold(ours.folder) in taken:
            numbered = (f"{ours.folder}-{number}" for number in itertools.count(2))
            free = next(
                f
                for f in numbered
                if fold(f) not in taken and catalog.free_folder(posixpath.basename(f))
            )
            aside.append((ours.folder, free))
    # One at a time would do, but a name must be given up before it is taken.
    return aside or [(old, new) for old, new in joining if not os.path.lexists(vault.root / new)]
