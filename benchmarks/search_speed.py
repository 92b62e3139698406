"""Cold index and search, beside qmd in keyword mode, on copies of one vault.

The two take turns, and every figure is a median. CPU time includes children.
"""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from scratch import MEMSYNCD, memsyncd, scratch_home, wait_for

from memsyncd import config
from memsyncd.index import database, refresh
from memsyncd.index.search import Filters, search
from memsyncd.index.sight import EVERYTHING
from memsyncd.vault.root import Vault

QUERIES = [
    "kanban board",
    "spaced repetition flashcards",
    "dataview",
    "export to pdf",
    "dark theme",
    "how do I sync my vault with git",
    "daily notes calendar",
    "plugin",
    "zotero citations",
    "latex math snippets",
]
COMMAND = Path(sys.executable).with_name("memsyncd")  # As a user starts it.
FULL_INDEX = [COMMAND, "search", "--limit", "1"]  # Unlike `reindex`, it never embeds.


def cost(*command):
    """The CPU time and the wall time of one command, in milliseconds, and what it printed."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=True)
    wall, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return cpu * 1000, wall * 1000, done.stdout


def report(label, pairs):
    """`pairs` holds our milliseconds and qmd's for each round."""
    ours, theirs = map(median, zip(*pairs, strict=True))
    print(f"{label:34}{ours:12.1f}{theirs:10.1f}{theirs / ours:8.1f}")


def cold_index(qmd, home, vault, rounds):
    pairs = []
    for _ in range(rounds):
        database.destroy(vault)
        for folder in (".cache/qmd", ".config/qmd"):
            shutil.rmtree(home / folder, ignore_errors=True)
        theirs = cost(qmd, "collection", "add", vault.root, "--name", "vault")
        pairs.append((cost(*FULL_INDEX)[0], theirs[0]))
    report("cold index, CPU", pairs)


def cli_search(label, qmd, rounds):
    runs = [
        [cost(program, "search", query, "-n", "10", "--json") for program in (COMMAND, qmd)]
        for query in QUERIES * rounds
    ]
    assert all(json.loads(ours[2]) for ours, _ in runs), "a query found nothing in this vault"
    report(f"{label}, CPU", [(ours[0], theirs[0]) for ours, theirs in runs])
    report(f"{label}, wall", [(ours[1], theirs[1]) for ours, theirs in runs])


def warm_search(vault, rounds):
    """Inside one process, so without any protocol's cost."""
    times = []
    with database.opened(vault) as index:
        refresh.refresh(index)
        for query in QUERIES * rounds:
            started = time.perf_counter()
            search(index, query, Filters(), EVERYTHING, 10)
            times.append((time.perf_counter() - started) * 1000)
    print(f"{'search within a process, wall':34}{median(times):12.1f}")


@contextmanager
def daemon(home):
    process = subprocess.Popen([*MEMSYNCD, "run"], stderr=subprocess.DEVNULL)
    try:
        wait_for((home / ".local/state/memsyncd/daemon.log").exists)
        time.sleep(5)  # Its start-up scans end.
        yield
    finally:
        process.terminate()
        process.wait()


def measure(qmd, source, rounds):
    with scratch_home() as home:
        os.chdir(home)
        shutil.copytree(source, home / "vault", ignore=shutil.ignore_patterns(".*"))
        memsyncd("link", "--yes", "--no-service", "--vault", home / "vault")
        vault = Vault.open(config.load())
        print(f"{sum(1 for _ in vault.root.rglob('*.md'))} notes")
        print(f"{'':34}{'memsyncd ms':>12}{'qmd ms':>10}{'ratio':>8}")
        cold_index(qmd, home, vault, rounds)
        cli_search("CLI search, no daemon", qmd, rounds)
        with daemon(home):
            cli_search("CLI search, daemon running", qmd, rounds)
            warm_search(vault, rounds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("qmd", type=Path, help="its executable; Node 22 must be on the PATH")
    parser.add_argument("vault", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    measure(options.qmd.absolute(), options.vault.absolute(), options.rounds)
