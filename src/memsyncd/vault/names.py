"""Names as a file system that ignores case and Unicode form compares them."""

import unicodedata


def fold(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
