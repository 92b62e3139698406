"""Edits one part of a note. Every other byte stays as it is."""

from memsyncd.errors import MemsyncdError
from memsyncd.vault import header, note
from memsyncd.vault.outline import Range

APPEND, PREPEND, REPLACE = "append", "prepend", "replace"


def part_of(data: bytes, heading: str | None, block: str | None) -> Range:
    """A section, a block, or with neither the whole body."""
    if heading:
        found = note.section_range(data, heading)
    elif block:
        found = note.block_range(data, block)
    else:
        start = len(data) - len(body := header.body(data))
        lead = 3 if not start and body.startswith(b"\xef\xbb\xbf") else 0
        return (start + body.startswith(b"\n") if start else lead), len(data)
    if found is None:
        names = ", ".join(each.text for each in note.parse("", data).headings[:30]) or "none"
        raise MemsyncdError(f"The note has no `{heading or block}`. Its headings: {names}.")
    return found


def splice(data: bytes, part: Range, operation: str, text: str, is_inline: bool) -> bytes:
    """The blank lines around the part stay where they are."""
    newline = b"\r\n" if b"\r\n" in data else b"\n"
    new = newline.join(text.strip("\r\n").encode(errors="replace").splitlines())
    start, end = part
    old = data[start:end]
    if not old.strip() and not is_inline:
        lead = newline if start and not data[:start].endswith((b"\n", b"\xbf")) else b""
        return data[:start] + lead + new + newline + data[start:] if new else data
    start += len(old) - len(old.lstrip(b"\r\n"))
    end -= len(old) - len(old.rstrip(b"\r\n"))
    old, gap = data[start:end], b" " if is_inline else newline
    pieces = {APPEND: (old, new), PREPEND: (new, old), REPLACE: (new,)}[operation]
    return data[:start] + gap.join(pieces) + data[end:]
