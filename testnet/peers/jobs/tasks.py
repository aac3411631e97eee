"""What a task and a daemon cost. DeerFlow is in no registry, so its figures are from another run.

They are of DeerFlow 2.1 on two cores, with a mock model that answers at once.
"""

from pathlib import Path

from job import OURS, Bench, Comparison, Job, Turn


def _prepare(bench: Bench) -> dict[str, Turn]:
    suites = bench.ours("--tasks", "--conversations", "0", runs=21), bench.ours(runs=21)

    def ours(place: Path) -> dict[str, float]:
        return {what: value for suite in suites for what, value in suite(place).items()}

    return {OURS: ours}


def _row(title: str, ours: str, goal: int, deerflow: float, unit: str = "ms") -> Comparison:
    return Comparison(title, ours, "", goal, unit, {"DeerFlow": deerflow})


ROWS = (
    _row("a one-turn task, over HTTP", "a one-turn task, by words and meaning: HTTP", 20, 600),
    _row("starting the daemon", "start", 50, 15_000),
    _row("idle memory, with one friend", "idle daemon with one friend", 7, 223, "MB"),
)
JOB = Job("tasks", _prepare, 1, ROWS)
