"""Exclusions and privacy as hashes, which other machines can apply without being told the names."""

import hashlib
from pathlib import Path

from memsyncd import places
from memsyncd.config import Config

EXCLUDED, PRIVATE = "excluded", "private"


def veil(kind: str, name: str) -> str:
    return hashlib.sha256(
        f"memsyncd {kind} {name.casefold()}".encode(errors="replace")
    ).hexdigest()[:32]


def is_excluded(settings: Config, root: Path, who: str) -> bool:
    if not settings.links.veiled or who in settings.links.unveiled:
        return False
    parts = who.split("/")
    names = [*(places.tilde(each) for each in (root, *root.parents) if each != places.home()), who]
    names += [
        *root.parts[1:],
        *("/".join(parts[a:b]) for a in (0, 1) for b in range(2, len(parts) + 1)),
    ]
    return any(veil(EXCLUDED, name) in settings.links.veiled for name in names)


def is_private(settings: Config, identities: list[str]) -> bool:
    chosen = settings.links
    return any(veil(PRIVATE, w) in chosen.veiled and w not in chosen.unveiled for w in identities)
