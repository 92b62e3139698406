"""Finds the notes that hold some terms, and where. The prompt hook loads this, so it stays lean."""

import math
import sqlite3
from collections.abc import Collection, Iterator

from memsyncd.index import paths, schema, words
from memsyncd.index.english import FORMS

FIELD_WEIGHTS = (6.0, 4.0, 2.5, 2.0, 1.0)  # In the order of `schema.FIELDS`.
TITLE, DESCRIPTION, BODY = map(schema.FIELDS.index, ("title", "description", "body"))
PASSAGE_CHARACTERS = 300
_MARK = "\x01"
_MAX_PLACES = 1000

Place = tuple[int, str]
"""An offset in a field, and the term that is there."""


class Terms:
    """The terms of a question, each weighed by how few notes hold it."""

    def __init__(self, db: sqlite3.Connection, wanted: list[str], *, complete: bool) -> None:
        """With `complete`, a word that no note holds is taken for the start of one."""
        self.notes: int = db.execute("SELECT count(*) FROM texts_docsize").fetchone()[0]
        self.holders: dict[str, int] = {}
        for term in dict.fromkeys(wanted):
            count = _holders(db, term)
            if complete and not count and len(term) > 2 and term.isalpha():
                term += "*"
                count = _holders(db, term)
            self.holders[term] = count
        self.weights = {
            term: math.log(1 + (self.notes - count + 0.5) / (count + 0.5))
            for term, count in self.holders.items()
        }
        self.found = sorted(filter(self.holders.get, self.holders), key=self.holders.__getitem__)
        """Those that some note holds, the rarest first."""
        self._meanings: dict[str, list[str]] = {}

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
    """One note's fields, and the places of the terms in each."""

    def __init__(self, terms: Terms, row: tuple[str, ...]) -> None:
        self.fields: list[str] = []
        self.places: list[list[Place]] = []
        for field in row:
            pieces = field.split(_MARK, 2 * _MAX_PLACES)
            places, at = [], 0
            for number in range(1, len(pieces), 2):
                at += len(pieces[number - 1])
                for term in terms.meant_by(pieces[number]):
                    places.append((at, term))
                at += len(pieces[number])
            self.fields.append(field.replace(_MARK, ""))
            self.places.append(places)

    def passages(self, width: int = PASSAGE_CHARACTERS) -> Iterator[tuple[int, dict[str, int]]]:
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


def _holders(db: sqlite3.Connection, term: str) -> int:
    query = "SELECT count(*) FROM texts WHERE texts MATCH ?"
    return int(db.execute(query, (words.any_of([term]),)).fetchone()[0])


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
    """The best notes by FTS5's own BM25, which is quick but blind to where the words stand."""
    test, values = where
    join = "" if test == paths.ALWAYS else "CROSS JOIN files ON files.id = texts.rowid"
    rows = db.execute(
        f"SELECT texts.rowid FROM texts {join} WHERE texts MATCH ? AND {test} "
        f"ORDER BY bm25(texts, {', '.join(map(str, FIELD_WEIGHTS))}) LIMIT ?",
        (query, *values, limit),
    )
    return [note for (note,) in rows]


def matches(db: sqlite3.Connection, terms: Terms, notes: Collection[int]) -> dict[int, Match]:
    if not (notes and terms.found):
        return {}
    marked = ", ".join(f"highlight(texts, {at}, ?1, ?1)" for at in range(len(schema.FIELDS)))
    # The `+` makes it one pass over the matches, not one query for each note.
    rows = db.execute(
        f"SELECT rowid, {marked} FROM texts WHERE texts MATCH ?2 AND +rowid IN {id_list(notes)}",
        (_MARK, words.any_of(terms.found)),
    )
    return {row[0]: Match(terms, row[1:]) for row in rows}


def id_list(notes: Collection[int]) -> str:
    return f"({', '.join(map(str, notes))})"
