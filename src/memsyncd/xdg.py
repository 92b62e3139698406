"""memsyncd's three folders. XDG on macOS too, so that one manual serves both systems.

The hooks need these on every prompt, and importing a library for them would double their time.
"""

import os

VARIABLES = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")


def _folder(variable: str, default: str) -> str:
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(default), "memsyncd")


def config_dir() -> str:
    return _folder("XDG_CONFIG_HOME", "~/.config")


def data_dir() -> str:
    return _folder("XDG_DATA_HOME", "~/.local/share")


def state_dir() -> str:
    return _folder("XDG_STATE_HOME", "~/.local/state")
