"""Lists what memsyncd would hold in real vaults. Each is copied into a scratch iCloud folder."""

import argparse
import json
import shutil
from pathlib import Path

from scratch import memsyncd, scratch_home

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vaults", nargs="+", type=Path)
    for source in parser.parse_args().vaults:
        with scratch_home() as home:
            vault = home / "Library/Mobile Documents/Vault"
            shutil.copytree(source, vault, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            memsyncd("link", "--yes", "--no-service", "--vault", vault)
            hazards = json.loads(memsyncd("hazards", "--json"))
            files = len(memsyncd("git", "ls-files").splitlines())
            print(f"{source.name}: {files} files committed, {len(hazards)} held")
            for hazard in hazards:
                print(f"  {hazard['kind']}: {hazard['message']}")
