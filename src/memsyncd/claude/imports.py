"""One block of `@` imports in the user's CLAUDE.md. The text around it is never touched."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

FILE_NAME = "CLAUDE.md"
_BEGIN, _END = b"<!-- memsyncd: pinned notes -->", b"<!-- memsyncd: end -->"
_BLOCK = re.compile(rb"(?:\r?\n)?%s.*?%s(?:\r?\n)?" % (_BEGIN, _END), re.S)


def with_imports(old: bytes | None, files: Sequence[Path]) -> bytes | None:
    text, found = old or b"", _BLOCK.search(old or b"")
    if not found and not files:
        return old
    start, end = found.span() if found else (len(text), len(text))
    if not files:
        gap = b"\n" if start and text[end:] else b""
        return (text[:start] + gap + text[end:]) or None
    # Blank lines, or Markdown would take the imports for part of the comment.
    lines = [b"@" + os.fsencode(file).replace(b" ", b"\\ ") for file in files]
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    block = (newline * 2).join([_BEGIN, *lines, _END]) + newline
    return text[:start] + (newline if start else b"") + block + text[end:]
