"""Answers a question, some keywords or filters alone with the best notes."""

import re
from typing import NamedTuple

from memsyncd.index import matching, paths, ranking, semantic, words
from memsyncd.index.database import Index
from memsyncd.index.matching import Terms
from memsyncd.index.query import Filters, Query, read
from memsyncd.index.sight import Sight

__all__ = ["Filters", "Hit", "search"]

CANDIDATES = 20
SNIPPET_CHARACTERS = 240
_LEAD_CHARACTERS = 80
_SENTENCE_END = re.compile(r"\n|[.!?] |[\u3002\uff01\uff1f]")


class Hit(NamedTuple):
    path: str
    title: str
    score: float
    snippet: str
    description: str  # The header's, or else the first line.


def search(index: Index, query: str, filters: Filters, sight: Sight, limit: int) -> list[Hit]:
    asked = read(query, filters)
    where = paths.all_of(paths.visible(*sight), asked.where)
    limit = min(max(limit, 0), 2**31)
    with index.transaction(writing=False):
        if not asked.text:
            return [_hit(index, note, 0, 0) for note in _newest(index, where, limit)]
        return _best(index, asked, where, limit) if asked.terms else []


def _newest(index: Index, where: paths.Condition, limit: int) -> list[int]:
    rows = index.db.execute(
        f"SELECT id FROM files JOIN notes USING (id) WHERE {where[0]} ORDER BY "
        "coalesce(date, date(mtime, 'unixepoch', 'localtime')) DESC, mtime DESC, path LIMIT ?",
        (*where[1], limit),
    )
    return [note for (note,) in rows]


def _best(index: Index, asked: Query, where: paths.Condition, limit: int) -> list[Hit]:
    terms = Terms(index.db, asked.terms, complete=True)
    count = max(CANDIDATES, limit)
    notes = _by_keywords(index, asked, terms, where, count)
    closeness = semantic.closeness(index, asked.text, where)
    if not asked.phrases:
        notes += semantic.closest(closeness, count)
    matches = matching.matches(index.db, terms, notes)
    scores = dict.fromkeys(notes, 0.0) | ranking.scores(terms, matches)
    if closeness:
        scores = semantic.fuse(scores, closeness)
    hits = []
    for note in sorted(scores, key=scores.__getitem__, reverse=True)[:limit]:
        if note in matches:
            offset = ranking.best_passage(
                terms, matches[note], SNIPPET_CHARACTERS - _LEAD_CHARACTERS
            )[1]
        else:
            offset = closeness[note].offset if note in closeness else 0
        hits.append(_hit(index, note, scores[note], offset))
    return hits


def _by_keywords(
    index: Index, asked: Query, terms: Terms, where: paths.Condition, count: int
) -> list[int]:
    if not terms.found:
        return []
    # BM25 gives no weight to a word that most notes hold, yet scoring all of those is slow.
    telling = [term for term in terms.found if terms.holders[term] * 2 < terms.notes]
    notes: list[int] = []
    for wanted in filter(None, (telling if telling != terms.found else [], terms.found)):
        query = " AND ".join([f"({words.any_of(wanted)})", *asked.phrases])
        notes = matching.candidates(index.db, query, where, count)
        if len(notes) == count:
            break
    return notes


def _hit(index: Index, note: int, score: float, offset: int) -> Hit:
    start = max(offset - _LEAD_CHARACTERS, 0)
    path, title, summary, text = index.db.execute(
        "SELECT path, notes.title, summary, substr(body, ?, ?) FROM files JOIN notes USING (id) "
        "JOIN texts ON texts.rowid = id WHERE id = ?",
        (start + 1, 3 * SNIPPET_CHARACTERS, note),
    ).fetchone()
    snippet = _snippet(text, offset - start, is_opening=start == 0) or summary
    return Hit(paths.decode(path), title, round(score, 4), snippet, summary)


def _snippet(text: str, offset: int, is_opening: bool) -> str:
    """From the start of the sentence around `offset`, where that is near."""
    ends = [end.end() for end in _SENTENCE_END.finditer(text, 0, offset)]
    if ends or is_opening:
        text = text[ends[-1] if ends else 0 :]
    else:
        text = "…" + text[text.find(" ", 0, offset) + 1 :]
    text = " ".join(text.replace(words.GAP, "").split())
    if len(text) <= SNIPPET_CHARACTERS:
        return text
    cut = text.rfind(" ", SNIPPET_CHARACTERS - 30, SNIPPET_CHARACTERS)
    return text[: cut if cut > 0 else SNIPPET_CHARACTERS] + "…"
