"""What the machine can do at best."""

import hashlib
import importlib
import importlib.util
import os
import shutil
import socket
import threading
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from job import Bench, Job, Turn
from processes import milliseconds

MIB = 1 << 20
BLOCK = os.urandom(MIB)
BLOCKS = 512


def _rate(work: Callable[[], object]) -> float:
    return BLOCKS / milliseconds(work) * 1e3


def _typical(work: Callable[[], object]) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) * 1e3

    return median(once() for _ in range(101))


def _hash(update: Callable[[bytes], object]) -> float:
    return _rate(lambda: [update(BLOCK) for _ in range(BLOCKS)])


def _blake3(_: Path) -> float | None:
    is_at_hand = importlib.util.find_spec("blake3")
    return _hash(importlib.import_module("blake3").blake3().update) if is_at_hand else None


def _write(place: Path) -> float:
    with (place / "large").open("wb", buffering=0) as file:

        def write() -> None:
            file.writelines([BLOCK] * BLOCKS)
            os.fsync(file)

        return _rate(write)


def _fsync(place: Path) -> float:
    with (place / "log").open("wb", buffering=0) as file:

        def append() -> None:
            file.write(BLOCK[:4096])
            os.fsync(file)

        return _typical(append)


def _create(place: Path) -> float:
    def create() -> None:
        for folder in range(100):
            os.mkdir(f"{place}/{folder}")
            for name in range(100):
                file = os.open(f"{place}/{folder}/{name}", os.O_WRONLY | os.O_CREAT)
                os.write(file, BLOCK[:4096])
                os.close(file)

    return milliseconds(create)


def _loopback(_: Path) -> float:
    with socket.create_server(("127.0.0.1", 0)) as server:

        def send() -> None:
            with socket.create_connection(server.getsockname()) as sender:
                for _ in range(BLOCKS):
                    sender.sendall(BLOCK)

        def receive() -> None:
            threading.Thread(target=send).start()
            with server.accept()[0] as receiver:
                buffer = bytearray(MIB)
                while receiver.recv_into(buffer):
                    pass

        return _rate(receive)


def _spawn(_: Path) -> float:
    true = shutil.which("true") or "true"
    return _typical(lambda: os.waitpid(os.posix_spawn(true, [true], {}), 0))


LIMITS: list[tuple[str, str, Callable[[Path], float | None]]] = [
    ("SHA-256, on one core", "MiB/s", lambda _: _hash(hashlib.sha256().update)),
    ("BLAKE3, on one core", "MiB/s", _blake3),
    ("writing 512 MiB, and one fsync", "MiB/s", _write),
    ("appending 4 KiB, and its fsync", "ms", _fsync),
    ("creating 10,000 files of 4 KiB, on one core, with no fsync", "ms", _create),
    ("one TCP stream on loopback", "MiB/s", _loopback),
    ("a process that does nothing", "ms", _spawn),
]
UNITS = {what: unit for what, unit, _ in LIMITS}


def _prepare(_: Bench) -> dict[str, Turn]:
    def turn(place: Path) -> dict[str, float]:
        return {what: value for what, _, measure in LIMITS if (value := measure(place))}

    return {"the machine": turn}


JOB = Job("limits", _prepare, 3)
