"""Scores a note: BM25 over its fields, plus its best passage, plus words that stay together."""

from itertools import pairwise

from memsyncd.index.matching import BODY, FIELD_WEIGHTS, Match, Terms

SATURATION = 1.2
LENGTH_PENALTY = 0.5
PASSAGE_CHARACTERS = 200
PASSAGE_SATURATION = 0.4
PASSAGE_SHARE = 1.0
DATE_SHARE = 1.5
NEIGHBOUR_SHARE = 0.3
NEIGHBOUR_CHARACTERS = 25
_HEADER_CHARACTERS = 200  # Counted for every note, so that a stub is not absurdly short.


def scores(terms: Terms, matches: dict[int, Match]) -> dict[int, float]:
    lengths = sorted(match.length for match in matches.values())
    usual_length = lengths[len(lengths) // 2] + _HEADER_CHARACTERS if lengths else 0
    return {
        part: _whole(terms, match, usual_length)
        + PASSAGE_SHARE * best_passage(terms, match, PASSAGE_CHARACTERS)[0]
        + NEIGHBOUR_SHARE * _neighbours(terms, match)
        for part, match in matches.items()
    }


def best_passage(terms: Terms, match: Match, width: int) -> tuple[float, int]:
    """Its score and its offset. What the title and header say holds for every passage."""
    context = {term: 1 for places in match.places[:BODY] for _, term in places}
    best, offset = _weigh(terms, context, PASSAGE_SATURATION), 0
    for start, counts in match.passages(width):
        score = _weigh(terms, context | counts, PASSAGE_SATURATION) + 1e-6 * len(counts)
        if score > best:
            best, offset = score, start
    return best, offset


def _weigh(terms: Terms, counts: dict[str, int] | dict[str, float], saturation: float) -> float:
    total = 0.0
    for term, count in counts.items():
        total += terms.weights[term] * count / (count + saturation)
    return total * (1 + saturation)


def _whole(terms: Terms, match: Match, usual_length: int) -> float:
    length = (
        1 - LENGTH_PENALTY + LENGTH_PENALTY * (match.length + _HEADER_CHARACTERS) / usual_length
    )
    counts: dict[str, float] = {}
    for field, places in enumerate(match.places):
        weight = FIELD_WEIGHTS[field] / (length if field == BODY else 1)
        for _, term in places:
            counts[term] = counts.get(term, 0) + weight
    return _weigh(terms, counts, SATURATION)


def _neighbours(terms: Terms, match: Match) -> float:
    """Terms that follow each other in the question and in the note too."""
    near = {
        (first, second)
        for places in match.places
        for (start, first), (end, second) in pairwise(places)
        if end - start <= NEIGHBOUR_CHARACTERS
    }
    return sum(
        terms.weights[first] + terms.weights[second]
        for first, second in pairwise(terms.weights)
        if (first, second) in near or (second, first) in near
    )
