"""A note's YAML header: read with a parser, edited as text so that no other line changes."""

import json
import re
from typing import Any

import yaml
from frontmatter.default_handlers import YAMLHandler

MAX_HEADER_BYTES = 64 * 1024
_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?---[ \t]*\r?\n(.*?)^(?:---|\.\.\.)[ \t]*\r?$", re.S | re.M)
_FIELD = re.compile(r"^([\w-]+):[ \t]*(.*?)[ \t]*\r?$((?:\n[ \t]*- .*)*)", re.M)
_PLAIN = re.compile(r"[^\W\d][\w./-]*/[\w./-]+")
_BOM = b"\xef\xbb\xbf"


def read_header(note: bytes) -> dict[str, Any]:
    match = _HEADER.match(note, 0, MAX_HEADER_BYTES)
    if not match:
        return {}
    text = match[1].decode(errors="replace")
    if text.count("[") + text.count("{") < 1000:  # Deep nesting overflows the C parser's stack.
        try:
            fields = YAMLHandler().load(text)
            if isinstance(fields, dict):
                return fields
        except (yaml.YAMLError, ValueError, RecursionError):
            pass
    # People and models write `description: a: b`. One such line must not hide the others.
    return {
        key: [_scalar(line.strip()[2:]) for line in items.split("\n")[1:]] or _scalar(value)
        for key, value, items in _FIELD.findall(text)
    }


def _scalar(text: str) -> str:
    try:
        return str(json.loads(text)) if text.startswith('"') else text.strip("'")
    except ValueError:
        return text


def texts(value: object) -> list[str]:
    """A field that people write as one text or as a list."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str) and item]


def body(note: bytes) -> bytes:
    match = _HEADER.match(note, 0, MAX_HEADER_BYTES)
    return note[match.end() :] if match else note


def set_field(note: bytes, key: str, value: str | list[str]) -> bytes:
    newline = b"\r\n" if b"\r\n" in note else b"\n"
    if isinstance(value, str):
        lines = [f"{key}: {_quoted(value)}"]
    else:
        lines = [f"{key}:", *(f"  - {_quoted(item)}" for item in value)]
    field = b"".join(line.encode() + newline for line in lines)
    header = _HEADER.match(note, 0, MAX_HEADER_BYTES)
    if not header:
        bom = _BOM if note.startswith(_BOM) else b""
        return bom + b"---" + newline + field + b"---" + newline + note.removeprefix(_BOM)
    pattern = re.compile(rb"^%s:.*\n(?:(?:[ \t]|- ).*\n)*" % re.escape(key.encode()), re.M)
    old = pattern.search(note, *header.span(1))
    start, end = old.span() if old else (header.end(1), header.end(1))
    return note[:start] + field + note[end:]


def _quoted(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    # A JSON string is a YAML one, so the text cannot become syntax.
    return json.dumps(text, ensure_ascii=not text.isprintable())
