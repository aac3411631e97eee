"""Every sample, kept so that a run of one job leaves the others' rows, and the ratios."""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import median
from typing import Self

from job import OURS, Comparison, Job
from processes import PATIENCE, Failure

#: One contestant's measurements in one job, by what they are of.
Samples = dict[str, list[float]]


@dataclass
class Results:
    versions: dict[str, str] = field(default_factory=dict)
    #: By job, then by contestant.
    jobs: dict[str, dict[str, Samples]] = field(default_factory=dict)

    @classmethod
    def read(cls, file: Path) -> Self:
        return cls(**json.loads(file.read_text())) if file.exists() else cls()

    def write(self, file: Path) -> None:
        text = json.dumps(asdict(self), indent=2, ensure_ascii=False)
        on_one_line = re.sub(r"\[\n([^]]*)]", lambda it: f"[{' '.join(it[1].split())}]", text)
        file.write_text(on_one_line + "\n")


@dataclass(frozen=True, order=True)
class Rival:
    value: float
    name: str
    #: It was stopped, so it needs more than `value`.
    is_cut: bool = False
    is_recorded: bool = False


@dataclass(frozen=True)
class Row:
    comparison: Comparison
    ours: float
    #: The best comes first.
    rivals: list[Rival]

    @property
    def ratio(self) -> float:
        return self.rivals[0].value / self.ours

    @property
    def is_met(self) -> bool:
        return self.ratio >= self.comparison.goal


def rows(jobs: Iterable[Job], results: Results) -> list[Row]:
    """Those of the jobs that have been run."""
    return [
        _row(comparison, results.jobs[job.name])
        for job in jobs
        if job.name in results.jobs
        for comparison in job.comparisons
    ]


def _row(comparison: Comparison, samples: dict[str, Samples]) -> Row:
    if comparison.ours not in samples[OURS]:
        raise Failure(f"`testnet bench` gave no figure for {comparison.ours!r}")
    rivals = [Rival(value, name, is_recorded=True) for name, value in comparison.recorded.items()]
    for name, figures in samples.items():
        if name != OURS:
            values = figures.get(comparison.theirs)
            rivals.append(Rival(median(values or [PATIENCE * 1e3]), name, is_cut=not values))
    return Row(comparison, median(samples[OURS][comparison.ours]), sorted(rivals))
