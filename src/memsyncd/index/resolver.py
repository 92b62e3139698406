"""Which file a link means: as Obsidian decides it, and also by a memory's `name:`."""

import posixpath

from memsyncd.index import paths
from memsyncd.index.database import Index
from memsyncd.index.sight import Sight


class Resolver:
    """Files out of sight do not exist for it. It remembers its look-ups, so keep it briefly."""

    def __init__(self, index: Index, sight: Sight) -> None:
        self._db, self._visible = index.db, paths.visible(*sight)
        self._found: dict[tuple[str, bytes], list[tuple[str, bytes]]] = {}

    def resolve(self, target: str, source: str, *, markdown: bool = False) -> str | None:
        if not target:
            return source or None
        folder = posixpath.dirname(source)
        files = self._having("stem_key", paths.stem_key(target))
        beside = posixpath.normpath(posixpath.join(folder, target)).lstrip("/")
        if target.startswith(("./", "../", "/")):
            return _at(beside, files)
        # A Markdown link is relative first, as it is everywhere else.
        first, second = (beside, target) if markdown else (target, beside)
        if found := _at(first, files) or _at(second, files):
            return found
        named = [path for path, _ in self._having("name_key", paths.key(target))]
        # Projects reuse slugs, so a memory's neighbour comes before another project's file.
        nearby = (path for path in named if posixpath.dirname(path) == folder)
        ending = b"/" + paths.key(target)
        anywhere = (path for path, key in files if key.endswith((ending, ending + b".md")))
        return next(nearby, None) or next(anywhere, None) or next(iter(named), None)

    def _having(self, column: str, key: bytes) -> list[tuple[str, bytes]]:
        """Paths and their keys, the shortest first."""
        if (column, key) not in self._found:
            test, values = self._visible
            tables = "files" if column == "stem_key" else "notes JOIN files USING (id)"
            rows = self._db.execute(
                f"SELECT path, key FROM {tables} WHERE {column} = ? AND {test}", (key, *values)
            )
            found = [(paths.decode(path), folded) for path, folded in rows]
            self._found[column, key] = sorted(found, key=lambda each: (len(each[0]), each[0]))
        return self._found[column, key]


def _at(wanted: str, files: list[tuple[str, bytes]]) -> str | None:
    key = paths.key(wanted)
    alike = [path for path, folded in files if folded in (key, key + b".md")]
    exact = (path for path in alike if path in (wanted, wanted + ".md"))
    return next(exact, None) or next(iter(alike), None)
