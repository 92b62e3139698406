"""The plugin's file. Only generated cards' lines are edited, so all else stays as it was."""

import re
from collections.abc import Callable, Iterable

from memsyncd.errors import MemsyncdError
from memsyncd.upkeep.board.cards import FROM_GITHUB, LANES, RETIRED, Card
from memsyncd.vault import header, note

_EMPTY = b"---\n\nkanban-plugin: board\n\n---\n"
_GENERATED = re.compile(r"[-*+] \[(?P<box>.)\] (?P<text>.*) \^(?P<id>ms-[vgx][0-9a-f]{10})\s*")
_LANE = re.compile(r"#{1,6} +(.*?)(?:\s*\(\d+\))?\s*")  # The number is the lane's card limit.
_SETTINGS = "%% kanban:settings"


class Board:
    def __init__(self, path: str, data: bytes | None) -> None:
        data = note.as_utf8(data) if data and data.strip() else _EMPTY
        if "kanban-plugin" not in header.read_header(data):
            raise MemsyncdError(
                f"{path} is not a Kanban board, so it was left as it is. Move it, or choose "
                "another note with `memsyncd config set upkeep.board PATH`."
            )
        body = header.body(data)
        self._header = data[: len(data) - len(body)]
        self._newline = "\r\n" if b"\r\n" in data else "\n"
        self._lines = re.split(r"\r?\n", body.decode())

    def as_bytes(self) -> bytes:
        return self._header + self._newline.join(self._lines).encode(errors="replace")

    def ticked(self) -> set[str]:
        found = filter(None, map(_GENERATED.fullmatch, self._lines))
        return {card["id"] for card in found if card["box"] in "xX"}

    def archived(self) -> set[str]:
        found = filter(None, map(_GENERATED.fullmatch, self._lines[self._end_of_lanes() :]))
        return {card["id"] for card in found}

    def refresh(
        self, cards: Iterable[Card], *, keep_github: bool, must_go: Callable[[str], bool]
    ) -> None:
        wanted = {card.id: card for card in cards}
        placed: set[str] = set()
        lines, lane, end = [], "", self._end_of_lanes()
        for number, line in enumerate(self._lines):
            if heading := _LANE.fullmatch(line):
                lane = heading[1] if number < end else ""
            if not (old := _GENERATED.fullmatch(line)):
                lines.append(line)
                continue
            has_remarks = "".join(self._lines[number + 1 : number + 2]).startswith(("\t", "  "))
            if old["id"] in wanted:
                placed.add(old["id"])
                lines.append(_line(wanted[old["id"]], old["box"]))
            elif must_go(old["text"]):
                lines += [f"- [{old['box']}] (hidden)"] * has_remarks
            elif keep_github and old["id"].startswith(FROM_GITHUB):
                lines.append(line)
            elif lane not in LANES or has_remarks or old["id"].startswith(RETIRED):
                lines.append(line.replace(old["id"], RETIRED + old["id"][len(RETIRED) :]))
        self._lines = lines
        for lane in LANES:
            new = (card for card in wanted.values() if card.lane == lane and card.id not in placed)
            self._add(lane, list(map(_line, new)))

    def _end_of_lanes(self) -> int:
        """Where the archive starts, or else the settings. The archive's name is localised."""
        for number, line in enumerate(self._lines):
            if line.startswith(_SETTINGS):
                return number
            if line.rstrip() == "***":
                after = next(filter(str.strip, self._lines[number + 1 :]), "")
                if _LANE.fullmatch(after):
                    return number
        return len(self._lines)

    def _add(self, lane: str, new: list[str]) -> None:
        lines, end = self._lines, self._end_of_lanes()
        headings = {at: found[1] for at in range(end) if (found := _LANE.fullmatch(lines[at]))}
        start = next((at for at, name in headings.items() if name == lane), None)
        if start is None:
            gap = [""] * bool(not end or lines[end - 1].strip())
            lines[end:end] = [*gap, f"## {lane}", "", *new, ""]
        elif new:
            stop = next((at for at in headings if at > start), end)
            last = max(at for at in range(start, stop) if lines[at].strip())
            lines[last + 1 : last + 1] = [""] * (last == start) + new


def _line(card: Card, box: str = " ") -> str:
    return f"- [{box}] {card.text} ^{card.id}"
