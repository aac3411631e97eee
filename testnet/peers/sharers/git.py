"""git: `add` and `commit`, then `clone` or `pull` from a `git daemon`."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from processes import as_new_user, free_port, listens, run, started, wait_until
from sharers import Deliver

# Packing tighter would cost more than loopback gains by it. A collection would outlive the turn.
CONFIG = """
[user]
name = bench
email = bench@localhost
[core]
compression = 0
[pack]
window = 0
[feature]
manyFiles = true
[checkout]
workers = 0
[gc]
auto = 0
[maintenance]
auto = false
"""


@contextmanager
def pair(place: Path, source: Path) -> Iterator[Deliver]:
    (place / ".gitconfig").write_text(CONFIG)
    env, port = as_new_user(place, GIT_CONFIG_NOSYSTEM="1"), free_port()
    clones: list[Path] = []

    def git(folder: Path, *words: str | Path) -> None:
        run(["git", *words], folder, env)

    def deliver(edited: str | None) -> Path:
        git(source, "add", edited or ".")
        git(source, "commit", "--quiet", "--message", "Publish")
        if edited:
            git(clones[-1], "pull", "--quiet", "--ff-only")
        else:
            clones.append(Path(tempfile.mkdtemp(dir=place)))
            git(place, "clone", "--quiet", f"git://127.0.0.1:{port}/{source.name}", clones[-1])
        return clones[-1]

    git(source, "init", "--quiet")
    flags = ["--listen=127.0.0.1", f"--port={port}", "--export-all", f"--base-path={source.parent}"]
    with started(["git", "daemon", *flags], place, env):
        wait_until("git listens", lambda: listens(port))
        yield deliver
