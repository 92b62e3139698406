"""A folder's `index.md`: one line per note, between markers."""

import posixpath
from collections.abc import Collection

from memsyncd.fs import walk
from memsyncd.index import paths
from memsyncd.index.database import Index
from memsyncd.index.search import Filters, search
from memsyncd.index.sight import Sight
from memsyncd.store.apply import Change, digest
from memsyncd.vault import generated
from memsyncd.vault.generated import plain, wikilink
from memsyncd.vault.root import Vault

NAME, BLOCK = "index.md", "index"


def is_managed(vault: Vault, folder: str) -> bool:
    file = vault.root / folder / NAME
    text = b"" if walk.is_evicted(file) else walk.read(file) or b""
    return f"<!-- memsyncd:{BLOCK} -->".encode() in text


def managed_above(index: Index, changed: Collection[str] | None) -> list[str]:
    """The folders whose index a change of these paths may outdate."""
    rows = index.db.execute("SELECT path FROM files WHERE stem_key = ?", (paths.stem_key(NAME),))
    folders = sorted({posixpath.dirname(paths.decode(path)) for (path,) in rows})
    affected = (
        folder
        for folder in folders
        if changed is None
        or walk.within(folder, changed)
        or any(walk.within(path, (folder,)) for path in changed)
    )
    return [folder for folder in affected if is_managed(index.vault, folder)]


def change_for(index: Index, folder: str, hidden: Collection[str]) -> Change:
    path = posixpath.join(folder, NAME)
    # An index inside a private project is private itself, and may list it.
    sight = Sight((folder,), tuple(each for each in hidden if not walk.within(folder, (each,))))
    hits = sorted(search(index, "", Filters(), sight, 2**31), key=lambda hit: hit.path.casefold())
    lines = [
        f"- {wikilink(hit.path, hit.title)}"
        + (
            f": {plain(hit.description, 150)}"
            if hit.description and not hit.path.endswith("/" + NAME)
            else ""
        )
        for hit in hits
        if hit.path != path
    ]
    old = index.vault.read(path)
    return Change(path, digest(old), generated.with_block(old or b"", BLOCK, "\n".join(lines)))
