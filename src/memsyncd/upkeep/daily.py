"""Daily notes, where Obsidian's own settings put them, and the backlog that runs through them."""

import datetime
import hashlib
import json
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from memsyncd.errors import MemsyncdError
from memsyncd.fs import walk
from memsyncd.store.apply import Change, digest
from memsyncd.vault import generated, note
from memsyncd.vault.root import Vault

SETTINGS_FILE = ".obsidian/daily-notes.json"
DAYS_BACK = 730
_MOMENT = re.compile(r"\[(.*?)\]|YYYY|YY|gggg|GGGG|M{1,4}|Do|D{1,2}|d{3,4}|[wW]{1,2}|Q|HH|mm")
_TASK = re.compile(r"[\s>]*(?:[-*+]|\d+[.)]) \[(.)\] +(.*\S)")
_BACKLOG = re.compile(r"(?<!\S)#backlog(?![\w-])", re.I)
_CARRIED = re.compile(rb"<!-- carried: ([0-9a-f ]*) -->")


class Task(NamedTuple):
    path: str
    line: int  # From 1.
    text: str
    is_open: bool

    @property
    def key(self) -> str:
        """The same for an item and its copies, whatever a plugin stamps on a ticked one."""
        words = re.sub(r"✅ *[\d-]+|\^[\w-]+$", "", self.text).casefold().split()
        return hashlib.sha256(" ".join(words).encode(errors="replace")).hexdigest()[:8]


class DailyNotes:
    def __init__(self, vault: Vault) -> None:
        self._vault, folders = vault, vault.config.folders
        settings = obsidians_settings(vault)
        self.folder = settings.get("folder", folders.daily).strip("/")
        self._format = settings.get("format") or "YYYY-MM-DD"
        template = settings.get("template") or posixpath.join(folders.templates, "Daily template")
        self._template = template.strip("/").removesuffix(".md") + ".md"

    def path_for(self, day: datetime.date) -> str:
        path = posixpath.join(self.folder, format_moment(self._format, day) + ".md")
        if any(part[:1] in ("", ".") for part in path.split("/")):
            raise MemsyncdError(
                f"{SETTINGS_FILE} puts daily notes at `{path}`. Correct it in Obsidian."
            )
        return path

    def is_one(self, path: str) -> bool:
        """Whether this is the note of a day in the last two years, or of tomorrow."""
        days = (datetime.date.today() - datetime.timedelta(back) for back in range(-1, DAYS_BACK))
        is_possible = walk.within(path, (self.folder,)) and any(map(str.isdigit, path))
        return is_possible and path in map(self.path_for, days)

    def text_for(self, day: datetime.date) -> tuple[bytes | None, bytes]:
        """The note as it is, and the text to build on: the same, or a new one from the template."""
        if (old := self._vault.read(self.path_for(day))) is not None:
            return old, old
        template = None if ".." in self._template.split("/") else self._vault.read(self._template)
        text = note.as_utf8(template or b"").decode()
        values = {
            "title": posixpath.basename(self.path_for(day))[:-3],
            "date": "YYYY-MM-DD",
            "time": "HH:mm",
        }

        def fill(field: re.Match[str]) -> str:
            name = field[1].lower()
            return values[name] if name == "title" else format_moment(field[2] or values[name], day)

        return None, re.sub(r"(?i){{ *(title|date|time)(?::(.*?))? *}}", fill, text).encode()

    def until(self, day: datetime.date) -> Iterator[tuple[str, bytes]]:
        """The notes of that day and before, newest first."""
        days = (day - datetime.timedelta(back) for back in range(DAYS_BACK))
        for path in dict.fromkeys(map(self.path_for, days)):
            file = self._vault.root / path
            if not walk.is_evicted(file) and (data := walk.read(file)) is not None:
                yield path, data

    def backlog(self, day: datetime.date) -> list[Task]:
        """Each open item once, where it last stands. That copy decides, if only by its absence."""
        seen: set[str] = set()
        by_note = []
        for path, data in self.until(day):
            fresh = {t.key: t for t in backlog_in(path, data) if t.key not in seen}
            by_note.append([task for task in fresh.values() if task.is_open])
            seen.update(fresh, b" ".join(_CARRIED.findall(data)).decode().split())
        return [task for tasks in reversed(by_note) for task in tasks]

    def carry_forward(self, day: datetime.date) -> tuple[Change, list[Task]]:
        path, (old, text) = self.path_for(day), self.text_for(day)
        tasks = [task for task in self.backlog(day) if task.path != path]
        if tasks:
            lines = [f"- [ ] {task.text}" for task in tasks]
            lines.append(f"<!-- carried: {' '.join(task.key for task in tasks)} -->")
            text = added_to_block(text, "backlog", "Backlog", lines)
        return Change(path, digest(old), text), tasks

    def add_once(self, day: datetime.date, name: str, title: str, lines: list[str]) -> Change:
        """Add to a block of the day's note those lines that no daily note has had in it."""
        blocks = (generated.block_in(data, name) or "" for _, data in self.until(day))
        said = {line.casefold() for block in blocks for line in block.split("\n")}
        new = [line for line in dict.fromkeys(lines) if line.casefold() not in said]
        old, text = self.text_for(day)
        return Change(
            self.path_for(day), digest(old), added_to_block(text, name, title, new) if new else old
        )


