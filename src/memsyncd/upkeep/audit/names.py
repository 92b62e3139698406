"""Names that another operating system refuses, or takes for the same."""

import re
from collections.abc import Iterator

from memsyncd.upkeep.audit.finding import Finding
from memsyncd.upkeep.audit.survey import Survey
from memsyncd.vault.names import fold

_FAULTS = (
    (re.compile(r'[\\:*"<>|?\x00-\x1f]'), "Windows and Android refuse `{}` in a name."),
    (re.compile(r"[. ]\Z"), "Windows refuses a name that ends in `{}`."),
    (re.compile(r"(?i)\A(con|prn|aux|nul|com[1-9]|lpt[1-9])(?=\.|\Z)"), "Windows reserves `{}`."),
    (re.compile("[\udc80-\udcff]"), "macOS refuses a name that is not UTF-8."),
)


def check_names(survey: Survey) -> Iterator[Finding]:
    every: set[str] = set()
    for files in survey.by_stem.values():
        for path in files:
            while path and path not in every:
                every.add(path)
                path = path.rpartition("/")[0]
    first_spelling: dict[tuple[str, str], str] = {}
    fix = "Rename it; `memsyncd vault rename` mends the links to a note."
    for path in sorted(every):
        folder, _, name = path.rpartition("/")
        for pattern, message in _FAULTS:
            if fault := pattern.search(name):
                yield Finding("unportable-name", path, 1, message.format(fault[0]), fix)
        if (twin := first_spelling.setdefault((folder, fold(name)), path)) != path:
            message = f"On macOS this is the same name as `{twin}`."
            yield Finding("unportable-name", path, 1, message, fix, (twin,))
