"""Writes styled text as Markdown: spaces go outside the marks, and neighbours are merged."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from memsyncd.notion.convert.inert import code_span, escape

MARKS = {
    "underline": ("<u>", "</u>"),
    "highlight": ("==", "=="),
    "struck": ("~~", "~~"),
    "bold": ("**", "**"),
    "italic": ("*", "*"),
}


@dataclass(frozen=True, slots=True)
class Run:
    kind: Literal["text", "code", "markdown"]
    content: str
    styles: frozenset[str] = frozenset()


def _pieces(runs: list[Run]) -> Iterator[tuple[str, frozenset[str]]]:
    """Markdown in pieces, each of them either all space or with none at its ends."""
    visible = (run for run in runs if run.content)
    for (kind, styles), group in groupby(visible, lambda run: (run.kind, run.styles)):
        contents = [run.content for run in group]
        joined = "".join(contents)
        if kind == "code" and joined.strip():
            yield code_span(joined), styles
            continue
        for markdown in contents if kind == "markdown" else [escape(joined)]:
            for number, line in enumerate(markdown.split("\n")):
                before, core, after = (
                    line.partition(line.strip()) if line.strip() else (line, "", "")
                )
                parts = ("\n" if number else "", before, core, after)
                yield from ((part, styles) for part in parts if part)


def _style_ends(pieces: list[tuple[str, frozenset[str]]]) -> list[dict[str, int]]:
    """For each piece, the last piece that each of its styles reaches."""
    ends: list[dict[str, int]] = [{}]
    for index in reversed(range(len(pieces))):
        piece, styles = pieces[index]
        reach = {style: ends[-1].get(style, index) for style in MARKS if style in styles}
        ends.append(ends[-1] if piece.isspace() else reach)
    return ends[:0:-1]


def _append(out: list[str], piece: str) -> None:
    """Neighbours must not add up to an embed, a footnote, a link or a longer code span."""
    last = out[-1] if out else ""
    if piece[0] == "[" and last.endswith(("!", "^")) and not last.endswith("\\^"):
        out[-1] = f"{last[:-1]}\\{last[-1]}"
    elif piece[0] == "(" and last.endswith("]]"):
        out.append("\\")
    elif piece[0] in "`$" and last.endswith(piece[0]):
        out.append(" ")
    out.append(piece)


def write(runs: list[Run]) -> str:
    pieces = list(_pieces(runs))
    out: list[str] = []
    opened: list[str] = []
    space: list[str] = []

    def close_all_but(styles: frozenset[str]) -> None:
        while not styles.issuperset(opened):
            out.append(MARKS[opened.pop()][1])

    for (piece, styles), ends in zip(pieces, _style_ends(pieces), strict=True):
        if piece.isspace():
            space.append(piece)
            continue
        breaks = "\n" * space.count("\n")
        close_all_but(frozenset() if breaks else styles)
        if out and space:
            out.append(breaks[:2] or "".join(space))
        space.clear()
        for style in sorted(ends, key=ends.__getitem__, reverse=True):
            if style not in opened:
                opened.append(style)
                out.append(MARKS[style][0])
        _append(out, piece)
    close_all_but(frozenset())
    return "".join(out)
