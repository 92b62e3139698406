"""Search by meaning, with the `semantic` extra. Importing this loads none of it."""

from importlib.machinery import PathFinder
from typing import NamedTuple

from memsyncd.errors import MemsyncdError
from memsyncd.index import paths, words
from memsyncd.index.database import Index

MEANING_SHARE = 0.5
MIN_SIMILARITY = 0.25  # Below it, a note that holds no word of the question is no answer.
PASSAGE_CHARACTERS, PASSAGE_STEP = 400, 200
MAX_PASSAGES = 200
_SCALE = 400  # To signed bytes: a unit vector of some hundred numbers has none above a third.


class Closeness(NamedTuple):
    similarity: float
    offset: int  # Of the closest passage.


def is_installed() -> bool:
    return all(map(PathFinder.find_spec, ("onnxruntime", "tokenizers", "huggingface_hub", "numpy")))


def embed(index: Index) -> int:
    """Add the embeddings that are missing, newest note first. Returns how many notes got theirs."""
    import numpy as np

    from memsyncd.index import model

    setting = index.vault.config.search.model
    folder = model.locate(setting)
    with index.transaction(writing=True):
        if index.fact("model") != folder:
            index.db.execute("DELETE FROM vectors")
            index.set_fact("model", folder)
        index.db.execute("DELETE FROM vectors WHERE digest NOT IN (SELECT digest FROM notes)")
    missing = index.db.execute(
        "SELECT id, digest FROM files JOIN notes USING (id) "
        "WHERE digest NOT IN (SELECT digest FROM vectors) ORDER BY mtime DESC"
    ).fetchall()
    done = 0
    for note, digest in missing:
        rows = index.db.execute(
            "SELECT notes.title, description, body FROM notes JOIN texts ON texts.rowid = id "
            "WHERE id = ? AND digest = ? AND digest NOT IN (SELECT digest FROM vectors)",
            (note, digest),
        ).fetchall()
        for row in rows:  # None if another process changed or embedded it meanwhile.
            vectors = np.stack([model.load(folder).embed(text) for text in _passages(*row)])
            packed = (vectors * _SCALE).round().clip(-127, 127).astype(np.int8).tobytes()
            index.db.execute("REPLACE INTO vectors VALUES (?, ?)", (digest, packed))
            done += 1
    return done


def _passages(title: str, description: str, body: str) -> list[str]:
    """Overlapping stretches at fixed steps, so that a vector's number gives its offset."""
    starts = range(0, max(len(body) - PASSAGE_CHARACTERS + PASSAGE_STEP, 1), PASSAGE_STEP)
    passages = [body[start : start + PASSAGE_CHARACTERS] for start in starts[:MAX_PASSAGES]]
    passages[0] = f"{title}\n{description}\n{passages[0]}"
    return [passage.replace(words.GAP, "") for passage in passages]


def closeness(index: Index, question: str, where: paths.Condition) -> dict[int, Closeness]:
    """For each note that has embeddings. Empty without the model, which this never downloads."""
    folder = index.fact("model")
    if not (folder and is_installed()):
        return {}
    import numpy as np

    from memsyncd.index import model

    try:
        asked = model.load(folder).embed(question) / _SCALE
    except MemsyncdError:
        return {}  # `embed` reports it.
    found = {}
    for note, packed in index.db.execute(
        "SELECT id, passages FROM files JOIN notes USING (id) JOIN vectors USING (digest) "
        f"WHERE {where[0]}",
        where[1],
    ):
        similarities = np.frombuffer(packed, np.int8).reshape(-1, len(asked)) @ asked
        best = int(similarities.argmax())
        found[note] = Closeness(float(similarities[best]), best * PASSAGE_STEP)
    return found


def closest(found: dict[int, Closeness], count: int) -> list[int]:
    near = [note for note, each in found.items() if each.similarity >= MIN_SIMILARITY]
    return sorted(near, key=found.__getitem__, reverse=True)[:count]


def fuse(scores: dict[int, float], found: dict[int, Closeness]) -> dict[int, float]:
    """Scores are added, not ranks: a rank hides how far ahead a note is."""
    best = max(scores.values(), default=0) or 1
    nearest = max(each.similarity for each in found.values())
    fused = {}
    for note, score in scores.items():
        # A note that waits for its embeddings must not sink for it.
        similarity = found[note].similarity if note in found else nearest * score / best
        fused[note] = (1 - MEANING_SHARE) * score / best + MEANING_SHARE * similarity
    return fused
