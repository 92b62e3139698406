"""The idle daemon's memory and CPU with default settings, its rescans included."""

import argparse
import subprocess
import time

import psutil
from scratch import MEMSYNCD, git, memsyncd, scratch_home, seed_vault

from memsyncd.claude.layout import key_of

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=10_000)
    parser.add_argument("--projects", type=int, default=20)
    parser.add_argument("--seconds", type=int, default=600, help="two rescans by default")
    options = parser.parse_args()
    with scratch_home() as home:
        seed_vault(home / "vault", options.notes, seed=2)
        for number in range(options.projects):
            git(home, "init", f"code/project-{number}")
            key = key_of(home / f"code/project-{number}")
            seed_vault(home / ".claude/projects" / key / "memory", 10, seed=number)
        time.sleep(2)
        memsyncd("link", "--yes", "--no-service", "--vault", home / "vault")
        daemon = psutil.Popen([*MEMSYNCD, "run"], stderr=subprocess.DEVNULL)
        try:
            time.sleep(20)
            before, highest = sum(daemon.cpu_times()[:4]), 0
            for _ in range(options.seconds):
                time.sleep(1)
                highest = max(highest, daemon.memory_info().rss)
            share = (sum(daemon.cpu_times()[:4]) - before) / options.seconds
        finally:
            daemon.terminate()
            daemon.wait()
    print(f"{options.notes} notes: at most {highest / 2**20:.1f} MiB, {share:.3%} of a core")
