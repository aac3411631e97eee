"""Making, copying and comparing the folders that jobs work on."""

import filecmp
import shutil
from collections.abc import Iterable
from pathlib import Path

from processes import Failure


def files(folder: Path) -> list[Path]:
    """The paths within `folder`, less what a tool hides at its top."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in paths if not path.parts[0].startswith("."))


def write(folder: Path, contents: Iterable[tuple[str | Path, bytes]]) -> None:
    for path, content in contents:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def copy(source: Path, target: Path) -> None:
    """Without modes, since the data may be read-only."""
    for path in files(source):
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / path, target / path)


def check_same(sent: Path, received: Path) -> None:
    filecmp.clear_cache()
    paths = {*files(sent), *files(received)}
    _, different, lacking = filecmp.cmpfiles(sent, received, paths, shallow=False)
    if wrong := different + lacking:
        raise Failure(f"{len(wrong)} files did not arrive as they were sent, such as {wrong[0]}")
