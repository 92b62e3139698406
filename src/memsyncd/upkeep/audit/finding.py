"""What a rule reports, and the edit that mends it where that is mechanical."""

from collections.abc import Callable
from dataclasses import dataclass

SEVERITIES = {
    "error": ("broken-link", "invalid-header", "index-overflow", "dead-entry"),
    "warning": (
        *("stale-path", "unindexed", "overdue", "over-budget", "ambiguous-link"),
        *("unportable-name", "near-duplicate", "unknown-tag", "tag-spelling"),
    ),
    "info": (
        *("leftover-scratch", "missing-description", "missing-field"),
        *("markdown-link", "orphan", "memory-cost"),
    ),
}
RULES = {rule: severity for severity, rules in SEVERITIES.items() for rule in rules}
Edit = Callable[[bytes], bytes]


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    path: str
    line: int  # From 1.
    message: str
    fix: str
    related: tuple[str, ...] = ()  # The other files that its texts name.
    edit: Edit | None = None  # It moves no line, so that a note's edits can come in any order.
    edited: str | None = None  # The file that `edit` is for, if it is not `path`.

    @property
    def severity(self) -> str:
        return RULES[self.rule]


def on_line(number: int, change: Callable[[str], str]) -> Edit:
    def edit(data: bytes) -> bytes:
        lines = data.split(b"\n")
        if number <= len(lines):
            text = change(lines[number - 1].decode(errors="surrogateescape"))
            lines[number - 1] = text.encode(errors="surrogateescape")
        return b"\n".join(lines)

    return edit
