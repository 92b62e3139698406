"""Where memsyncd keeps its own files."""

from pathlib import Path

from memsyncd import xdg


def home() -> Path:
    return Path.home().resolve()


def xdg_config_home() -> Path:
    return Path(xdg.config_dir()).parent


def config_file() -> Path:
    return Path(xdg.config_dir(), "config.toml")


def state_dir() -> Path:
    """Caches and logs: all of it may be deleted."""
    return Path(xdg.state_dir())


def data_dir() -> Path:
    """Kept copies, the journal, link records and outside histories: not to be deleted."""
    return Path(xdg.data_dir())


def log_file() -> Path:
    return state_dir() / "daemon.log"


def private(folder: Path) -> Path:
    """Create a folder that only the user can enter."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def tilde(path: Path) -> str:
    """Spell a path relative to home where it is below it."""
    base = home()
    return str("~" / path.relative_to(base)) if path.is_relative_to(base) else str(path)
