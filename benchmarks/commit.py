"""CPU to commit one changed note: the running daemon beside `git add -A && git commit`.

Both sides get the same vault and the same edits, in turn. Children are included.
"""

import argparse
import random
import resource
import shutil
import subprocess
import time

import psutil
from scratch import MEMSYNCD, git, memsyncd, scratch_home, seed_vault, wait_for


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(notes, edits, seed, per_folder):
    with scratch_home() as home:
        ours, theirs = home / "vault", home / "plain"
        paths = seed_vault(ours, notes, seed, per_folder)
        shutil.copytree(ours, theirs)
        time.sleep(2)
        for command in ("init", "add -A", "-c gc.auto=0 commit -m start", "gc", "status"):
            git(theirs, *command.split())
        started = time.monotonic()
        memsyncd("link", "--yes", "--no-service", "--vault", ours)
        link_seconds = time.monotonic() - started
        memsyncd("config", "set", "history.quiet_seconds", 0.2)
        memsyncd("config", "set", "daemon.rescan_seconds", 3600)  # idle.py measures the rescan.
        daemon = psutil.Popen([*MEMSYNCD, "run"], stderr=subprocess.DEVNULL)
        log, rng, plain = home / ".local/state/memsyncd/daemon.log", random.Random(seed), 0.0

        def edit(root, path):
            with (root / path).open("a") as note:
                note.write("one more line\n")

        def commit_by_daemon(path, count):
            edit(ours, path)
            wait_for(lambda: log.read_text().count('"committed"') >= count)
            time.sleep(0.1)

        try:
            wait_for(log.exists)
            commit_by_daemon(paths[0], 1)
            time.sleep(3 + notes / 10_000)  # Its start-up scans end.
            before = sum(daemon.cpu_times()[:4])
            for number in range(edits):
                path = rng.choice(paths)
                commit_by_daemon(path, number + 2)
                edit(theirs, path)
                started = children_cpu()
                git(theirs, "add", "-A")
                git(theirs, "commit", "-m", "edit")
                plain += children_cpu() - started
            spent = sum(daemon.cpu_times()[:4]) - before
        finally:
            daemon.terminate()
            daemon.wait()
        assert git(ours, "status", "--porcelain") == b""
        return spent / edits * 1000, plain / edits * 1000, link_seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[1000, 10_000, 100_000])
    parser.add_argument("--edits", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--per-folder", type=int, default=100)
    options = parser.parse_args()
    print("notes  daemon ms  git ms  ratio  first link s")
    for size in options.sizes:
        daemon_ms, git_ms, link = measure(size, options.edits, options.seed, options.per_folder)
        print(f"{size:6} {daemon_ms:9.1f} {git_ms:7.1f} {daemon_ms / git_ms:6.2f} {link:13.1f}")
