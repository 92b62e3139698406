"""The pause switch: a file, so that it holds across restarts and needs no daemon."""

import math
import time
from pathlib import Path

from memsyncd import places
from memsyncd.fs import atomic


def file() -> Path:
    return places.config_file().with_name("paused")


def pause(seconds: float = math.inf) -> None:
    places.private(file().parent)
    atomic.replace(file(), f"{time.time() + seconds}\n".encode())


def resume() -> None:
    file().unlink(missing_ok=True)


def paused_until() -> float | None:
    try:
        until = float(file().read_text())
    except FileNotFoundError:
        return None
    except ValueError:
        return math.inf
    return until if until > time.time() else None
