"""Checklists for work that spans sessions, as JSON in the vault. Callers hold the write lock."""

import json
import re
import time
from collections import Counter
from typing import Any, NamedTuple

from memsyncd.errors import MemsyncdError
from memsyncd.store.apply import Change, digest
from memsyncd.vault import credentials
from memsyncd.vault.manifest_format import dump
from memsyncd.vault.root import Vault

TODO, CLAIMED, DONE = "todo", "claimed", "done"
CLAIM_SECONDS = 3600  # Then its worker is taken for dead, and the item is handed out again.
MAX_ITEMS = 20_000
Json = dict[str, Any]


class Shelf(NamedTuple):
    """Where a project's manifests are. A private one keeps them with its memory."""

    vault: Vault
    folder: str


def path_of(shelf: Shelf, name: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,59}", name):
        raise MemsyncdError("A manifest's name is up to 60 letters, digits, spaces, - and _.")
    return f"{shelf.folder}/{name}.json"


def create(shelf: Shelf, name: str, items: list[str]) -> Json:
    texts = list(dict.fromkeys(filter(None, (item.strip("\ufeff \t\r\n") for item in items))))
    if not 0 < len(texts) <= MAX_ITEMS:
        raise MemsyncdError(f"A manifest takes 1 to {MAX_ITEMS} items.")
    if shelf.vault.read(path_of(shelf, name)) is not None:
        raise MemsyncdError(
            f"`{name}` exists. Choose another name, or delete {path_of(shelf, name)}."
        )
    rows = [{"id": number, "text": text, "state": TODO} for number, text in enumerate(texts, 1)]
    _save(shelf, name, None, {"version": 1, "items": rows})
    return status(shelf, name)


def take_next(shelf: Shelf, name: str, worker: str) -> Json | None:
    old, manifest = _load(shelf, name)
    for item in manifest["items"]:
        has_lapsed = item["state"] == CLAIMED and time.time() - item.get("at", 0) > CLAIM_SECONDS
        if item["state"] == TODO or has_lapsed:
            item.update(state=CLAIMED, worker=worker, at=int(time.time()))
            _save(shelf, name, old, manifest)
            return dict(item)
    return None


def finish(shelf: Shelf, name: str, typed: str, result: str) -> Json:
    old, manifest = _load(shelf, name)
    by_name = {item["text"]: item for item in manifest["items"]}
    by_name |= {str(item["id"]): item for item in manifest["items"]}
    if typed not in by_name:
        raise MemsyncdError(f"`{name}` has no item `{typed}`. Give its id or its exact text.")
    if by_name[typed]["state"] != DONE or result:
        by_name[typed].update(
            state=DONE, at=int(time.time()), **({"result": result} if result else {})
        )
        _save(shelf, name, old, manifest)
    return status(shelf, name)


def status(shelf: Shelf, name: str) -> Json:
    items = _load(shelf, name)[1]["items"]
    counts = Counter(item["state"] for item in items)
    return {"name": name, "total": len(items), **{s: counts[s] for s in (DONE, CLAIMED, TODO)}}


def statuses(shelf: Shelf) -> list[Json]:
    """One broken file does not hide the others."""
    rows = []
    for name in names(shelf):
        try:
            rows.append(status(shelf, name))
        except MemsyncdError as error:
            rows.append({"name": name, "problem": str(error)})
    return rows


def names(shelf: Shelf) -> list[str]:
    files = (shelf.vault.root / shelf.folder).glob("*.json")
    return sorted(file.stem for file in files if re.fullmatch(r"\w[\w -]{0,59}", file.stem))


def _load(shelf: Shelf, name: str) -> tuple[bytes, Json]:
    path = path_of(shelf, name)
    if (old := shelf.vault.read(path)) is None:
        raise MemsyncdError(f"There is no manifest `{name}`. There are: {names(shelf) or 'none'}.")
    try:
        manifest = json.loads(old)
        if all({"id", "text", "state"} <= item.keys() for item in manifest["items"]):
            return old, manifest
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise MemsyncdError(f"{path} is not a valid manifest. `memsyncd restore` has earlier versions.")


def _save(shelf: Shelf, name: str, old: bytes | None, manifest: Json) -> None:
    new = credentials.mask(dump(manifest))
    shelf.vault.store.apply([Change(path_of(shelf, name), digest(old), new)])
