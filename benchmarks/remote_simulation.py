"""Three machines on real git: random edits, deletions, renames, partitions, skew and kills."""

import argparse
import sys
from pathlib import Path

from scratch import scratch_home

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.fleet import simulate

STEPS_PER_LIFE = 500

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    lines = 0
    for life in range(options.steps // STEPS_PER_LIFE):
        with scratch_home() as base:
            lines += simulate(base, STEPS_PER_LIFE, options.seed + life)
    print(f"{options.steps} steps, {lines} lines written: all converged, and none was lost")
