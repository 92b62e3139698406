"""Notes that say nearly the same."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator

from memsyncd.upkeep.audit.finding import Finding
from memsyncd.upkeep.audit.survey import Survey
from memsyncd.vault import header

MIN_SHARE = 0.8
MIN_WORDS = 20
MAX_COPIES = 8  # A line in more notes than this came from a template.
SKETCH_SIZE = MAX_COMPARED = 3


def check_duplicates(survey: Survey) -> Iterator[Finding]:
    lines = {path: header.body(survey.data(path)).split(b"\n") for path in survey.ordinary}
    counts = Counter(line for each in lines.values() for line in set(each))
    own = {
        path: b" ".join([line for line in each if counts[line] <= MAX_COPIES])
        for path, each in lines.items()
    }
    pairs: dict[str, set[int]] = {}
    buckets: dict[tuple[str | None, int], list[str]] = defaultdict(list)
    for path, text in own.items():
        if len(words := text.split()) < MIN_WORDS:
            continue
        mine = pairs[path] = set(map(zlib.crc32, words[1:], map(zlib.crc32, words)))
        # Each project is loaded alone, so two may need the same memory.
        folder = survey.memory_folder(path)
        # Similar texts share some of their smallest hashes, so few need comparing.
        sketch = [buckets[folder, key] for key in sorted(mine)[:SKETCH_SIZE]]
        for other in sorted({other for bucket in sketch for other in bucket[-MAX_COMPARED:]}):
            common = len(mine & pairs[other])
            if common >= MIN_SHARE * (len(mine) + len(pairs[other]) - common):
                message = f"It says nearly the same as `{other}`."
                yield Finding("near-duplicate", path, 1, message, "Merge the two.", (other,))
                break
        for bucket in sketch:
            bucket.append(path)
