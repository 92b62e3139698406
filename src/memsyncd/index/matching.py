"""Finds the notes that hold some terms, and where. The prompt hook loads this, so it stays lean."""

import math
import sqlite3
from collections.abc import Collection, Iterator

from memsyncd.index import paths, schema, words
from memsyncd.index.lexicon import FORMS
from memsyncd.index.schema import MAX_PARTS

FIELD_WEIGHTS = (6.0, 4.0, 2.5, 2.0, 1.0)  # In the order of `schema.FIELDS`.
TITLE, DESCRIPTION, BODY = map(schema.FIELDS.index, ("title", "description", "body"))
EVERYWHERE: paths.Condition = paths.ALWAYS, ()
_FLATTENING = 0.7  # Or one rare word, there by chance, outweighs several that fit.
_MARK = "\x01"

Place = tuple[int, str]
"""An offset in a field, and the term that is there."""


class Terms:
    """The terms of a question, each weighed by how few notes hold it."""

    def __init__(self, holders: dict[str, int], parts: int) -> None:
        self.holders, self.parts = holders, parts
        self.weights = {term: self.weight_of(count) for term, count in holders.items()}
        self.found = sorted(filter(self.holders.get, self.holders), key=self.holders.__getitem__)
        """Those that some note holds, the rarest first."""
        self._meanings: dict[str, list[str]] = {}

    def weight_of(self, holders: int) -> float:
        return math.pow(math.log(1 + (self.parts - holders + 0.5) / (holders + 0.5)), _FLATTENING)

    def is_telling(self, term: str) -> bool:
        return self.holders[term] < 0.7 * self.parts

    def meant_by(self, marked: str) -> list[str]:
        """The terms for which FTS5 marked this text. It does not say, but stems begin alike."""
        if marked not in self._meanings:
            meant = []
            for word in words.terms(marked):
                if word in self.weights or " " in word:
                    meant += [word] * (word in self.weights)
                else:
                    length, term = max((_likeness(word, term), term) for term in self.found)
                    meant += [term] * (length >= min(2, len(word)))
            self._meanings[marked] = meant
        return self._meanings[marked]


class Match:
    """The places of the terms in each field of a note, or of one part of a long note."""

    def __init__(self, terms: Terms, row: tuple[str, ...]) -> None:
        self.length = len(row[BODY]) - row[BODY].count(_MARK)
        self.places: list[list[Place]] = []
        for field in row:
            pieces = field.split(_MARK)
            places, at = [], 0
            for number in range(1, len(pieces), 2):
                at += len(pieces[number - 1])
                for term in terms.meant_by(pieces[number]):
                    places.append((at, term))
                at += len(pieces[number])
            self.places.append(places)

    def passages(self, width: int) -> Iterator[tuple[int, dict[str, int]]]:
        """Stretches of the body: where each starts, and how often it holds which term."""
        places, end = self.places[BODY], 0
        counts: dict[str, int] = {}
        for start, leaving in places:
            before = end
            while end < len(places) and places[end][0] < start + width:
                counts[places[end][1]] = counts.get(places[end][1], 0) + 1
                end += 1
            if end > before:
                yield start, counts
            counts[leaving] -= 1
            if not counts[leaving]:
                del counts[leaving]


def count_parts(db: sqlite3.Connection, where: paths.Condition = EVERYWHERE) -> int:
    query = "SELECT count(*) FROM texts_docsize"
    if where[0] != paths.ALWAYS:
        query += f" CROSS JOIN files ON files.id = texts_docsize.id / {MAX_PARTS} WHERE {where[0]}"
    return int(db.execute(query, where[1]).fetchone()[0])


def count_holders(db: sqlite3.Connection, term: str, where: paths.Condition = EVERYWHERE) -> int:
    query = f"SELECT count(*) FROM {_matching(where)}"
    return int(db.execute(query, (words.any_of([term]), *where[1])).fetchone()[0])


def _matching(where: paths.Condition) -> str:
    join = "" if where[0] == paths.ALWAYS else f"CROSS JOIN files ON id = texts.rowid / {MAX_PARTS}"
    return f"texts {join} WHERE texts MATCH ? AND {where[0]}"


def _likeness(word: str, term: str) -> float:
    word, best = words.bare(word), 0.0
    for form in FORMS.get(term) or [words.bare(term)]:
        shared = 0
        for ours, theirs in zip(word, form, strict=False):
            if ours != theirs:
                break
            shared += 1
        best = max(best, shared + 1 / (1 + len(form)))
    return best


def candidates(db: sqlite3.Connection, query: str, where: paths.Condition, limit: int) -> list[int]:
    """The best part of the best notes by FTS5's BM25, which is blind to where the words stand."""
    best: dict[int, int] = {}
    for (part,) in db.execute(
        f"SELECT texts.rowid FROM {_matching(where)} "
        f"ORDER BY bm25(texts, {', '.join(map(str, FIELD_WEIGHTS))})",
        (query, *where[1]),
    ):
        best.setdefault(part // MAX_PARTS, part)
        if len(best) == limit:
            break
    return list(best.values())


def matches(db: sqlite3.Connection, terms: Terms, parts: Collection[int]) -> dict[int, Match]:
    if not (parts and terms.found):
        return {}
    marked = ", ".join(f"highlight(texts, {at}, ?1, ?1)" for at in range(len(schema.FIELDS)))
    # The `+` makes it one pass over the matches, not one query for each part.
    rows = db.execute(
        f"SELECT rowid, {marked} FROM texts WHERE texts MATCH ?2 "
        f"AND +rowid IN ({', '.join(map(str, parts))})",
        (_MARK, words.any_of(terms.found)),
    )
    return {row[0]: Match(terms, row[1:]) for row in rows}