def added_to_block(text: bytes, name: str, title: str, lines: list[str]) -> bytes:
    before = generated.block_in(text, name) or f"## {title}"
    return generated.with_block(text, name, "\n".join([before, *lines]))


def backlog_in(path: str, data: bytes) -> Iterator[Task]:
    """A note's `#backlog` tasks, ticked or not, leaving out those in code and comments."""
    fence = ""
    text = note.as_utf8(data).decode("utf-8-sig")
    text = re.sub(r"(?ms)^%%.*?%%", lambda comment: "\n" * comment[0].count("\n"), text)
    for number, line in enumerate(text.split("\n"), 1):
        if mark := re.match(r"\s*(`{3,}|~{3,})", line):
            fence = "" if fence and mark[1].startswith(fence) else fence or mark[1]
        elif (
            not fence
            and (task := _TASK.match(line))
            and task[2].lower() != "#backlog"
            and _BACKLOG.search(re.sub("`.*?`", "", task[2]))
        ):
            yield Task(path, number, task[2], task[1] in " /")


def obsidians_settings(vault: Vault) -> dict[str, str]:
    try:
        settings = json.loads(vault.read(SETTINGS_FILE) or b"null")
        return {"folder": ""} | {k: v for k, v in settings.items() if isinstance(v, str)}
    except AttributeError:
        return {}
    except ValueError:
        raise MemsyncdError(f"{SETTINGS_FILE} is not valid JSON. Correct or delete it.") from None


def format_moment(pattern: str, day: datetime.date) -> str:
    """Moment.js's tokens, as far as people name daily notes with them."""
    iso = day.isocalendar()
    # Its default locale starts weeks on Sunday, and week 1 is the one with the first of January.
    saturday = day + datetime.timedelta((5 - day.weekday()) % 7)
    week = (saturday.timetuple().tm_yday - 1) // 7 + 1
    ending = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    by_strftime = {"YYYY": "%Y", "YY": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "DD": "%d"}
    values = {
        token: day.strftime(code)
        for token, code in (by_strftime | {"dddd": "%A", "ddd": "%a"}).items()
    }
    values |= {"M": f"{day.month}", "D": f"{day.day}", "Do": f"{day.day}{ending}"}
    values |= {"gggg": f"{saturday.year}", "ww": f"{week:02}", "w": f"{week}"}
    values |= {"GGGG": f"{iso.year}", "WW": f"{iso.week:02}", "W": f"{iso.week}"}
    values |= {
        "Q": f"{(day.month + 2) // 3}",
        "HH": f"{datetime.datetime.now():%H}",
        "mm": f"{datetime.datetime.now():%M}",
    }
    return _MOMENT.sub(
        lambda token: values.get(token[0], token[0]) if token[1] is None else token[1], pattern
    )
