"""Search by words: from a folder of documents to the first answer, and one more search."""

import sys
from functools import partial
from pathlib import Path

from installed import BM25S, QMD
from job import OURS, PROGRAMS, Bench, Comparison, Job, Turn
from processes import Command, Failure, milliseconds, run

BOOK = "docs/rust-book"
QUESTION = "share a mutex between threads"
ANSWER = "ch16-03-shared-state.md"


def _prepare(bench: Bench) -> dict[str, Turn]:
    book, bm25s = str(bench.data / BOOK), [sys.executable, str(PROGRAMS / "with_bm25s.py")]
    index, search = ["qmd", "collection", "add", book], ["qmd", "search", QUESTION]
    return {
        OURS: bench.ours("--docs", book, "--question", QUESTION),
        QMD.name: partial(_turn, [index, search], search),
        BM25S.name: partial(_turn, [[*bm25s, QUESTION, book]], [*bm25s, QUESTION]),
    }


def _turn(first: list[Command], again: Command, place: Path) -> dict[str, float]:
    def answer(*commands: Command) -> None:
        if ANSWER not in [run(command, place) for command in commands][-1]:
            raise Failure(f"{commands[-1]} did not find {ANSWER}")

    return {
        "first answer": milliseconds(lambda: answer(*first)),
        "one search": milliseconds(lambda: answer(again)),
    }


ROWS = (
    ("documents to a first answer, by the daemon", "first build, until it answers", "first answer"),
    ("the same, with no daemon", "first build with no daemon, until it answers", "first answer"),
    ("one search as a process, by the daemon", "one search, through the daemon", "one search"),
    ("the same, with no daemon", "one search, with no daemon", "one search"),
)
COMPARISONS = tuple(Comparison(*row, goal=5) for row in ROWS)
JOB = Job("search", _prepare, 5, COMPARISONS, (QMD, BM25S), (BOOK,))
