"""Answers to the import queue. Confirming writes the previewed bytes, with no network."""

from collections.abc import Sequence

from memsyncd.engine import sync
from memsyncd.engine.session import working
from memsyncd.errors import MemsyncdError
from memsyncd.fs import locks
from memsyncd.notion.ids import page_id_in
from memsyncd.notion.ledger import CONFLICT, NEW, Imported, Ledger, Preview, Rejected
from memsyncd.store.apply import Change, digest
from memsyncd.vault import credentials
from memsyncd.vault.compare import diff
from memsyncd.vault.root import Vault


def find(ledger: Ledger, ids: Sequence[str]) -> list[Preview]:
    """By a preview's id, or by its page's id or URL."""
    queue = ledger.queue.all()
    by_id = {preview.id: preview for preview in queue.values()}
    found = {}
    for typed in ids:
        preview = by_id.get(typed) or queue.get(page_id_in(typed) or "")
        if preview is None:
            raise MemsyncdError(
                f"{typed} is not in the queue: it was answered, or it has changed since you saw "
                "it. Nothing was written. `memsyncd notion queue` shows what waits now."
            )
        found[preview.page_id] = preview
    return list(found.values())


def mark_shown(ledger: Ledger, previews: Sequence[Preview]) -> None:
    unmarked = [preview for preview in previews if preview.last_shown != preview.id]
    for preview in unmarked:
        with locks.writing():
            if now := ledger.queue.get(preview.page_id):
                now.last_shown = preview.id
                ledger.queue.put(now.page_id, now)


def texts(vault: Vault, preview: Preview) -> tuple[bytes, str]:
    """The note and, for an update, its diff, with credentials masked."""
    note = Ledger(vault).blob(preview.note)
    changes = "" if preview.action == NEW else diff(vault.read(preview.path), note, "yours", "new")
    return credentials.mask(note), changes


def confirm(ids: Sequence[str] | None, take: bool) -> tuple[list[Preview], list[str]]:
    """Import these previews, or with None all, as one commit. Also returns why any was not."""
    with working() as session:
        vault, ledger = session.vault, Ledger(session.vault)
        ready, refusals, outdated = [], [], []
        for preview in ledger.previews() if ids is None else find(ledger, ids):
            again = f"See `memsyncd notion show {preview.page_id}`."
            if digest(vault.read(preview.path)) not in (preview.expect, preview.note):
                outdated.append(preview.page_id)
                refusals.append(f"{preview.path} changed after the preview was made. {again}")
            elif preview.id not in (ids or ()) and preview.last_shown not in (None, preview.id):
                refusals.append(f"“{preview.title}” changed after you last saw it. {again}")
            elif preview.action == CONFLICT and not take:
                refusals.append(
                    f"“{preview.title}” clashes with your note, so it needs --take. {again}"
                )
            else:
                ready.append(preview)
        changes = {
            path: Change(path, None, ledger.blob(blob))
            for preview in ready
            for path, blob in preview.blobs.items()
            if not (vault.root / path).exists()  # Its name holds its digest.
        }
        changes |= {p.path: Change(p.path, p.expect, ledger.blob(p.note)) for p in ready}
        vault.store.apply(list(changes.values()))
        for preview in ready:
            _record_import(ledger, preview)
        if ready:
            what = (
                ready[0].path.rpartition("/")[2][:-3] if len(ready) == 1 else f"{len(ready)} pages"
            )
            sync.save(session, changes.keys(), subject=f"notion: import {what}")
    if outdated:
        from memsyncd.engine.notion_sync import refresh_previews

        refresh_previews(vault, outdated)
    return ready, refusals


def _record_import(ledger: Ledger, preview: Preview) -> None:
    source = ledger.sources.get(preview.page_id)
    files, related = (source.files, source.related or []) if source else ({}, [])
    # A scan may have fetched more since the preview. Those files are not in the vault.
    unwritten = source.blobs.keys() - preview.blobs.keys() if source else set()
    files = {url: path for url, path in files.items() if path not in unwritten}
    record = Imported(preview.title, preview.path, preview.base, files, related)
    ledger.imported.put(preview.page_id, record)
    ledger.queue.drop(preview.page_id)
    if source and source.digest == preview.source:
        ledger.sources.drop(preview.page_id)


def reject(vault: Vault, ids: Sequence[str] | None) -> list[Preview]:
    ledger = Ledger(vault)
    with locks.writing():
        previews = ledger.previews() if ids is None else find(ledger, ids)
        for preview in previews:
            ledger.rejected.put(preview.page_id, Rejected(preview.title, preview.id))
            ledger.dequeue(preview.page_id)
    return previews


def rejections(vault: Vault) -> list[dict[str, str]]:
    from memsyncd.notion import holdings
    from memsyncd.notion.scan import was_deleted

    ledger, found = Ledger(vault), holdings.survey(vault)
    rows = [
        {"id": each.preview_id, "page_id": page_id, "title": each.title, "how": "rejected"}
        for page_id, each in ledger.rejected.all().items()
    ]
    return rows + [
        {"id": page_id, "page_id": page_id, "title": each.title, "how": "deleted"}
        for page_id, each in ledger.imported.all().items()
        if was_deleted(vault, ledger, found, page_id)
    ]
