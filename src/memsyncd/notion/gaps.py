"""Fills in the blocks that a Markdown reply leaves out. What stays `<unknown>` gets a marker."""

import html
import re
from collections.abc import Callable
from typing import Any

from memsyncd.notion.failures import NotShared, Rejected
from memsyncd.notion.ids import plain_id, url_of

MAX_REQUESTS = 100  # For one page. Notion names at most as many missing blocks in a reply.

_UNKNOWN = re.compile(r"^([ \t]*)<unknown\s([^<>\n]*)/>[ \t]*$", re.M)
_BLOCK_ID = re.compile(r'#([0-9a-fA-F-]{32,36})"')
_NEVER_A_LINK = re.compile(r'alt="(?:breadcrumb|table_of_contents|button|ai_block)"')

Read = Callable[[str], dict[str, Any]]


class GapFiller:
    def __init__(self, read_markdown: Read, read_block: Read) -> None:
        self._read_markdown = read_markdown
        self._read_block = read_block
        self._asked: set[str] = set()

    def whole(self, page_id: str) -> str:
        reply = self._read_markdown(page_id)
        text: str = reply["markdown"]
        missing = [plain_id(str(block)) for block in reply.get("unknown_block_ids") or ()]
        placed = {_block_in(tag) for tag in _UNKNOWN.finditer(text)}
        for block in missing:
            if block not in placed:
                text += f'\n\n<unknown url="{url_of(page_id)}#{block}" alt="block"/>'
        if reply.get("truncated") and not missing:
            text += f'\n\n<unknown url="{url_of(page_id)}" alt="rest of the page"/>'
        return _UNKNOWN.sub(lambda tag: self._filled(tag, missing), text)

    def _filled(self, tag: re.Match[str], missing: list[str]) -> str:
        block = _block_in(tag)
        if not block or block in self._asked or len(self._asked) >= MAX_REQUESTS:
            return tag[0]
        if block not in missing and _NEVER_A_LINK.search(tag[2]):
            return tag[0]
        self._asked.add(block)
        try:
            text = self.whole(block) if block in missing else _link_in(self._read_block(block))
        except (NotShared, Rejected):
            return tag[0]
        if not text.strip():
            return tag[0]
        # Blank lines keep the new blocks from running into a neighbouring paragraph.
        return "\n".join(tag[1] + line for line in ["", *text.split("\n"), ""])


def _block_in(tag: re.Match[str]) -> str | None:
    found = _BLOCK_ID.search(tag[2])
    return plain_id(found[1]) if found else None


def _link_in(block: dict[str, Any]) -> str:
    content: Any = block.get(str(block.get("type")))
    caption = content.get("caption") if isinstance(content, dict) else None
    match content:
        case {"url": str(url)} if url:
            words = "".join(part.get("plain_text", "") for part in caption or ())
            literal = re.sub(r"[^\w ]", lambda sign: f"&#{ord(sign[0])};", words)
            return f'<bookmark source="{html.escape(url)}">{literal}</bookmark>'
        case {"page_id": str(target)} | {"database_id": str(target)}:
            return f'<page url="{url_of(target)}" />'
    return ""
