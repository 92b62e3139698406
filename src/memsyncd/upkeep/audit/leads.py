"""What is worth reading for contradictions and unstated insights. Judging them takes a model."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations
from typing import Any

from memsyncd.upkeep.audit.survey import Survey

MAX_LEADS = 10
MAX_SHARERS = 12  # A word or a neighbour that more notes share says little about any two.
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{2}|[^\W\d_\u3040-\u9fff\uac00-\ud7af]{4,}")


def pairs(survey: Survey) -> list[dict[str, Any]]:
    """Notes on one subject, by the rare words of their titles and descriptions."""
    holders: dict[str, list[str]] = defaultdict(list)
    for path, entry in survey.ordinary.items():
        for word in sorted(set(_WORD.findall(f"{entry.title} {entry.summary}".casefold()))):
            holders[word].append(path)
    shared: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for word, notes in holders.items():
        for pair in combinations(notes if len(notes) <= MAX_SHARERS else (), 2):
            shared[pair].append(word)

    def weight(pair: tuple[str, ...]) -> float:
        return sum(1 / math.log(1 + len(holders[word])) for word in shared[pair])

    ranked = sorted((pair for pair in shared if len(shared[pair]) > 1), key=weight, reverse=True)
    return [{"notes": list(pair), "shared": shared[pair][:8]} for pair in _varied(ranked)]


def chains(survey: Survey) -> list[dict[str, Any]]:
    """A links to B and B to C, while A and C know nothing of each other. The freshest first."""
    notes = survey.ordinary
    links = {(e.source, e.found) for e in survey.edges if e.found in notes and e.source in notes}
    onward: dict[str, list[str]] = defaultdict(list)
    for source, target in sorted(links):
        onward[source].append(target)
    degree = Counter(path for link in links for path in link)
    found = [
        (a, b, c)
        for a, b in sorted(links)
        if degree[b] <= MAX_SHARERS
        for c in onward[b]
        if a != c and (a, c) not in links and (c, a) not in links
    ]
    found.sort(key=lambda chain: -max(notes[path].mtime for path in chain))
    return [{"notes": list(chain)} for chain in _varied(found)]


def _varied(ranked: Iterable[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """No note more than twice, or one subject would fill the list."""
    uses: Counter[str] = Counter()
    chosen: list[tuple[str, ...]] = []
    for lead in ranked:
        if len(chosen) < MAX_LEADS and all(uses[path] < 2 for path in lead):
            chosen.append(lead)
            uses.update(lead)
    return chosen
