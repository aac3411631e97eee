"""Running and timing other programs, and leaving none behind."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

Command = Sequence[str | Path]

#: The seconds that a peer gets for one step.
PATIENCE = 45

#: Each peer's switch for calling home. apm's only one for its update check is that of its tests.
QUIET = {
    "APM_E2E_TESTS": "1",
    "DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "IPFS_TELEMETRY": "off",
    "STNOUPGRADE": "1",
}


class Failure(Exception):
    """A step went wrong, so its time would mean nothing."""


class TooSlow(Failure):
    """A step has used up `PATIENCE`."""


def as_new_user(home: Path, **more: str) -> dict[str, str]:
    """An environment in which a peer neither reads nor changes the user's settings."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"} | QUIET | more


def run(
    command: Command,
    folder: Path,
    env: Mapping[str, str] | None = None,
    stdin: str = "",
    patience: float | None = PATIENCE,
) -> str:
    """The output of a command that must succeed. By default, `folder` is also its home."""
    # Not the timeout of `communicate`, which would poll for the exit, and so add to the time.
    in_time = deadline(patience, f"`{Path(command[0]).name}`")
    with started(command, folder, env, subprocess.PIPE, is_gentle=not patience) as process, in_time:
        output, errors = process.communicate(stdin)
    if process.returncode != 0:
        words = " ".join(map(str, command))
        raise Failure(f"`{words}` exited with {process.returncode}:\n{output[-2000:]}{errors}")
    return output


@contextmanager
def started(
    command: Command,
    folder: Path,
    env: Mapping[str, str] | None = None,
    streams: int = subprocess.DEVNULL,
    is_gentle: bool = False,
) -> Iterator[subprocess.Popen[str]]:
    """A process that is ended, with its children, at the end of the block."""
    with subprocess.Popen(
        command,
        cwd=folder,
        env=env or as_new_user(folder),
        stdin=streams,
        stdout=streams,
        stderr=streams,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                if is_gentle:
                    # Ours stops its daemons on Ctrl-C. They are not in its group.
                    process.send_signal(signal.SIGINT)
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(PATIENCE)
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def deadline(seconds: float | None, who: str) -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise TooSlow(f"{who} took over {seconds} s")

    signal.signal(signal.SIGALRM, give_up)
    signal.setitimer(signal.ITIMER_REAL, seconds or 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def milliseconds(work: Callable[[], object]) -> float:
    """How long `work` takes, once nobody's earlier writes are left for it to pay for."""
    os.sync()
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def wait_until(what: str, holds: Callable[[], object]) -> None:
    """Polls, so it is for setting up and not for what is timed."""
    start = time.monotonic()
    while time.monotonic() - start < PATIENCE:
        with suppress(OSError):
            if holds():
                return
        time.sleep(0.02)
    raise Failure(f"gave up waiting until {what}")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
