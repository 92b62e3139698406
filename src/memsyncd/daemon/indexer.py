"""Keeps the search index current: a few notes here, many in a child."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator

from memsyncd.daemon.child import Child
from memsyncd.daemon.watch import inode_of
from memsyncd.engine import upkeep
from memsyncd.index import database, refresh, semantic
from memsyncd.index.database import Index
from memsyncd.store.apply import Change
from memsyncd.vault import keeper
from memsyncd.vault.root import Vault

MAX_NOTES_HERE, MAX_PATHS = 25, 1000
EMBED_EVERY_SECONDS = 120  # Each time costs a process that loads the model.


class Indexer:
    def __init__(self, wake_worker: Callable[[], None]) -> None:
        self._wake_worker, self._child = wake_worker, Child()
        self._lock, self._embed_at = threading.Lock(), 0.0
        self._paths: set[str] | None = set()
        self._open = contextlib.ExitStack()
        self._index: Index | None = None
        self._inode: int | None = None

    def changed(self, paths: Iterable[str] | None) -> None:
        with self._lock:
            if paths is None or self._paths is None or len(self._paths) > MAX_PATHS:
                self._paths = None
            else:
                self._paths.update(paths)
        self._wake_worker()

    def run(self, vault: Vault) -> list[Change]:
        """Return what the folders' `index.md` notes need, which is the keeper's to write."""
        if self._child.is_running:
            return []  # It wakes us when it ends.
        with self._lock:
            paths, self._paths = self._paths, set()
        if paths is not None and not paths:
            return []
        changes: list[Change] = []
        try:
            with self._closed_on_failure(vault) as index:
                is_done = refresh.refresh(index, paths, MAX_NOTES_HERE)
                changes = upkeep.refresh_indexes(index, paths) if is_done else []
                if is_done and time.monotonic() >= self._embed_at and semantic.is_behind(index):
                    is_done, self._embed_at = False, time.monotonic() + EMBED_EVERY_SECONDS
        except database.IndexDamaged:
            is_done = False
        if not is_done:
            self._child.start("reindex", then=self._after_child)
        return changes if changes and keeper.is_keeper(vault) else []

    def _after_child(self) -> None:
        if self._child.succeeded:
            self.changed(None)

    @contextlib.contextmanager
    def _closed_on_failure(self, vault: Vault) -> Iterator[Index]:
        """Open between edits: closing costs as much as indexing a note, and editors save often."""
        file = database.file_of(vault)
        if self._index is None or self._index.vault is not vault or inode_of(file) != self._inode:
            self.rest()
            self._index = self._open.enter_context(database.opened(vault))
            self._inode = inode_of(file)
        index, self._index = self._index, None
        with self._open.pop_all() as connection:
            yield index
            self._open, self._index = connection.pop_all(), index

    def rest(self) -> None:
        self._open.close()
        self._index = None

    def stop(self) -> None:
        self.rest()
        self._child.stop()
