"""What the board may name. It is a note, so Claude may be able to read it."""

import re
from pathlib import Path
from urllib.parse import unquote

from memsyncd.links import identity, privacy
from memsyncd.links.catalog import Catalog
from memsyncd.links.records import Records
from memsyncd.upkeep.board import github
from memsyncd.upkeep.board.cards import mentions
from memsyncd.vault.root import Vault

_SOURCE = re.compile(r"(?:\[\[([^\[\]|]+)(?:\|[^\[\]]*)?\]\]|\]\(([^():]+)\))\)?$")


class Limits:
    def __init__(self, vault: Vault) -> None:
        chosen, records, catalog = vault.config, Records(), Catalog(vault)
        self._globs = chosen.links.exclude
        self.hidden = privacy.hidden_paths(vault, records, catalog)
        links = [link for link in records.links.values() if link.vault == chosen.vault.id]
        self.linked = [link for link in links if link.folder not in self.hidden]
        self._barred = {*chosen.links.private, *chosen.links.unlinked}
        for link in links:
            if link.folder in self.hidden:
                self._barred.update(link.aliases, [link.identity])
        for entry in catalog.every_entry():
            if entry.folder in self.hidden:
                self._barred.update(entry.identities)
        for root, (_, who) in records.origins.items():
            if identity.exclusion(chosen, Path(root), who):
                self._barred.add(who)

    def bars_origin(self, origin: str) -> bool:
        return origin in self._barred or bool(identity.first_match(self._globs, Path(), origin))

    def bars_text(self, text: str) -> bool:
        origins = map(github.origin_in, github.PULL_URL.finditer(text))
        return mentions(unquote(text), self.hidden) or any(map(self.bars_origin, origins))


def source_of(text: str) -> str | None:
    """The note that a card's closing link leads to."""
    link = _SOURCE.search(text)
    return link and (f"{link[1]}.md" if link[1] else unquote(link[2]))
