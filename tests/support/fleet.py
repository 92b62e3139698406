"""Several machines and one remote on disk, and a random life for them."""

import contextlib
import os
import random
import signal
import time

from click.testing import CliRunner

from memsyncd.cli.main import cli
from support.machine import Machine, git, notes_in, write


class Host(Machine):
    """A machine whose commands run with its own HOME."""

    def __init__(self, base):
        base.mkdir()
        super().__init__(base)

    def run(self, *args, **options):
        os.environ["HOME"] = str(self.home)
        return super().run(*args, **options)

    def attempt(self, *args):
        os.environ["HOME"] = str(self.home)
        return CliRunner().invoke(cli, args, catch_exceptions=False)

    def killed_during(self, seconds, *args):
        if (child := os.fork()) == 0:
            with contextlib.suppress(BaseException):
                self.attempt(*args)
            os._exit(0)
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def bare_remote(base):
    git(base, "init", "-q", "--bare", "remote.git")
    return base / "remote.git"


def simulate(base, steps, seed):
    """Edits, deletions, renames, partitions, skewed clocks and kills. Returns the lines written."""
    rng, remote = random.Random(seed), bare_remote(base)
    hosts = [Host(base / name) for name in "abc"]
    for host in hosts:
        (host.base / "road").symlink_to(remote)
        host.link("--from", host.base / "road")
    written, erased = set(), set()
    for step in range(steps):
        host, roll = rng.choice(hosts), rng.random()
        folder, road = host.vault / "AI/knowledge", host.base / "road"
        note = folder / rng.choice(["MEMORY.md", *(f"n{number}.md" for number in range(8))])
        lines = note.read_text().splitlines() if note.exists() else []
        if roll < 0.45:
            if lines and rng.random() < 0.3:
                erased.add(lines.pop(rng.randrange(len(lines))))
            lines.insert(rng.randint(0, len(lines)), f"line {step}")
            written.add(f"line {step}")
            write(note, "".join(f"{line}\n" for line in lines))
            os.utime(note, (skewed := time.time() + rng.uniform(-1e6, 1e6), skewed))
        elif roll < 0.5:
            erased.update(lines)
            note.unlink(missing_ok=True)
        elif roll < 0.55 and lines and not (new := folder / f"n{rng.randrange(8)}.md").exists():
            note.rename(new)
        elif roll < 0.62:
            road.unlink() if road.exists() else road.symlink_to(remote)
        elif roll < 0.7:
            host.killed_during(rng.uniform(0, 0.08), "sync")
        else:
            clock, skew = time.time, rng.uniform(-1e5, 1e5)
            time.time = lambda clock=clock, skew=skew: clock() + skew
            try:
                result = host.attempt("sync")
            finally:
                time.time = clock
            assert result.exit_code == 0 or not road.exists(), result.output
    _converge(hosts, remote)
    first, *others = (notes_in(host.vault / "AI/knowledge") for host in hosts)
    assert others == [first, first]
    present = {line for text in first.values() for line in text.splitlines()}
    assert written - erased <= present, sorted(written - erased - present)
    assert git(remote, "fsck", "--no-dangling") == ""
    return len(written)


def _converge(hosts, remote):
    """The user keeps both sides of each clash, and lets held deletions through."""
    for host in hosts:
        if not (host.base / "road").exists():
            (host.base / "road").symlink_to(remote)
    for host in hosts * 4:
        host.sync()
        while hazards := host.hazards():
            host.run("hazards", "resolve", hazards[0]["id"], "--accept")
