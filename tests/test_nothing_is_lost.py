"""Random lives of one project. Whatever memsyncd displaced, kept or committed can be had back."""

import itertools
import os
import shutil
import tempfile
from pathlib import Path

from click.testing import CliRunner
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    rule,
    run_state_machine_as_test,
)
from support.machine import ICLOUD, Machine, write

from memsyncd import config
from memsyncd.cli.main import cli
from memsyncd.engine.versions import versions_below
from memsyncd.history.repo import Repo
from memsyncd.vault.root import Vault

names = st.sampled_from(["MEMORY.md", "a.md", "b.md", "deep/c.md"])


class Life(RuleBasedStateMachine):
    def __init__(self, base):
        super().__init__()
        self.machine = machine = Machine(Path(tempfile.mkdtemp(dir=base)))
        os.environ["HOME"] = str(machine.home)
        self.project = machine.project("code/shop")
        self.project.remember("MEMORY.md", "first\n")
        self.bystander = write(machine.home / ICLOUD / "diary.md", b"\xef\xbb\xbfmine\r\n")
        self.untouched = self.bystander.stat().st_mtime_ns
        machine.link(vault=ICLOUD)
        self.folder = machine.vault / "AI/memory/shop"
        self.serial, self.in_cloud, self.owed = itertools.count(), {}, set()

    def on_disk(self):
        folders = {self.folder, self.project.memory.resolve()}
        files = (f for folder in folders for f in folder.rglob("*.md") if f.is_file())
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}

    def recoverable(self):
        timelines = versions_below(Repo(Vault.open(config.load())), "")
        return {v.read() for versions in timelines.values() for v in versions if v.read}

    def memsyncd(self, *args):
        """It may refuse, but it may not crash, and it owes us each version that it displaces."""
        before = self.on_disk()
        result = CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False)
        assert result.exit_code in (0, 1), result.output
        after = self.on_disk()
        self.owed |= {data for data, _ in before.values()} - {data for data, _ in after.values()}
        self.owed |= self.machine.kept() & {data for data, _ in after.values()}
        return before, after

    def grown(self, path):
        return (path.read_bytes() if path.exists() else b"") + b"line %d\n" % next(self.serial)

    @rule(name=names, in_vault=st.booleans(), rewrite=st.booleans())
    def edit(self, name, in_vault, rewrite):
        path = (self.folder if in_vault else self.project.memory.resolve()) / name
        if path not in self.in_cloud:
            write(path, self.grown(Path("nowhere") if rewrite else path))

    @rule(name=names)
    def delete(self, name):
        (self.folder / name).unlink(missing_ok=True)

    @rule(name=names)
    def evict_or_download(self, name):
        path = self.folder / name
        stub = path.with_name(f".{path.name}.icloud")
        if path in self.in_cloud:
            assert not path.exists()
            path.write_bytes(self.in_cloud.pop(path))
            stub.unlink()
        elif path.exists():
            self.in_cloud[path] = path.read_bytes()
            path.replace(stub)

    @rule(name=names, tag=st.sampled_from([" 2.md", ".dup.md"]), equal=st.booleans())
    def conflict_copy(self, name, tag, equal):
        if (path := self.folder / name).exists():
            write(path.with_name(path.stem + tag), path.read_bytes() if equal else self.grown(path))

    @rule(pick=st.integers(0, 3))
    def resolve(self, pick):
        for hazard in [each for each in self.machine.hazards() if each["choices"]][:1]:
            choice = hazard["choices"][pick % len(hazard["choices"])]
            self.memsyncd("hazards", "resolve", hazard["id"], f"--{choice}")

    @rule()
    def sync(self):
        was_linked = self.project.memory.is_symlink()
        evicted = [str(path.relative_to(self.machine.vault)) for path in self.in_cloud]
        committed = list(map(self.machine.committed, evicted))
        before, after = self.memsyncd("sync")
        assert list(map(self.machine.committed, evicted)) == committed
        if was_linked and self.project.memory.is_symlink():
            assert after == {p: v for p, v in before.items() if p in after or ".dup" not in p.name}

    @rule()
    def link(self):
        self.memsyncd("link", "--yes", "--no-service", "--project", self.project.root)

    @rule()
    def unlink(self):
        self.memsyncd("unlink", "shop", "--yes")

    @rule(path=names | st.just(""), undo=st.booleans())
    def restore(self, path, undo):
        self.memsyncd("restore", self.folder / path, "--yes")
        if undo:
            self.memsyncd("restore", "--undo", "--yes")

    @rule()
    def restart_without_state(self):
        shutil.rmtree(self.machine.state, ignore_errors=True)

    @invariant()
    def nothing_is_lost(self):
        assert self.bystander.read_bytes() == b"\xef\xbb\xbfmine\r\n"
        assert self.bystander.stat().st_mtime_ns == self.untouched
        if self.owed:
            assert self.owed <= self.recoverable()

    def teardown(self):
        assert self.machine.git("fsck", "--no-dangling") == ""


def test_nothing_is_lost(tmp_path):
    examples = int(os.environ.get("MEMSYNCD_TEST_EXAMPLES", 20))
    run_state_machine_as_test(
        lambda: Life(tmp_path.resolve()),
        settings=settings(max_examples=examples, stateful_step_count=30),
    )
