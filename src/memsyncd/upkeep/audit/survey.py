"""What the rules know of the vault: the index's rows, and the notes' text when they ask for it."""

import datetime
import posixpath
import re
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from memsyncd.fs import walk
from memsyncd.index import paths
from memsyncd.index.database import Index
from memsyncd.index.resolver import Resolver
from memsyncd.index.sight import Sight
from memsyncd.upkeep.daily import DailyNotes
from memsyncd.vault import note
from memsyncd.vault.names import fold

MEMORY_INDEX = "MEMORY.md"
DAILY_BLOCK = "audit"
MIN_NOTES_FOR_A_HABIT = 5
_TEMPLATE = re.compile(r"(?:\A|/)templates/| template\.md\Z", re.I)


class Entry(NamedTuple):
    title: str
    summary: str
    mtime: float
    properties: dict[str, list[str]]  # Names and values are case-folded.


class Edge(NamedTuple):
    source: str
    line: int
    target: str  # As it was written.
    found: str | None
    markdown: bool
    embed: bool


class Survey:
    def __init__(self, index: Index, sight: Sight, projects: dict[str, str]) -> None:
        """`projects` maps each linked memory folder to its checkout."""
        self.root, self.config = index.vault.root, index.vault.config
        self.projects, self.today = projects, datetime.date.today()
        self._daily = DailyNotes(index.vault)
        self._data: dict[str, bytes] = {}
        self.unknown = walk.walk(self.root).unknown()
        self.by_stem: dict[bytes, list[str]] = defaultdict(list)
        self.notes: dict[str, Entry] = {}
        with index.transaction(writing=False):
            self._load_files(index, sight)
            self.edges = self._load_edges(index, sight)

    def _load_files(self, index: Index, sight: Sight) -> None:
        test, values = paths.visible(*sight)
        properties: dict[int, dict[str, list[str]]] = defaultdict(dict)
        for file, name, value in index.db.execute("SELECT id, name, value FROM properties"):
            properties[file].setdefault(paths.decode(name), []).append(paths.decode(value))
        for file, name, stem, mtime, title, summary in index.db.execute(
            "SELECT id, path, stem_key, mtime, title, summary FROM files "
            f"LEFT JOIN notes USING (id) WHERE {test} ORDER BY path",
            values,
        ):
            self.by_stem[stem].append(path := paths.decode(name))
            if title is not None and not walk.within(path, self.unknown):
                self.notes[path] = Entry(title, summary, mtime, properties[file])

    def _load_edges(self, index: Index, sight: Sight) -> list[Edge]:
        resolver, (test, values) = Resolver(index, sight), paths.visible(*sight)
        edges = []
        found: dict[tuple[str, str, int], str | None] = {}
        for name, line, target, markdown, embed in index.db.execute(
            "SELECT path, line, target, markdown, embed FROM links JOIN files USING (id) "
            f"WHERE target != '' AND {test} ORDER BY path, number",
            values,
        ):
            source = paths.decode(name)
            if (key := (source.rpartition("/")[0], target, markdown)) not in found:
                found[key] = resolver.resolve(target, source, markdown=markdown)
            edges.append(Edge(source, line, target, found[key], bool(markdown), bool(embed)))
        return edges

    def data(self, path: str) -> bytes:
        """As UTF-8 with plain line ends. Empty for a note that cannot be read here."""
        if path not in self._data:
            try:
                with open(f"{self.root}/{path}" if path in self.notes else "", "rb") as file:
                    data = note.as_utf8(file.read(note.MAX_NOTE_BYTES))
            except OSError:
                data = b""
            self._data[path] = data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        return self._data[path]

    def text(self, path: str) -> str:
        return self.data(path).decode(errors="replace")

    def line_with(self, path: str, *texts: str) -> int:
        """The first line with the first of these that the note has."""
        text = fold(self.text(path))
        at = next((at for each in texts if (at := text.find(fold(each))) >= 0), 0)
        return text.count("\n", 0, at) + 1

    def age_in_days(self, path: str) -> int:
        return (self.today - datetime.date.fromtimestamp(max(self.notes[path].mtime, 0))).days

    def memory_folder(self, path: str) -> str | None:
        top = self.config.folders.memory + "/"
        if path.startswith(top) and (end := path.find("/", len(top))) > 0:
            return path[:end]
        while self.projects and (path := path.rpartition("/")[0]):
            if path in self.projects:
                return path
        return None

    @cached_property
    def memories(self) -> dict[str, list[str]]:
        """Each memory folder's notes, without its MEMORY.md."""
        folders: dict[str, list[str]] = {}
        for path in self.notes:
            if folder := self.memory_folder(path):
                folders.setdefault(folder, []).extend({path} - {f"{folder}/{MEMORY_INDEX}"})
        return folders

    @cached_property
    def daily_notes(self) -> set[str]:
        return {path for path, _ in self._daily.until(self.today)}

    @cached_property
    def authored(self) -> dict[str, Entry]:
        """Without templates, whose gaps are meant, and records, which nobody goes back to mend."""
        folders, upkeep = self.config.folders, self.config.upkeep
        tops = {folders.templates, folders.sessions, upkeep.board, upkeep.review_note} - {""}
        return {
            path: entry
            for path, entry in self.notes.items()
            if not walk.within(path, tops)
            and path not in self.daily_notes
            and not _TEMPLATE.search(path)
        }

    @cached_property
    def ordinary(self) -> dict[str, Entry]:
        """The notes that hold content of their own, to which conventions apply."""
        special = {MEMORY_INDEX, "index.md", "CLAUDE.md", "hot.md", "README.md"}
        return {
            path: entry
            for path, entry in self.authored.items()
            if posixpath.basename(path) not in special
            and posixpath.dirname(path) != self.config.folders.memory
            and not walk.within(path, (self.config.folders.scratch,))
            and path != self.taxonomy_note
        }

    @property
    def taxonomy_note(self) -> str:
        return self.config.upkeep.taxonomy.removesuffix(".md") + ".md"


def is_a_habit(following: int, total: int) -> bool:
    return total >= MIN_NOTES_FOR_A_HABIT and following >= 0.8 * total
