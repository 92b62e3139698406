"""The structure of a note's Markdown, as Obsidian reads it. Ranges are bytes of the original."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyromark

from memsyncd.vault import header

Range = tuple[int, int]

_OPTIONS = (
    pyromark.Options.ENABLE_WIKILINKS
    | pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES  # Or `[^1]: word` would define a link to "word".
    | pyromark.Options.ENABLE_MATH
)
_MARKDOWN = pyromark.Markdown(options=_OPTIONS)
_BOM = b"\xef\xbb\xbf"
_BLOCKS = frozenset({"Paragraph", "Item", "List", "Table", "BlockQuote", "CodeBlock", "Heading"})
_COMMENT = re.compile(rb"%%|<!--")
_BLOCK_ID = re.compile(rb"\^(?<=[\s\]]\^)([A-Za-z0-9-]+)[ \t]*(?=\r?$)", re.M)
_TAG = re.compile(rb"#(?<!\S#)([\w/\x80-\xff-]+)")
_TAG_NAME = re.compile(r"[^\s\u2000-\u206f\u3000-\u3004\u3008-\u303f\uff00-\uff0f\uff1a-\uff20]*")
_BULLET = re.compile(rb"\s*(?:[-+*]|\d+[.)])[ \t]*")
_HEADING_MARKS = re.compile(r"\A#{1,6}(?:\s+|\Z)|[ \t]#+\Z|\n[ \t>]*[=-]+\Z")
_EXTERNAL = re.compile(r"[A-Za-z][\w+.-]*:|//")


class Heading(NamedTuple):
    level: int
    text: str
    start: int
    end: int  # Past its line's end.


class Block(NamedTuple):
    id: str
    start: int
    end: int  # Before the `^id`.


class Link(NamedTuple):
    target: str  # Empty for a place in the same note.
    anchor: str  # A heading, `A#B` or `^id`.
    line: int
    markdown: bool = False
    embed: bool = False
    in_header: bool = False


class Outline(NamedTuple):
    headings: list[Heading]
    blocks: list[Block]
    links: list[Link]
    tags: list[str]
    text: str  # The body without its comments.


def split_wikilink(text: str) -> tuple[str, str]:
    """The target and the anchor. In a table the alias follows `\\|`."""
    target, _, anchor = text.partition("|")[0].removesuffix("\\").partition("#")
    return target.strip(), anchor.strip()


def outline(data: bytes) -> Outline:
    body = header.body(data).removeprefix(_BOM)
    offset = len(data) - len(body)
    # One `?` stands for each invalid byte, so that no range moves.
    body = body.decode(errors="surrogateescape").encode(errors="replace")
    code, containers, link_tags = _scan(body)
    comments = list(_comments(body, code))
    inert = _merged(code + comments)
    headings = []
    for start, end, kind, detail in containers:
        if kind == "Heading" and not _covers(comments, start):
            text = _HEADING_MARKS.sub("", _without(body, comments, start, end).strip()).strip()
            headings.append(Heading(int(detail["level"][1]), text, offset + start, offset + end))
    links, line, at = [], data.count(b"\n", 0, offset) + 1, 0
    for start, _, kind, detail in link_tags:
        if not _covers(comments, start):
            line, at = line + body.count(b"\n", at, start), start
            if link := _link(detail, line, embed=kind == "Image"):
                links.append(link)
    blocks = [
        Block(name, offset + start, offset + end)
        for name, start, end in _blocks(body, containers, inert)
    ]
    tags = _tags(body, inert, [each[:2] for each in link_tags])
    return Outline(headings, blocks, links, tags, _without(body, comments, 0, len(body)))


_Element = tuple[int, int, str, Any]


def _scan(body: bytes) -> tuple[list[Range], list[_Element], list[_Element]]:
    code: list[Range] = []
    containers: list[_Element] = []
    links: list[_Element] = []
    events: Any = _MARKDOWN.events_with_range(body.decode())
    for event, span in events:
        if "Start" in event:
            tag = event["Start"]
            kind, detail = (tag, None) if isinstance(tag, str) else tag.popitem()
            if kind in _BLOCKS:
                containers.append((span["start"], span["end"], kind, detail))
                if kind == "CodeBlock":
                    code.append((span["start"], span["end"]))
            elif kind == "Link" or kind == "Image":
                links.append((span["start"], span["end"], kind, detail))
        elif "Code" in event or "InlineMath" in event or "DisplayMath" in event:
            code.append((span["start"], span["end"]))
    links.sort(key=lambda each: each[0])
    return _merged(code), containers, links


def _merged(ranges: list[Range]) -> list[Range]:
    merged: list[Range] = []
    for start, end in sorted(ranges):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _covers(ranges: list[Range], at: int) -> bool:
    after = bisect_right(ranges, (at + 1, 0))
    return after > 0 and at < ranges[after - 1][1]


def _without(body: bytes, cuts: list[Range], start: int, end: int) -> str:
    pieces = []
    for cut_start, cut_end in cuts[bisect_right(cuts, (start, 0)) : bisect_right(cuts, (end, 0))]:
        pieces.append(body[start:cut_start])
        start = cut_end
    return b" ".join([*pieces, body[start:end]]).decode(errors="replace")


def _comments(body: bytes, code: list[Range]) -> Iterator[Range]:
    at, never_closed = 0, set()
    while opening := _COMMENT.search(body, at):
        start, at = opening.span()
        if code and _covers(code, start):
            continue
        closing = b"%%" if opening[0] == b"%%" else b"-->"
        end = -1 if closing in never_closed else body.find(closing, at)
        if end >= 0:
            at = end + len(closing)
            yield start, at
        elif start == 0 or body[start - 1] == ord("\n"):  # In mid-line it is plain text.
            yield start, len(body)
            return
        else:
            never_closed.add(closing)


def _link(detail: dict[str, Any], line: int, embed: bool) -> Link | None:
    kind, address = detail["link_type"], detail["dest_url"]
    if isinstance(kind, dict):
        target, anchor = split_wikilink(address)
    elif kind == "Email" or _EXTERNAL.match(address):
        return None
    else:
        target, anchor = map(unquote, address.partition("#")[::2])
    return Link(target, anchor, line, isinstance(kind, str), embed) if target or anchor else None


def _tags(body: bytes, inert: list[Range], links: list[Range]) -> list[str]:
    found = [each for each in _TAG.finditer(body) if not _covers(inert, each.start())]
    links = _merged(links) if found else []
    names = (
        _TAG_NAME.findall(each[1].decode(errors="ignore"))[0]
        for each in found
        if not _covers(links, each.start())
    )
    return [name for name in names if name and not name.isdigit()]


def _blocks(
    body: bytes, containers: list[_Element], inert: list[Range]
) -> Iterator[tuple[str, int, int]]:
    for mark in _BLOCK_ID.finditer(body):
        at = mark.start()
        number = bisect_right(containers, at, key=lambda each: each[0]) - 1
        if number < 0 or _covers(inert, at):
            continue
        start, end, kind, _ = containers[number]
        if start == at:  # Alone in its paragraph, it names the whole list, quote or table above.
            above = [each for each in containers[:number] if each[1] <= at]
            if not above:
                continue
            start = max(above, key=lambda each: (len(body[: each[1]].rstrip()), -each[0]))[0]
        elif end <= at or (kind == "Paragraph" and body[mark.end() : end].strip()):
            continue
        elif kind == "Item" and (bullet := _BULLET.match(body, start)):
            start = bullet.end()
        yield mark[1].decode(), start, start + len(body[start:at].rstrip())
