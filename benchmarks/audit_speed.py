"""CPU time of a full audit against that of indexing cold: audit_speed.py [VAULT]"""

import resource
import shutil
import subprocess
import sys
from pathlib import Path

from scratch import MEMSYNCD, memsyncd, scratch_home, seed_vault


def cpu_seconds(*args):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([*MEMSYNCD, *args], capture_output=True)
    if done.stderr:
        raise RuntimeError(done.stderr.decode())
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main():
    source = Path(sys.argv[1]).resolve() if sys.argv[1:] else None
    with scratch_home() as home:
        vault = home / "vault"
        memsyncd("link", "--yes", "--no-service", "--vault", vault)
        if source:
            shutil.copytree(source, vault / "notes", ignore=shutil.ignore_patterns(".*"))
        else:
            seed_vault(vault, 6500, seed=1)
        print(f"cold index {cpu_seconds('graph', 'links', next(vault.rglob('*.md'))):.2f} s")
        print(f"audit      {cpu_seconds('audit', '--json'):.2f} s")


if __name__ == "__main__":
    main()
