"""Copies changed memory notes to the kept store at once, even while the worker is busy."""

import queue
import threading
import time

import structlog

from memsyncd.hazards import snapshots
from memsyncd.hazards.screen import SETTLED_NS
from memsyncd.vault.root import Vault

GATHER_SECONDS = 0.25  # One save is several events.
POLL_SECONDS = 1.0


class Copier(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="copier", daemon=True)
        self._paths: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._vault: Vault | None = None
        self._folders: set[str] = set()
        self._polling = False
        self._swept_at = time.time_ns()

    def serve(self, vault: Vault | None, memory_folders: set[str], polling: bool) -> None:
        self._vault, self._folders, self._polling = vault, memory_folders, polling
        if polling:
            self._paths.put(None)

    def changed(self, path: str | None) -> None:
        if path is None or snapshots.worth_keeping([path], self._folders):
            self._paths.put(path)

    def run(self) -> None:
        while True:
            try:
                paths = {self._paths.get(timeout=POLL_SECONDS if self._polling else None)}
            except queue.Empty:
                paths = {None}
            time.sleep(GATHER_SECONDS)
            while not self._paths.empty():
                paths.add(self._paths.get())
            try:
                self._keep(paths)
            except Exception:
                structlog.get_logger().exception("copy_failed")

    def _keep(self, paths: set[str | None]) -> None:
        if not (vault := self._vault):
            return
        snapshots.keep(vault, snapshots.worth_keeping(set(filter(None, paths)), self._folders))
        if None in paths:
            since, self._swept_at = self._swept_at - SETTLED_NS, time.time_ns()
            snapshots.keep(vault, self._folders, since)
