"""The peers that take a folder to another machine. Each module's `pair` is a `Sharer`."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

#: Takes the source as it now is to the friend, and says where it lies there. It is given the path
#: within which something was edited since the last delivery, or None if the content is new.
Deliver = Callable[[str | None], Path]

#: Starts two connected nodes in a place, of which one shares a source folder.
Sharer = Callable[[Path, Path], AbstractContextManager[Deliver]]
