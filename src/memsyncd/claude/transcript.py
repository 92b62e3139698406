"""What a session did, from its transcript. Prompts and tool output are never taken from it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAX_RECORD_BYTES = 16 * 1024 * 1024  # Longer ones are pasted images and the like.
_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_VAULT_WRITERS = ("mcp__plugin_memsyncd_vault__create", "mcp__plugin_memsyncd_vault__patch")
_OF_INTEREST = re.compile(rb'"type": ?"(?:user|assistant|custom-title|ai-title)"')
_COMMITTING = re.compile(r"\bgit\b(?: +-\S+(?: +[^\s-]\S*)?)* +commit\b")


@dataclass(slots=True)
class Work:
    titles: dict[str, str] = field(default_factory=dict)  # By the kind of record.
    branch: str = ""
    started: str = ""
    ended: str = ""
    files: dict[str, None] = field(default_factory=dict)  # Absolute, in order.
    vault_notes: dict[str, None] = field(default_factory=dict)
    commits: dict[tuple[str, str, str], None] = field(default_factory=dict)  # Where, from, until.
    summary: str = ""

    @property
    def title(self) -> str:
        return self.titles.get("custom-title") or self.titles.get("ai-title", "")

    @property
    def is_real(self) -> bool:
        return bool(self.started and (self.files or self.vault_notes or self.commits))


def read(transcript: Path) -> Work:
    work = Work()
    _add(work, transcript, is_main=True)
    for subagent in sorted(transcript.with_suffix("").glob("subagents/*.jsonl")):
        _add(work, subagent, is_main=False)
    return work


def _add(work: Work, transcript: Path, is_main: bool) -> None:
    calls: dict[str, tuple[str, dict[str, Any], str]] = {}
    for record in _records(transcript):
        kind, time = record.get("type"), str(record.get("timestamp", ""))
        if kind in ("custom-title", "ai-title"):
            work.titles[kind] = str(record.get("customTitle") or record.get("aiTitle") or "")
        if kind not in ("user", "assistant"):
            continue
        is_own = is_main and not record.get("isSidechain")
        if is_own and time:
            work.started, work.ended = work.started or time, time
            work.branch = str(record.get("gitBranch") or work.branch)
        for block in _blocks(record):
            if block.get("type") == "tool_use" and isinstance(block.get("input"), dict):
                wanted = {k: v for k, v in block["input"].items() if "path" in k or k == "command"}
                calls[str(block.get("id"))] = str(block.get("name")), wanted, time
            elif block.get("type") == "text" and kind == "assistant":
                if is_own and not record.get("isApiErrorMessage"):
                    work.summary = str(block.get("text", "")).strip() or work.summary
            elif call := calls.pop(str(block.get("tool_use_id")), None):
                _note_outcome(work, *call, time, str(record.get("cwd", "")), block.get("is_error"))


def _note_outcome(
    work: Work, tool: str, arguments: dict[str, Any], start: str, end: str, cwd: str, failed: object
) -> None:
    # A command that commits and then fails has still committed. Git is asked what is true.
    if tool == "Bash" and _COMMITTING.search(str(arguments.get("command"))):
        work.commits[cwd, start, end] = None
    elif tool in _EDITORS and not failed:
        file = arguments.get("file_path") or arguments.get("notebook_path")
        work.files[str(Path(cwd, str(file)))] = None
    elif tool in _VAULT_WRITERS and not failed:
        work.vault_notes[str(arguments.get("path"))] = None


def _records(transcript: Path) -> Iterator[dict[str, Any]]:
    with transcript.open("rb") as file:
        while line := file.readline(MAX_RECORD_BYTES):
            try:
                record = json.loads(line) if _OF_INTEREST.search(line) else None
            except (ValueError, RecursionError):  # Cut short by a crash, or by our limit.
                continue
            if isinstance(record, dict):
                yield record


def _blocks(record: dict[str, Any]) -> list[dict[str, Any]]:
    message = record.get("message")
    content = message.get("content") if isinstance(message, dict) else None
    return [each for each in content if isinstance(each, dict)] if isinstance(content, list) else []
