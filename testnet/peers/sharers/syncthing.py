"""Syncthing: a scan through its REST API, until the friend has pulled it all."""

import json
import os
import xml.etree.ElementTree as xml
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from processes import PATIENCE, Failure, deadline, free_port, run, started, wait_until
from sharers import Deliver

QUIET = {
    "globalAnnounceEnabled": "false",
    "localAnnounceEnabled": "false",
    "relaysEnabled": "false",
    "natEnabled": "false",
    "stunKeepaliveStartS": 0,
    "urAccepted": -1,
    "crashReportingEnabled": "false",
    "autoUpgradeIntervalH": 0,
    "startBrowser": "false",
}
# From "Tuning for High Performance" in its manual. Like us, it still syncs what it receives.
OPTIONS = {
    "progressUpdateIntervalS": -1,
    "setLowPriority": "false",
    "databaseTuning": "large",
    "maxConcurrentIncomingRequestKiB": 1 << 20,
}
FOLDER = {
    "copiers": 8,
    "hashers": os.cpu_count(),
    "pullerMaxPendingKiB": 1 << 17,
    "scanProgressIntervalS": -1,
    "weakHashThresholdPct": 101,
    "maxConcurrentWrites": 16,
    "caseSensitiveFS": "true",
    "blockPullOrder": "inOrder",
    # It would otherwise wait a second for more changes.
    "pullerDelayS": 0,
}
DEVICE = {"numConnections": os.cpu_count()}


class Node:
    def __init__(self, home: Path, folder: Path) -> None:
        home.mkdir()
        self.home, self.folder, self.port, self.api = home, folder, free_port(), free_port()
        is_old = " v1." in run(["syncthing", "--version"], home)
        flags = ["--skip-port-probing", "--no-default-folder"] if is_old else ["--no-port-probing"]
        run(["syncthing", "generate", "--home", home, *flags], home)
        self.config = xml.parse(home / "config.xml").getroot()
        self.id = self.config.findall("device")[0].attrib["id"]

    def start(self, friend: "Node", running: ExitStack) -> None:
        address = f"tcp://127.0.0.1:{self.port}"
        _set(self.config.findall("options")[0], QUIET | OPTIONS | {"listenAddress": address})
        _set(self.config.findall("gui")[0], {"address": f"127.0.0.1:{self.api}"})
        device = xml.SubElement(self.config, "device", id=friend.id)
        _set(device, DEVICE | {"address": f"tcp://127.0.0.1:{friend.port}"})
        where = {"id": "f", "path": str(self.folder), "fsWatcherEnabled": "false"}
        folder = xml.SubElement(self.config, "folder", where)
        _set(folder, FOLDER)
        folder.extend(xml.Element("device", id=node.id) for node in (self, friend))
        xml.ElementTree(self.config).write(self.home / "config.xml")
        serve = ["syncthing", "serve", f"--home={self.home}", "--no-browser", "--no-restart"]
        running.enter_context(started(serve, self.home))
        wait_until("Syncthing answers", lambda: self.call("GET", "system/ping"))

    def call(self, method: str, route: str, **query: object) -> Any:
        key = {"X-API-Key": self.config.findtext("gui/apikey", "")}
        with closing(HTTPConnection("127.0.0.1", self.api, timeout=2 * PATIENCE)) as connection:
            connection.request(method, f"/rest/{route}?{urlencode(query)}", headers=key)
            reply = connection.getresponse()
            body = reply.read()
        if reply.status != 200:
            raise Failure(f"Syncthing answered {route} with {reply.status}: {body!r}")
        return json.loads(body or "null")

    def holds(self) -> tuple[int, int]:
        status = self.call("GET", "db/status", folder="f")
        return status["localFiles"], status["localBytes"]


@contextmanager
def pair(place: Path, source: Path) -> Iterator[Deliver]:
    studio, laptop = Node(place / "studio", source), Node(place / "laptop", place / "copy")
    seen = 0

    def has_paused(timeout: int) -> bool:
        """Waits for the friend's next changes of state, which costs it less than polling."""
        nonlocal seen
        events = laptop.call("GET", "events", events="StateChanged", since=seen, timeout=timeout)
        seen = max([seen, *(event["id"] for event in events)])
        return bool(events) and events[-1]["data"]["to"] == "idle"

    def deliver(edited: str | None) -> Path:
        with deadline(PATIENCE, "Syncthing"):
            studio.call("POST", "db/scan", folder="f", sub="" if edited in (None, ".") else edited)
            sent = studio.holds()
            while not (has_paused(PATIENCE) and laptop.holds() == sent):
                pass
        return laptop.folder

    def is_connected() -> bool:
        return bool(laptop.call("GET", "system/connections")["connections"][studio.id]["connected"])

    with ExitStack() as running:
        studio.start(laptop, running)
        laptop.start(studio, running)
        wait_until("Syncthing connects", is_connected)
        # It keeps such events only from the first time that they are asked for.
        has_paused(0)
        yield deliver


def _set(parent: xml.Element, values: Mapping[str, object]) -> None:
    for name, value in values.items():
        for old in parent.findall(name):
            parent.remove(old)
        xml.SubElement(parent, name).text = str(value)
