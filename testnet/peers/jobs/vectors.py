"""The vectors of a book, and whether they find as well as those of the same model in fp32."""

import base64
import json
import os
import random
import subprocess
import sys
import threading
from array import array
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from installed import ONNXRUNTIME
from job import OURS, PROGRAMS, Bench, Comparison, Job, Turn
from jobs.search import BOOK
from processes import QUIET, Command, Failure, milliseconds, run, started

SET = "retrieval/xquad-en"
DIMENSIONS = 384
FILES = ("onnx/model.onnx", "tokenizer.json")
FETCH = """
import os, sys
from huggingface_hub import hf_hub_download
for file in sys.argv[1:]:
    os.symlink(hf_hub_download("Xenova/all-MiniLM-L6-v2", file), os.path.basename(file))
"""

Vectors = list[list[float]]


def _download(bench: Bench) -> None:
    """Each side's model goes to its usual cache. Ours comes with the first text that it embeds."""
    run([sys.executable, "-c", FETCH, *FILES], bench.scratch, os.environ | QUIET, patience=None)
    (page := bench.folder() / "page.md").write_text("# Backups\n\nRestore the newest snapshot.\n")
    bench.ours("--vectors", page.parent)(bench.folder())


def _onnxruntime(bench: Bench) -> Command:
    files = (bench.scratch / Path(file).name for file in FILES)
    return [sys.executable, PROGRAMS / "with_onnxruntime.py", *files]


def _speed(bench: Bench) -> dict[str, Turn]:
    texts = _chunks(bench)
    request = json.dumps(texts) + "\n"

    def theirs(place: Path) -> dict[str, float]:
        reply: list[str] = []
        took = milliseconds(lambda: reply.append(run(_onnxruntime(bench), place, stdin=request)))
        if len(_decode(reply[0])) != len(texts):
            raise Failure("onnxruntime did not make a vector of each text")
        return {"texts": len(texts), "all vectors": took}

    return {OURS: bench.ours("--vectors", bench.data / BOOK), ONNXRUNTIME.name: theirs}


def _chunks(bench: Bench) -> list[str]:
    """The very texts that we embed: those that a node sends to an embedding service."""
    texts: list[str] = []

    def record(batch: list[str]) -> Vectors:
        texts.extend(batch)
        return [list(map(float, random.Random(text).randbytes(DIMENSIONS))) for text in batch]

    place = bench.folder()
    with _as_ollama(record) as embedder:
        for words in (
            ["init", "--listen", "127.0.0.1:0", "--api", "127.0.0.1:0"],
            ["config", "set", "search.embedder", embedder],
            ["build", str(bench.data / BOOK), "--name", "book"],
        ):
            run([bench.program, *words], place)
    return list(dict.fromkeys(texts))


def _quality(bench: Bench) -> dict[str, Turn]:
    """Our search on the same passages twice, so that only the maker of the vectors differs."""

    def theirs(place: Path) -> Mapping[str, float]:
        with started(_onnxruntime(bench), place, streams=subprocess.PIPE) as process:

            def embed(batch: list[str]) -> Vectors:
                assert process.stdin
                assert process.stdout
                print(json.dumps(batch), file=process.stdin, flush=True)
                return _decode(process.stdout.readline())

            with _as_ollama(embed) as embedder:
                return bench.ours("--quality", bench.data / SET, "--embedder", embedder)(place)

    return {OURS: bench.ours("--quality", bench.data / SET), ONNXRUNTIME.name: theirs}


def _decode(line: str) -> Vectors:
    values = array("f", base64.b64decode(line))
    return [values[at : at + DIMENSIONS].tolist() for at in range(0, len(values), DIMENSIONS)]


@contextmanager
def _as_ollama(embed: Callable[[list[str]], Vectors]) -> Iterator[str]:
    """Serves `embed` on loopback, and gives the `search.embedder` that names it."""

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(json.dumps({"embeddings": embed(request["input"])}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"{{ollama: peer, base_url: 'http://127.0.0.1:{server.server_port}'}}"
        finally:
            server.shutdown()


ROW = Comparison("documents to all vectors", "build, with all vectors", "all vectors", goal=2)
JOBS = (
    Job("vectors", _speed, 2, (ROW,), (ONNXRUNTIME,), (BOOK,), _download),
    Job("quality", _quality, 1, (), (ONNXRUNTIME,), (SET,), _download),
)
