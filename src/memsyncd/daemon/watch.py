"""File events. They are only hints: whatever is missed here, the rescan finds."""

import contextlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

Listener = Callable[[str | None], None]
"""Is given a path relative to the watched folder, or None when events were lost."""

# Without this filter each read of ours would come back as an event.
_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileAttribEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
    events.EventsLostEvent,
]


class _Handler(events.FileSystemEventHandler):
    def __init__(self, root: Path, listener: Listener) -> None:
        self._prefix, self._listener = f"{root}/", listener

    def dispatch(self, event: events.FileSystemEvent) -> None:
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            is_below = path.startswith(self._prefix) and path != self._prefix
            if isinstance(event, events.EventsLostEvent) or not is_below:
                self._listener(None)
            else:
                self._listener(path.removeprefix(self._prefix))


class Watcher:
    def __init__(self) -> None:
        self._observer = Observer()
        self._observer.start()
        self._watches: dict[Path, tuple[ObservedWatch, int]] = {}
        self.failed: set[Path] = set()

    def cover(self, wanted: Mapping[Path, tuple[Listener, bool]]) -> None:
        """Watch just these folders (recursively or not), renewing any watch that has died."""
        if not self._observer.is_alive():
            self._observer, self._watches = Observer(), {}
            self._observer.start()
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        for folder, (watch, inode) in list(self._watches.items()):
            is_wanted = folder in wanted and wanted[folder][1] == watch.is_recursive
            if not is_wanted or watch not in alive or inode_of(folder) != inode:
                with contextlib.suppress(KeyError):
                    self._observer.unschedule(watch)
                del self._watches[folder]
        failed_before, self.failed = self.failed, set()
        for folder, (listener, recursive) in wanted.items():
            if folder in self._watches or (now := inode_of(folder)) is None:
                continue
            try:
                watch = self._observer.schedule(
                    _Handler(folder, listener), folder, recursive=recursive, event_filter=_KINDS
                )
            except OSError:  # The inotify limit, as a rule.
                self.failed.add(folder)
            else:
                self._watches[folder] = watch, now
            if folder not in failed_before & self.failed:
                listener(None)  # Nobody saw what happened there until now.

    def stop(self) -> None:
        self._observer.stop()


def inode_of(folder: Path) -> int | None:
    try:
        return folder.stat().st_ino
    except OSError:
        return None
