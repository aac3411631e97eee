"""The peers: how each is found, and where to get the version that was measured."""

import importlib.metadata
import importlib.util
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from processes import run

PIP = "pip install --only-binary :all: -r testnet/peers/requirements.txt"


@dataclass(frozen=True)
class Peer:
    """A program on the PATH, or else modules of the Python that runs this script."""

    name: str
    source: str
    program: str = ""
    modules: tuple[str, ...] = ()

    def is_installed(self) -> bool:
        if self.program:
            return shutil.which(self.program) is not None
        return all(map(importlib.util.find_spec, self.modules))

    def advice(self) -> str:
        lack = f"`{self.program}` is not on the PATH" if self.program else f"{self.name} is missing"
        return f"{lack}; get it with `{self.source}`"

    def version(self, folder: Path) -> str:
        if not self.program:
            return importlib.metadata.version(self.modules[0])
        found = re.search(r"\d+(\.\d+)+", run([self.program, "--version"], folder))
        return found[0] if found else "of an unknown version"


# Version 2.0.15 took three times as long for many small files.
SYNCTHING = Peer("Syncthing", "micromamba install -c conda-forge syncthing=1.30.0", "syncthing")
KUBO = Peer("Kubo", "micromamba install -c conda-forge kubo=0.40.1", "ipfs")
GIT = Peer("git", "apt-get install git", "git")
SKILLS = Peer("skills", "npm install --global skills@1.8.1", "skills")
APM = Peer("apm", PIP, "apm")
QMD = Peer("qmd", "npm install --global @tobilu/qmd@2.8.3", "qmd")
BM25S = Peer("bm25s", PIP, modules=("bm25s", "Stemmer"))
ONNXRUNTIME = Peer("onnxruntime", PIP, modules=("onnxruntime", "tokenizers", "huggingface_hub"))
CC_SAFETY_NET = Peer("cc-safety-net", "npm install --global cc-safety-net@2.4.5", "cc-safety-net")
