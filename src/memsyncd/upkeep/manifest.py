"""Checklists for work that spans sessions, as JSON in the vault. Callers hold the write lock."""

import json
import re
import time
from collections import Counter
from typing import Any

from memsyncd.errors import MemsyncdError
from memsyncd.store.apply import Change, digest
from memsyncd.vault import credentials
from memsyncd.vault.root import Vault

TODO, CLAIMED, DONE = "todo", "claimed", "done"
CLAIM_SECONDS = 3600  # Then its worker is taken for dead, and the item is handed out again.
MAX_ITEMS = 20_000
Json = dict[str, Any]


def folder_in(vault: Vault) -> str:
    return f"{vault.config.folders.scratch}/manifests"


def path_of(vault: Vault, name: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,59}", name):
        raise MemsyncdError("A manifest's name is up to 60 letters, digits, spaces, - and _.")
    return f"{folder_in(vault)}/{name}.json"


def create(vault: Vault, name: str, items: list[str]) -> Json:
    texts = list(dict.fromkeys(filter(None, (item.strip("\ufeff \t\r\n") for item in items))))
    if not 0 < len(texts) <= MAX_ITEMS:
        raise MemsyncdError(f"A manifest takes 1 to {MAX_ITEMS} items.")
    if vault.read(path_of(vault, name)) is not None:
        raise MemsyncdError(
            f"`{name}` exists. Choose another name, or delete {path_of(vault, name)}."
        )
    rows = [{"id": number, "text": text, "state": TODO} for number, text in enumerate(texts, 1)]
    _save(vault, name, None, {"version": 1, "items": rows})
    return status(vault, name)


def take_next(vault: Vault, name: str, worker: str) -> Json | None:
    old, manifest = _load(vault, name)
    for item in manifest["items"]:
        has_lapsed = item["state"] == CLAIMED and time.time() - item.get("at", 0) > CLAIM_SECONDS
        if item["state"] == TODO or has_lapsed:
            item.update(state=CLAIMED, worker=worker, at=int(time.time()))
            _save(vault, name, old, manifest)
            return dict(item)
    return None


def finish(vault: Vault, name: str, typed: str, result: str) -> Json:
    old, manifest = _load(vault, name)
    by_name = {item["text"]: item for item in manifest["items"]}
    by_name |= {str(item["id"]): item for item in manifest["items"]}
    if typed not in by_name:
        raise MemsyncdError(f"`{name}` has no item `{typed}`. Give its id or its exact text.")
    if by_name[typed]["state"] != DONE or result:
        by_name[typed].update(
            state=DONE, at=int(time.time()), **({"result": result} if result else {})
        )
        _save(vault, name, old, manifest)
    return status(vault, name)


def status(vault: Vault, name: str) -> Json:
    items = _load(vault, name)[1]["items"]
    counts = Counter(item["state"] for item in items)
    return {"name": name, "total": len(items), **{s: counts[s] for s in (DONE, CLAIMED, TODO)}}


def names(vault: Vault) -> list[str]:
    files = (vault.root / folder_in(vault)).glob("*.json")
    return sorted(file.stem for file in files if re.fullmatch(r"\w[\w -]{0,59}", file.stem))


def _load(vault: Vault, name: str) -> tuple[bytes, Json]:
    path = path_of(vault, name)
    if (old := vault.read(path)) is None:
        raise MemsyncdError(f"There is no manifest `{name}`. There are: {names(vault) or 'none'}.")
    try:
        manifest = json.loads(old)
        if all({"id", "text", "state"} <= item.keys() for item in manifest["items"]):
            return old, manifest
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise MemsyncdError(f"{path} is not a valid manifest. `memsyncd restore` has earlier versions.")


def _save(vault: Vault, name: str, old: bytes | None, manifest: Json) -> None:
    # An item a line, so that two machines' ticks merge.
    rows = ",\n".join("    " + json.dumps(item, ensure_ascii=False) for item in manifest["items"])
    rest = "".join(
        f"  {json.dumps(k)}: {json.dumps(v)},\n" for k, v in manifest.items() if k != "items"
    )
    new = credentials.mask(f'{{\n{rest}  "items": [\n{rows}\n  ]\n}}\n'.encode(errors="replace"))
    vault.store.apply([Change(path_of(vault, name), digest(old), new)])
