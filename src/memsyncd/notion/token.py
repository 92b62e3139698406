"""The Notion token: in the system's keyring, or where there is none in a file only we can read."""

import contextlib
import os
from pathlib import Path

import keyring
from keyring.errors import KeyringError

from memsyncd import places
from memsyncd.errors import MemsyncdError
from memsyncd.fs import atomic

_ENTRY = ("memsyncd", "notion")


class NoToken(MemsyncdError):
    def __init__(self, reason: str = "") -> None:
        super().__init__(f"There is no Notion token{reason}. Run `memsyncd notion login`.")


def _file() -> Path:
    return places.data_dir() / "notion-token"  # Not beside config, which people publish.


def store(token: str, use_keyring: bool) -> str:
    """Return where it went."""
    erase()
    with contextlib.suppress(KeyringError):
        if use_keyring:
            keyring.set_password(*_ENTRY, token)
            if keyring.get_password(*_ENTRY) == token:
                return "the system's keyring"
    places.private(_file().parent)
    atomic.replace(_file(), token.encode())
    return places.tilde(_file())


def load() -> str:
    if token := os.environ.get("NOTION_TOKEN", "").strip():
        return token
    if _file().exists():
        return _file().read_text().strip()
    try:
        stored = keyring.get_password(*_ENTRY)
    except keyring.errors.NoKeyringError:
        stored = None
    except KeyringError:
        raise NoToken(" within reach: unlock the keyring, or log in with --no-keyring") from None
    if not stored:
        raise NoToken
    return stored


def erase() -> None:
    _file().unlink(missing_ok=True)
    with contextlib.suppress(KeyringError):
        keyring.delete_password(*_ENTRY)
