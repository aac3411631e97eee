"""A folder, from publishing it until a friend has it."""

import os
import random
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import folders
from installed import GIT, KUBO, SYNCTHING
from job import OURS, Bench, Comparison, Job, Turn
from processes import milliseconds
from sharers import Sharer, git, kubo, syncthing

SHARERS = {SYNCTHING: syncthing.pair, KUBO: kubo.pair, GIT: git.pair}
EDITED = "data/50/5000.bin"
#: Seconds for a peer to finish what follows a delivery. git also distrusts a younger file's times.
REST = 1

Make = Callable[[Bench, Path], None]


def _pages(_: Bench, folder: Path) -> None:
    dice = random.Random(1)
    words = ["".join(dice.choices("abdefgiklmnoprstu", k=6)) for _ in range(4096)]

    def page(number: int) -> bytes:
        paragraphs = (" ".join(dice.choices(words, k=60)) + "." for _ in range(10))
        return "\n\n".join([f"# Page {number}", *paragraphs]).encode()[:4096]

    folders.write(folder, ((f"rag/page-{number}.md", page(number)) for number in range(50)))


def _many(_: Bench, folder: Path) -> None:
    folders.write(
        folder, ((f"data/{it // 100}/{it}.bin", os.urandom(4096)) for it in range(10_000))
    )


def _real(bench: Bench, folder: Path) -> None:
    for name in ("skills", "docs"):
        folders.copy(bench.data / name, folder / "rag" / name)


def _large(_: Bench, folder: Path) -> None:
    folders.write(folder, [("data/large.bin", os.urandom(512 << 20))])


def _prepare(make: Make, bench: Bench) -> dict[str, Turn]:
    make(bench, given := bench.folder())
    edited = EDITED if (given / EDITED).exists() else None
    turns = {OURS: bench.ours("--share", given, *(["--edit", edited] if edited else []))}
    return turns | {it.name: partial(_turn, pair, given, edited) for it, pair in SHARERS.items()}


def _turn(pair: Sharer, given: Path, edited: str | None, place: Path) -> dict[str, float]:
    """The steps of `testnet bench --share`, with a peer."""
    (source := place / "source").mkdir()
    with pair(place, source) as deliver:

        def timed(edited: str | None) -> float:
            time.sleep(REST)
            received: list[Path] = []
            took = milliseconds(lambda: received.append(deliver(edited)))
            folders.check_same(source, received[0])
            return took

        (source / "hello").write_text("The first delivery is not timed.")
        deliver(None)
        folders.copy(given, source)
        times = {"the folder": timed(None)}
        if edited:
            # Syncthing's watcher would tell it the path, after a delay. We have to find the edit.
            for what, where in [("one edit", "."), ("one named edit", edited)]:
                with (source / edited).open("a") as file:
                    file.write("One more line.\n")
                times[what] = timed(where)
    return times


def _rows(title: str, goal: int, what: str = "the folder") -> tuple[Comparison, ...]:
    return (
        Comparison(f"{title}: in the friend's store", f"{what}: fetched", what, goal),
        Comparison(f"{title}: also as a folder", f"{what}: exported", what, goal),
    )


def _job(name: str, make: Make, rounds: int, *rows: Comparison, data: tuple[str, ...] = ()) -> Job:
    return Job(name, partial(_prepare, make), rounds, rows, tuple(SHARERS), data)


JOBS = (
    _job("share-50", _pages, 5, *_rows("50 pages of 4 KiB", goal=3)),
    _job(
        "share-10000",
        _many,
        3,
        *_rows("10,000 files of 4 KiB", goal=3),
        *_rows("one edit among those", goal=2, what="one edit"),
        Comparison(
            "that edit, if peers are told its path", "one edit: fetched", "one named edit", 2
        ),
    ),
    _job("share-real", _real, 3, *_rows("real skills and docs", goal=3), data=("skills", "docs")),
    _job("share-large", _large, 3, *_rows("one file of 512 MiB", goal=2)),
)
