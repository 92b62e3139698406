"""Moves a note and mends the links that the move would break."""

import json
import os
import posixpath
import re
from urllib.parse import unquote

from memsyncd.errors import MemsyncdError
from memsyncd.fs import walk
from memsyncd.fs.noise import is_noise
from memsyncd.index.database import Index
from memsyncd.index.moves import Respelling, respellings
from memsyncd.store.apply import Change, digest
from memsyncd.vault import header, note
from memsyncd.vault.names import fold

_WIKILINK = re.compile(rb"\[\[ *([^\[\]|#\n]*?) *(?=\\?\||#|\]\])")
_MARKDOWN = re.compile(rb"\](?:\(|: ) *(?:<([^<>#\n]+)|((?:[^\s()#]|\([^\s()]*\))+))")


def plan(index: Index, old: str, new: str) -> tuple[list[Change], list[str]]:
    """The changes, and the notes whose links could not be mended."""
    vault = index.vault
    if (moving := vault.read(old)) is None or (vault.root / old).is_symlink() or "/." in f"/{old}":
        raise MemsyncdError(f"{old} is not a note or an attachment here. Folders move in Obsidian.")
    if re.search(r'[\\:*"<>|?#^\[\]]|(^|/)\.', new) or is_noise(new) or not new.isprintable():
        raise MemsyncdError(f'`{new}` would break links. Leave out \\:*"<>|?#^[] and leading dots.')
    folder, name = (vault.root / new).parent, posixpath.basename(new)
    alike = {e for e in (os.listdir(folder) if folder.is_dir() else ()) if fold(e) == fold(name)}
    is_taken = os.path.lexists(folder / name) or any(folder / e != vault.root / old for e in alike)
    if is_taken or walk.is_evicted(vault.root / new):
        raise MemsyncdError(f"{new} exists already, and is not overwritten. Choose another name.")
    before: dict[str, bytes] = {old: moving}
    after, unmended = dict(before), set()
    locked = {fold(folder.strip("/")) for folder in vault.config.agent.read_only}
    for each in respellings(index, old, new):
        file = vault.root / each.source
        if walk.is_evicted(file) or (each.source != old and walk.within(fold(each.source), locked)):
            unmended.add(each.source)
            continue
        text = after.get(each.source) or before.setdefault(
            each.source, vault.read(each.source) or b""
        )
        after[each.source] = _respelled(text, each)
        if after[each.source] == text:
            unmended.add(each.source)
    for path in walk.walk(vault.root).files:
        if path.endswith(".canvas") and path != old and not walk.within(fold(path), locked):
            before[path] = vault.read(path) or b""
            after[path] = _in_canvas(before[path], old, new)
    moved = after.pop(old)
    mtime = (vault.root / old).stat().st_mtime_ns if moved == moving else None
    changes = [Change(new, None, moved, mtime), Change(old, digest(moving), None)]
    changes += (
        Change(p, digest(before[p]), text) for p, text in after.items() if text != before[p]
    )
    return changes, sorted(unmended)


def _respelled(text: bytes, change: Respelling) -> bytes:
    def links_left(data: bytes) -> int:
        links = note.parse(change.source, data).links
        return sum(
            (each.target, each.markdown) == (change.target, change.markdown) for each in links
        )

    left = links_left(text)
    for found in reversed(list((_MARKDOWN if change.markdown else _WIKILINK).finditer(text))):
        group = found.lastindex or 1
        written, spelling = os.fsdecode(found[group]), change.new_target
        if change.markdown:
            written = unquote(re.sub(r"\\(\W)", r"\1", written))
            spelling = re.sub(
                "[% ()]" if group == 2 else "%", lambda c: f"%{ord(c[0]):02X}", spelling
            )
        elif text[: found.start()].endswith(b"'") and found.start() < len(text) - len(
            header.body(text)
        ):
            written, spelling = written.replace("''", "'"), spelling.replace("'", "''")  # YAML's.
        if fold(written.strip()) == fold(change.target):
            tried = text[: found.start(group)] + os.fsencode(spelling) + text[found.end(group) :]
            # The parser says whether that was a link, or the same words in code or a comment.
            if (now := links_left(tried)) < left:
                text, left = tried, now
    return text


def _in_canvas(canvas: bytes, old: str, new: str) -> bytes:
    was, now = (os.fsencode(json.dumps(path, ensure_ascii=False)) for path in (old, new))
    return re.sub(rb'("file":\s*)' + re.escape(was), lambda field: field[1] + now, canvas)
