"""Kills memsyncd at random instants during link, commit and resolve, beside a writer.

After each kill, one `memsyncd sync` must leave: every line that was ever written in a note or the
kept store, every project linked, a clean `git fsck` and `git status`, and no lock or temp file.
"""

import argparse
import collections
import importlib
import itertools
import json
import os
import random
import signal
import threading
import time

import psutil
from scratch import git, scratch_home

from memsyncd.claude.layout import key_of
from memsyncd.cli.main import COMMANDS, cli

KILLS_PER_HOME = 25


def run(args, kill_after=None, whole_group=True):
    """Fork rather than start Python anew, so that kills land in the work and not in imports."""
    reader, writer = os.pipe()
    started = time.monotonic()
    if (child := os.fork()) == 0:
        os.setsid()
        os.dup2(writer, 1)
        os.dup2(writer, 2)
        try:
            cli(args, standalone_mode=False)
        except BaseException as error:
            print(repr(error), flush=True)
            os._exit(1)
        os._exit(0)
    os.close(writer)
    if kill_after is not None:
        time.sleep(kill_after)
        os.kill(child, signal.SIGSTOP)
        gits = descendants(child) if whole_group else []
        for pid in (child, *gits):
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                continue
    with open(reader) as pipe:
        output = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert kill_after is not None or status == 0, (args, output)
    return status, output, time.monotonic() - started


def descendants(pid):
    return [process.pid for process in psutil.Process(pid).children(recursive=True)]


class World:
    def __init__(self, home, rng):
        self.home, self.rng, self.vault = home, rng, home / "ClaudeVault"
        self.serial, self.written, self.memories = itertools.count(), set(), []

    def append(self, path):
        line = f"line {next(self.serial)}\n".encode()
        with path.open("ab") as file:
            file.write(line)
        self.written.add(line)

    def prepare(self, phase):
        """Returns the command to kill, and the notes that the writer appends to meanwhile."""
        number = next(self.serial)
        if phase == "link":
            git(self.home, "init", f"code/p{number}")
            key = key_of(self.home / f"code/p{number}")
            self.memories.append(memory := self.home / ".claude/projects" / key / "memory")
            other_side = self.vault / f"AI/memory/p{number}"
            for folder in (memory, other_side):
                folder.mkdir(parents=True)
                for name in ("MEMORY.md", "clash.md", f"{folder.name}.md"):
                    self.append(folder / name)
            return ["link", "--yes", "--no-service"], [
                memory / "memory.md",
                other_side / "MEMORY.md",
            ]
        folder = self.rng.choice(self.memories).resolve()
        if phase == "commit":
            for name in range(8):
                self.append(folder / f"n{name}.md")
            return ["sync"], [folder / "n0.md"]
        note, copy = folder / f"c{number}.md", folder / f"c{number}.dup.md"
        self.append(note)
        self.append(copy)
        hazards = json.loads(run(["hazards", "--json"])[1])
        (hazard,) = (each for each in hazards if each["path"].endswith(copy.name))
        choice = self.rng.choice(["--merge", "--keep", "--take"])
        return ["hazards", "resolve", hazard["id"], choice], [
            note,
            folder / "n1.md",
            folder / "n2.md",
        ]

    def write_until(self, done, notes, rng):
        while not done.wait(rng.uniform(0, 0.03)):
            try:
                self.append(rng.choice(notes))
            except FileNotFoundError:  # In the instant between the folder and its symlink.
                continue

    def check(self):
        if not (self.home / ".config/memsyncd/config.toml").exists():
            run(["link", "--yes", "--no-service"])
        run(["sync"])
        kept = self.home.glob(".local/share/memsyncd/vaults/*/kept/**/*")
        files = [f for f in (*self.vault.glob("AI/**/*"), *kept) if f.is_file()]
        found = {line for file in files for line in file.read_bytes().splitlines(keepends=True)}
        assert not self.written - found, f"lost: {self.written - found}"
        assert all(memory.is_symlink() for memory in self.memories), "a project is not linked"
        git(self.vault, "fsck", "--no-dangling")
        dirty = git(self.vault, "status", "--porcelain").splitlines()
        assert all(line.endswith(b".dup.md") for line in dirty), dirty
        assert not (locks := list((self.vault / ".git").rglob("*.lock"))), locks
        litter = [*self.vault.glob("AI/**/.memsyncd-tmp-*"), *self.home.glob("code/*/.claude/.m*")]
        assert not litter, litter


def soak(kills, seed):
    rng, landed, lines = random.Random(seed), collections.Counter(), 0
    lasts = dict.fromkeys(("link", "commit", "resolve"), 0.1)
    while landed.total() < kills:
        with scratch_home() as home:
            world, until = World(home, rng), min(landed.total() + KILLS_PER_HOME, kills)
            while landed.total() < until:
                phase = min(lasts, key=lambda name: landed[name])
                phase = phase if world.memories else "link"
                command, notes = world.prepare(phase)
                done = threading.Event()
                writer = threading.Thread(
                    target=world.write_until, args=(done, notes, random.Random(rng.random()))
                )
                writer.start()
                delay = rng.uniform(0, lasts[phase])
                status, _, _ = run(command, delay, whole_group=rng.random() < 0.7)
                done.set()
                writer.join()
                # Drift towards the command's real length, so that its last steps are hit too.
                lasts[phase] *= 1.02 if status == -9 else 0.9
                landed[phase] += status == -9
                world.check()
            lines += len(world.written)
    print(f"{landed.total()} kills {dict(landed)}, {lines} lines written, none lost")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for group in COMMANDS.values():
        for module, _ in group.values():
            importlib.import_module(f"memsyncd.cli.{module}")
    for module in ("rich.table", "rich.console", "tomlkit", "ctypes"):
        importlib.import_module(module)
    soak(options.kills, options.seed)
