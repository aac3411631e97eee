"""schemathesis against a real daemon, where generated input can do no harm."""

import os
import subprocess
import sys
from pathlib import Path

from conftest import PROGRAM

HERE = Path(__file__).resolve().parent


def confined(*command: str) -> list[str]:
    """It has loopback, a new HOME to write to, and only programs to read."""
    programs = ["/usr", "/bin", "/lib", "/lib64", sys.base_prefix, sys.prefix, HERE, PROGRAM]
    return [
        *("bwrap", "--unshare-all", "--unshare-user", "--uid", "65534", "--gid", "65534"),
        *("--cap-drop", "ALL", "--die-with-parent", "--new-session"),
        *(word for path in map(str, programs) for word in ("--ro-bind-try", path, path)),
        *("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--remount-ro", "/dev"),
        *("--size", str(1 << 30), "--tmpfs", "/fuzz", "--remount-ro", "/", "--chdir", "/fuzz"),
        *("--clearenv", "--setenv", "HOME", "/fuzz", "--setenv", "TMPDIR", "/fuzz"),
        *("--setenv", "CARGO_TARGET_DIR", str(PROGRAM.parents[1])),
        *command,
    ]


def test_no_reply_is_a_5xx_or_departs_from_the_document() -> None:
    more = os.environ.get("SCHEMATHESIS_FLAGS", "").split()
    subprocess.run(confined(sys.executable, str(HERE / "fuzz.py"), *more), check=True)
