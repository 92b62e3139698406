"""What every piece of work starts with: the lock, the config, the vault, and crash recovery."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from memsyncd import config, places, state
from memsyncd.config import Config
from memsyncd.errors import ConfigError, VaultError
from memsyncd.fs import locks
from memsyncd.hazards import model
from memsyncd.hazards.model import Hazard
from memsyncd.state import State
from memsyncd.vault.root import Vault


@dataclass(slots=True)
class Session:
    vault: Vault
    state: State
    config_error: ConfigError | None = None

    def configure(self, values: dict[str, object]) -> None:
        self.vault = Vault.open(config.update(values))
        self.state.put("config", config.read_text())


def current_config(db: State) -> tuple[Config, ConfigError | None]:
    """A typo in config must not stop commits, so the last valid one stands in for it."""
    try:
        text = config.read_text()
        settings = config.parse(text)
    except ConfigError as error:
        model.record(db, "config", [Hazard("config", str(places.config_file()), str(error))])
        return config.parse(db.get("config", "")), error
    db.put("config", text)
    model.record(db, "config", [])
    return settings, None


def open_vault(db: State, settings: Config) -> Vault:
    try:
        vault = Vault.open(settings)
    except VaultError as error:
        model.record(db, "vault", [Hazard("vault", ".", str(error))])
        raise
    model.record(db, "vault", [])
    return vault


@contextmanager
def working(*, despite_bad_config: bool = False) -> Iterator[Session]:
    # Config is read under the lock, or an `unlink` could be undone by a pass that began before it.
    with locks.writing(), state.opened() as db:
        settings, error = current_config(db)
        if error and not (despite_bad_config and settings.vault.path):
            raise error
        vault = open_vault(db, settings)
        vault.store.recover()
        yield Session(vault, db, error)
