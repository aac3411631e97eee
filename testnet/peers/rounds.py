"""Contestants take turns, so that a slow minute of the machine falls on all of them."""

import shutil
import sys
import time

from job import OURS, Bench, Job
from processes import TooSlow
from results import Samples

#: A peer that has used so many seconds on a job sits out its further rounds.
ALLOWANCE = 12


def play(job: Job, bench: Bench, runs: int | None) -> dict[str, Samples]:
    """Each contestant's samples. A peer that is too slow to finish has none."""
    turns = dict(job.prepare(bench))
    samples: dict[str, Samples] = {name: {} for name in turns}
    spent = dict.fromkeys(turns, 0.0)
    for _ in range(runs or job.rounds):
        for name, turn in list(turns.items()):
            place, start = bench.folder(), time.monotonic()
            try:
                figures = turn(place)
            except TooSlow as slow:
                print(f"{job.name}: {slow}", file=sys.stderr)
                del turns[name]
                continue
            finally:
                shutil.rmtree(place)
            for what, value in figures.items():
                samples[name].setdefault(what, []).append(float(f"{value:.4g}"))
                print(f"{job.name}: {name}: {what}: {value:.1f}", file=sys.stderr)
            spent[name] += time.monotonic() - start
            if not runs and name != OURS and spent[name] > ALLOWANCE:
                del turns[name]
    return samples
