"""A vault with an index, without the history and links that the other tests set up."""

from memsyncd import config
from memsyncd.index import database, refresh
from memsyncd.index.search import Filters, search
from memsyncd.index.sight import EVERYTHING
from memsyncd.vault.root import Vault, mark
from support.machine import write


class Notes:
    def __init__(self, machine):
        self.root = machine.vault
        mark(self.root, "test")
        config.update({"vault.path": str(self.root), "vault.id": "test"})
        self.file = database.file_of(self.vault)

    @property
    def vault(self):
        return Vault.open(config.load())

    def add(self, notes):
        for path, content in notes.items():
            write(self.root / path, content)
        self.ask(lambda index: None)

    def ask(self, question, *args):
        return refresh.ask(self.vault, lambda index: question(index, *args), catch_up=True)

    def hits(self, query, sight=EVERYTHING, limit=10, **filters):
        return self.ask(search, query, Filters(**filters), sight, limit)

    def found(self, query, **options):
        return [hit.path for hit in self.hits(query, **options)]
