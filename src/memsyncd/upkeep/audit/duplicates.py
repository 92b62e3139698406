"""Notes that say nearly the same."""

import heapq
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator

from memsyncd.upkeep.audit.finding import Finding
from memsyncd.upkeep.audit.survey import Survey
from memsyncd.vault import header
from memsyncd.vault.compare import word_pairs

MIN_SHARE = 0.8
MIN_WORDS = 20
MAX_COPIES = 8  # A line in more notes than this came from a template.
SKETCH_SIZE = 4


def check_duplicates(survey: Survey) -> Iterator[Finding]:
    lines = {path: header.body(survey.data(path)).split(b"\n") for path in survey.ordinary}
    counts = Counter(line for each in lines.values() for line in set(each))
    own = {
        path: b" ".join([line for line in each if counts[line] <= MAX_COPIES])
        for path, each in lines.items()
    }
    buckets: dict[int, list[str]] = defaultdict(list)
    for path, text in own.items():
        if len(words := text.split()) < MIN_WORDS:
            continue
        # Similar texts share some of their smallest hashes, so few pairs need comparing.
        hashes = set(map(zlib.crc32, words[1:], map(zlib.crc32, words)))
        sketch = heapq.nsmallest(SKETCH_SIZE, hashes)
        shared = Counter(other for key in sketch for other in buckets[key][-MAX_COPIES:])
        for other, count in shared.most_common():
            # Each project is loaded alone, so two may need the same memory.
            is_together = survey.memory_folder(other) == survey.memory_folder(path)
            if count > 1 and is_together and _share(text, own[other]) >= MIN_SHARE:
                message = f"It says nearly the same as `{other}`."
                yield Finding("near-duplicate", path, 1, message, "Merge the two.", (other,))
                break
        for key in sketch:
            buckets[key].append(path)


def _share(one: bytes, other: bytes) -> float:
    mine, theirs = word_pairs(one), word_pairs(other)
    return len(mine & theirs) / len(mine | theirs)
