"""A node of the built program, for one test."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pytest

TARGET = Path(__file__).resolve().parents[2] / os.environ.get("CARGO_TARGET_DIR", "target")
PROGRAM = TARGET / "debug" / "bundlefabric"
WORDS_ONLY = "search: {embedder: none}\n"
BACKUPS = "# Backups\n\nStop the database, then restore the newest snapshot with `pgrestore`.\n"


@dataclass(frozen=True)
class Node:
    """It runs its commands in `folder`, and keeps its home there."""

    folder: Path

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def run(self, *args: str) -> str:
        env = {"BUNDLEFABRIC_HOME": str(self.home), "HOME": str(self.folder)}
        ran = subprocess.run(
            [PROGRAM, *args], cwd=self.folder, env=env, capture_output=True, text=True, check=False
        )
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def write(self, path: str, text: str) -> None:
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)


def node_with_runbook(folder: Path) -> Node:
    """A node on loopback that has built the bundle `runbook`."""
    node = Node(folder)
    # So that no lockfile around the temporary folder is taken for the project's.
    (folder / ".git").mkdir()
    node.run("init", "--listen", "127.0.0.1:0", "--api", "127.0.0.1:0")
    # The default would download a model.
    node.write("home/config.yaml", (node.home / "config.yaml").read_text() + WORDS_ONLY)
    node.write("notes/backups.md", BACKUPS)
    node.run("build", "notes", "--name", "runbook")
    return node


@pytest.fixture
def node(tmp_path: Path) -> Iterator[Node]:
    node = node_with_runbook(tmp_path)
    yield node
    node.run("stop")
