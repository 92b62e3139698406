"""Compares two notes: for a person to read, or to tell whether they are kin."""

import difflib
from collections.abc import Set
from itertools import pairwise

from memsyncd.vault import credentials, header

MAX_DIFF_BYTES = 1024 * 1024
WordPairs = Set[tuple[bytes, bytes]]


def diff(old: bytes | None, new: bytes | None, old_name: str, new_name: str) -> str:
    """Masked first: a hunk alone would not show that its lines belong to a private key."""
    sides = [old or b"", new or b""]
    if any(b"\0" in side or len(side) > MAX_DIFF_BYTES for side in sides):
        return f"{old_name} ({len(sides[0])} bytes) and {new_name} ({len(sides[1])} bytes) differ."
    before, after = (credentials.mask(s).decode("utf-8-sig", "replace").splitlines() for s in sides)
    return "\n".join(difflib.unified_diff(before, after, old_name, new_name, lineterm=""))


def word_pairs(note: bytes) -> WordPairs:
    """Pairs, because single words would make any two English notes look alike."""
    return set(pairwise([b"", *header.body(note).split()]))


def are_alike(one: bytes, other: bytes, template: WordPairs = frozenset()) -> bool:
    """Whether half of the shorter note's own text is in the other, headers aside."""
    if one == other or b"\0" in one:
        return one == other and bool(one.strip())
    mine, theirs = (word_pairs(note) - template for note in (one, other))
    return 2 * len(mine & theirs) >= max(min(len(mine), len(theirs)), 1)
