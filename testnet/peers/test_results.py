"""From turns to samples, ratios, the table and the chart. No peer is needed."""

import xml.etree.ElementTree as xml
from pathlib import Path

import pytest

import chart
import folders
import rounds
import tables
from job import OURS, Bench, Comparison, Job, Turn
from processes import PATIENCE, Failure, run
from results import Results, Row, Samples, rows

COPY = Comparison("copy <it>", "ours", "theirs", goal=3)


def row(ours: list[float], comparison: Comparison = COPY, **peers: list[float]) -> Row:
    samples: dict[str, Samples] = {OURS: {"ours": ours}}
    samples |= {name: {"theirs": values} if values else {} for name, values in peers.items()}
    job = Job("copy", lambda _: {}, 1, (comparison,))
    (only,) = rows([job, Job("not run", lambda _: {}, 1, (COPY,))], Results(jobs={"copy": samples}))
    return only


def line(row: Row) -> str:
    return tables.comparison([row]).splitlines()[-1]


def test_the_ratio_is_of_medians_and_to_the_best_peer() -> None:
    shown = line(row([50, 900, 40], slow=[2500], quick=[150, 1, 160]))
    assert shown == "| copy <it> | 50.0 ms | quick 150 ms, slow 2.50 s | 3.0× | 3× | met |"


def test_a_near_miss_is_not_rounded_up_to_its_goal() -> None:
    assert line(row([100], peer=[299.9])).endswith("| 2.9× | 3× | **missed** |")


def test_a_peer_that_was_stopped_gives_only_a_bound() -> None:
    assert f"| peer over {PATIENCE} s | over {PATIENCE}× |" in line(row([1000], peer=[]))


def test_a_recorded_figure_is_marked() -> None:
    memory = Comparison("idle", "ours", "", 7, "MB", {"other": 223})
    assert "| 30.0 MB | other 223 MB (another run) | 7.4× |" in line(row([30], memory))


def test_only_what_lies_between_the_markers_is_replaced() -> None:
    page = tables.between_markers(f"above\n{tables.BEGIN}\nold\n{tables.END}\nbelow\n", "new")
    assert page == f"above\n{tables.BEGIN}\n\nnew\n\n{tables.END}\nbelow\n"
    with pytest.raises(Failure, match="needs the lines"):
        tables.between_markers(f"{tables.BEGIN}\nbelow", "new")


def test_results_are_read_back_as_they_were_written(tmp_path: Path) -> None:
    results = Results({"peer": "1.2"}, {"copy": {OURS: {"a [b]": [1.5, 2.0]}, "peer": {}}})
    results.write(tmp_path / "results.json")
    assert Results.read(tmp_path / "results.json") == results


def test_a_bar_passes_its_goal_only_if_that_is_met() -> None:
    svg = xml.fromstring(chart.draw([row([10], peer=[400]), row([10], peer=[5])]))
    *_, met, goal, missed, _ = (it.attrib for it in svg.findall("{*}rect"))
    assert (met["class"], missed["class"]) == ("met", "missed")
    ends = [float(bar["x"]) + float(bar["width"]) for bar in (missed, met)]
    assert ends[0] < float(goal["x"]) < ends[1]


def test_contestants_alternate_and_one_that_is_too_slow_drops_out(tmp_path: Path) -> None:
    order = []

    def turn(name: str, seconds: str) -> Turn:
        def play(place: Path) -> dict[str, float]:
            order.append(name)
            run(["sleep", seconds], place, patience=0.1 if name == "slow" else PATIENCE)
            return {"time": len(order)}

        return play

    turns = {OURS: turn("ours", "0"), "slow": turn("slow", "600"), "peer": turn("peer", "0")}
    samples = rounds.play(Job("copy", lambda _: turns, 2), Bench(Path(), Path(), tmp_path), None)
    assert order == ["ours", "slow", "peer", "ours", "peer"]
    assert samples == {OURS: {"time": [1, 4]}, "slow": {}, "peer": {"time": [3, 5]}}


@pytest.mark.parametrize("received", [[], [("a/b", b"2")], [("a/b", b"1"), ("c", b"")]])
def test_a_wrong_delivery_is_noticed(tmp_path: Path, received: list[tuple[str, bytes]]) -> None:
    folders.write(tmp_path / "sent", [("a/b", b"1")])
    folders.write(tmp_path / "received", received)
    with pytest.raises(Failure, match="did not arrive"):
        folders.check_same(tmp_path / "sent", tmp_path / "received")
