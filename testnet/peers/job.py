"""What a job is, and what it is given."""

import json
import os
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from installed import Peer
from processes import run

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().with_name("programs")
OURS = "BundleFabric"

#: One contestant does the job once, in an empty folder, and names what it measured.
Turn = Callable[[Path], Mapping[str, float]]


@dataclass(frozen=True)
class Bench:
    program: Path
    data: Path
    scratch: Path

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def ours(self, *flags: str | Path, runs: int = 1) -> Turn:
        """A suite of `testnet bench`, which checks its own results."""

        def turn(place: Path) -> dict[str, float]:
            command = [self.program, "--json", "testnet", "bench", "--runs", str(runs), *flags]
            output = run(command, place, os.environ | {"TMPDIR": str(place)}, patience=None)
            return {figure["what"]: figure["median"] for figure in json.loads(output)}

        return turn


@dataclass(frozen=True)
class Comparison:
    """A row of the table: one of our figures, beside one of each peer's."""

    title: str
    ours: str
    theirs: str
    goal: int
    unit: str = "ms"
    #: Figures of peers that this script does not run.
    recorded: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    name: str
    #: Makes the input, and gives each contestant's turn by its name.
    prepare: Callable[[Bench], Mapping[str, Turn]]
    rounds: int
    comparisons: tuple[Comparison, ...] = ()
    peers: tuple[Peer, ...] = ()
    #: The folders that it reads, within the data.
    data: tuple[str, ...] = ()
    #: Called while there is still a network.
    download: Callable[[Bench], None] | None = None
