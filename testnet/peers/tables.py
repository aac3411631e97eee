"""The results as Markdown."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import median

from job import OURS
from processes import Failure
from results import Rival, Row, Samples

BEGIN = "<!-- `python3 testnet/peers` writes from here -->"
END = "<!-- to here -->"


def comparison(rows: Sequence[Row]) -> str:
    head = ["job", OURS, "peers, the best first", "ratio to the best", "goal", ""]
    cells = [
        [
            row.comparison.title,
            amount(row.ours, row.comparison.unit),
            ", ".join(_rival(rival, row.comparison.unit) for rival in row.rivals),
            ratio(row),
            f"{row.comparison.goal}×",
            "met" if row.is_met else "**missed**",
        ]
        for row in rows
    ]
    return _table(head, cells)


def versions(peers: Mapping[str, str]) -> str:
    names = ", ".join(f"{name} {version}" for name, version in peers.items())
    return names and f"Versions: {names}."


def quality(samples: Mapping[str, Samples]) -> str:
    def row(title: str, contestant: str, mode: str) -> list[str]:
        shares = (median(samples[contestant][f"{mode}: {it}"]) for it in ("nDCG@10", "hit@1"))
        return [title, *(f"{share / 100:.3f}" for share in shares)]

    if not samples:
        return ""
    cells = [
        row("our vectors", OURS, "hybrid"),
        row("onnxruntime's vectors in fp32", "onnxruntime", "hybrid"),
        row("no vectors", OURS, "words"),
    ]
    return _table(["our search on XQuAD, English, with", "nDCG@10", "hit@1"], cells)


def limits(units: Mapping[str, str], samples: Mapping[str, Samples]) -> str:
    cells = [
        [what, amount(median(values), units[what])]
        for figures in samples.values()
        for what, values in figures.items()
    ]
    return _table(["the machine's limit", ""], cells)


def amount(value: float, unit: str) -> str:
    if unit == "ms" and value >= 999.5:
        value, unit = value / 1e3, "s"
    digits = 0 if value >= 99.5 else 1 if value >= 9.95 else 2
    return f"{value:,.{digits}f} {unit}"


def ratio(row: Row) -> str:
    """Rounded down, so that a miss never reads as its goal."""
    digits = 0 if row.ratio >= 10 else 1 if row.ratio >= 1 else 2
    shown = math.floor(round(row.ratio * 10**digits, 9)) / 10**digits
    return f"{'over ' * row.rivals[0].is_cut}{shown:,.{digits}f}×"


def between_markers(page: str, text: str) -> str:
    before, _, rest = page.partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise Failure(f"the page needs the lines {BEGIN} and {END}")
    return f"{before}{BEGIN}\n\n{text}\n\n{END}{after}"


def _rival(rival: Rival, unit: str) -> str:
    # A bound or a recorded figure has no more digits than it was given with.
    value = amount(rival.value, unit).replace(".0 ", " ", rival.is_cut or rival.is_recorded)
    return f"{rival.name} {'over ' * rival.is_cut}{value}{' (another run)' * rival.is_recorded}"


def _table(head: Sequence[str], cells: Sequence[Sequence[str]]) -> str:
    def line(row: Iterable[str]) -> str:
        return f"| {' | '.join(row)} |"

    return "\n".join([line(head), "|---" * len(head) + "|", *map(line, cells)]) if cells else ""
