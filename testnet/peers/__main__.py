"""Times BundleFabric beside its peers, and writes the tables and the chart of docs/benchmarks.md."""

import argparse
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import chart
import isolation
import rounds
import tables
from job import ROOT, Bench
from jobs import JOBS, limits
from processes import Failure
from results import Results, rows

RESULTS = Path(__file__).with_name("results.json")
PAGE = ROOT / "docs/benchmarks.md"
CHART = ROOT / "docs/peers.svg"


def arguments() -> argparse.Namespace:
    names = [job.name for job in JOBS]
    parser = argparse.ArgumentParser(prog="python3 testnet/peers", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="a folder with skills, docs/rust-book and retrieval/xquad-en")
    add("--only", action="append", choices=names, metavar="JOB", help=", ".join(names))
    add("--runs", type=int, metavar="N", help="rounds for all [default: fewer for the slow]")
    add("--program", default=str(ROOT / "target/release/bundlefabric"), metavar="PATH")
    add("--print", action="store_true", help="only print the tables; change no file")
    args = parser.parse_args()
    if args.runs is not None and args.runs < 1:
        parser.error("--runs must be at least 1")
    return args


def main() -> None:
    args = arguments()
    jobs = [job for job in JOBS if not args.only or job.name in args.only]
    peers = list(dict.fromkeys(peer for job in jobs for peer in job.peers))
    program = shutil.which(args.program)

    lacking = [peer.advice() for peer in peers if not peer.is_installed()]
    if not program:
        lacking.append(f"{args.program} is missing; run `cargo build --release`, or pass --program")
    folders = dict.fromkeys(args.data / name for job in jobs for name in job.data)
    lacking += [f"{folder} is missing" for folder in folders if not folder.is_dir()]
    if lacking or not program:
        raise Failure("\n".join(lacking))

    results = Results() if args.print else Results.read(RESULTS)
    with tempfile.TemporaryDirectory(prefix="bundlefabric-peers-") as scratch:
        bench = Bench(Path(program).resolve(), args.data.resolve(), Path(scratch))
        for download in dict.fromkeys(job.download for job in jobs if job.download):
            download(bench)
        if not isolation.leave_the_network():
            print("note: no network namespace is to be had; using loopback", file=sys.stderr)
        results.versions |= {peer.name: peer.version(bench.scratch) for peer in peers}
        for job in jobs:
            results.jobs[job.name] = rounds.play(job, bench, args.runs)
            if not args.print:
                write(results)
    print(render(results))


def render(results: Results) -> str:
    measured = [job for job in JOBS if job.name in results.jobs]
    peers = dict.fromkeys(peer.name for job in measured for peer in job.peers)
    parts = [
        tables.comparison(rows(JOBS, results)),
        tables.versions({name: results.versions[name] for name in peers}),
        tables.quality(results.jobs.get("quality", {})),
        tables.limits(limits.UNITS, results.jobs.get("limits", {})),
    ]
    return "\n\n".join(part for part in parts if part)


def write(results: Results) -> None:
    results.write(RESULTS)
    CHART.write_text(chart.draw(rows(JOBS, results)))
    PAGE.write_text(tables.between_markers(PAGE.read_text(), render(results)))


if __name__ == "__main__":
    # As an exception, it stops the daemons and removes the scratch folder on its way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
