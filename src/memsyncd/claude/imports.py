"""`@` imports in the user's CLAUDE.md. Each line of ours is marked, and no other is touched."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

FILE_NAME = "CLAUDE.md"
_MARK = b" <!-- pinned by memsyncd -->"
_LINE = rb"^@(?:\\ |\S)+" + _MARK


def with_imports(old: bytes | None, files: Sequence[Path]) -> bytes | None:
    text = old or b""
    lines = [b"@" + os.fsencode(file).replace(b" ", b"\\ ") + _MARK for file in files]
    if re.findall(_LINE + rb"(?=\r?$)", text, re.M) == lines:
        return old
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    has_last_newline = not text or text.endswith(b"\n")
    text = re.sub(_LINE + rb"\r?\n", b"", text if has_last_newline else text + newline, flags=re.M)
    text += b"".join(line + newline for line in lines)
    return (text if has_last_newline else text.removesuffix(newline)) or None


def can_import(file: Path) -> bool:
    """The client reads the line as Markdown, and a path ends at any space that is not escaped."""
    return not re.search(r"[#*`<\\\[\]]|[^\S ]|[ /]_.*_[ /.]", str(file))


def imports_more(note: bytes) -> bool:
    prose = re.sub(rb"(?s)```.*?```|`[^`\n]*`", b"", note)
    return bool(re.search(rb"(?:^|\s)@(?:[~./]|\S*(?:/|\.md\b))", prose))
