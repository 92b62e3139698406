"""What the hooks read from the index. They run on every prompt, so this imports next to nothing."""

import sqlite3
from collections.abc import Collection, Sequence

from memsyncd.index import matching, paths, schema, words
from memsyncd.index.english import EVERYDAY_WORDS, STOP_WORDS
from memsyncd.index.matching import DESCRIPTION, TITLE, Match, Terms

_EDGE_CHARACTERS = 600
_MAX_TERMS, _MAX_SOUGHT, _CANDIDATES = 32, 12, 8
MIN_SHARE = 0.6


def pointers(
    database_file: str,
    prompt: str,
    include: Sequence[str],
    exclude: Sequence[str],
    skip: Collection[str],
    limit: int = 3,
) -> list[tuple[str, str]]:
    """The path and description of notes that clearly bear on a prompt. Mostly there are none."""
    wanted = _telling_terms(prompt)
    if len(wanted) < 2 or not (db := _open(database_file)):
        return []
    try:
        terms = Terms(db, wanted, complete=False)
        if len(terms.found) < 2:
            return []
        query = words.any_of(terms.found[:_MAX_SOUGHT])
        notes = matching.candidates(db, query, paths.visible(include, exclude), _CANDIDATES)
        shares = {n: _bearing(terms, m) for n, m in matching.matches(db, terms, notes).items()}
        chosen = []
        for note in sorted(notes, key=shares.__getitem__, reverse=True):
            if shares[note] >= MIN_SHARE:
                query = "SELECT path, summary FROM files JOIN notes USING (id) WHERE id = ?"
                path, summary = db.execute(query, (note,)).fetchone()
                chosen.append((paths.decode(path), summary))
        return [each for each in chosen if each[0] not in skip][:limit]
    except sqlite3.Error:
        return []
    finally:
        db.close()


def descriptions(database_file: str, folder: str) -> list[tuple[str, str, float]]:
    """The path, description or first line, and mtime of each note below a folder, newest first."""
    if not (db := _open(database_file)):
        return []
    test, values = paths.visible([folder], [])
    try:
        rows = db.execute(
            "SELECT path, summary, mtime FROM files JOIN notes USING (id) "
            f"WHERE {test} ORDER BY mtime DESC, path",
            values,
        )
        return [(paths.decode(path), summary, mtime) for path, summary, mtime in rows]
    except sqlite3.Error:
        return []
    finally:
        db.close()


def _open(file: str) -> sqlite3.Connection | None:
    """Read-only and never waiting. An index that is missing, busy or damaged has nothing to say."""
    escaped = file.replace("%", "%25").replace("?", "%3f").replace("#", "%23")
    try:
        db = sqlite3.connect(f"file:{escaped}?mode=ro", uri=True, timeout=0, isolation_level=None)
    except sqlite3.Error:
        return None
    try:
        db.execute("BEGIN")
        if db.execute("PRAGMA user_version").fetchone() == (schema.VERSION,):
            return db
    except sqlite3.Error:
        pass
    db.close()
    return None


def _telling_terms(prompt: str) -> list[str]:
    if len(prompt) > 2 * _EDGE_CHARACTERS:  # The request stands before or after what was pasted.
        prompt = f"{prompt[:_EDGE_CHARACTERS]} {prompt[-_EDGE_CHARACTERS:]}"
    every = dict.fromkeys(words.terms(prompt))
    return [t for t in every if len(t) > 1 and t not in STOP_WORDS and t not in EVERYDAY_WORDS][
        :_MAX_TERMS
    ]


def _bearing(terms: Terms, match: Match) -> float:
    about = {term for field in (TITLE, DESCRIPTION) for _, term in match.places[field]}
    groups = [about, *(about | counts.keys() for _, counts in match.passages())]
    weights = [sum(map(terms.weights.__getitem__, group)) for group in groups if len(group) > 1]
    return max(weights, default=0) / sum(terms.weights.values())
