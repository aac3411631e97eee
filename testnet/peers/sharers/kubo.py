"""Kubo: `add` on one node, then `pin` and `get` on a node that is peered with it."""

import json
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from processes import as_new_user, free_port, run, started, wait_until
from sharers import Deliver

# `test` listens on loopback only, with no bootstrap, mDNS, port mapping, AutoConf or AutoTLS.
PROFILES = "test,announce-off,unixfs-v1-2025"
SETTINGS = {
    "Routing": {"Type": "none"},
    "AutoNAT": {"ServiceMode": "disabled"},
    "HTTPRetrieval": {"Enabled": False},
    "Swarm": {
        "RelayClient": {"Enabled": False},
        "RelayService": {"Enabled": False},
        "EnableHolePunching": False,
        "DisableBandwidthMetrics": True,
    },
    "Internal": {"Bitswap": {"MaxOutstandingBytesPerPeer": 32 << 20}},
    "Version": {"SwarmCheckEnabled": False},
}


class Node:
    def __init__(self, home: Path) -> None:
        home.mkdir()
        self.home, self.env = home, as_new_user(home, IPFS_PATH=str(home))
        self.ipfs("init", "--empty-repo", "--profile", PROFILES)
        self.config = json.loads((home / "config").read_text())
        self.address = f"/ip4/127.0.0.1/tcp/{free_port()}"

    def ipfs(self, *words: str | Path) -> str:
        return run(["ipfs", *words], self.home, self.env).strip()

    def start(self, friend: "Node", running: ExitStack) -> None:
        for section, settings in SETTINGS.items():
            self.config[section] |= settings
        self.config["Addresses"] |= {"Swarm": [self.address], "Gateway": []}
        peer = {"ID": friend.config["Identity"]["PeerID"], "Addrs": [friend.address]}
        self.config["Peering"] = {"Peers": [peer]}
        (self.home / "config").write_text(json.dumps(self.config))
        running.enter_context(started(["ipfs", "daemon"], self.home, self.env))
        wait_until("Kubo listens", (self.home / "api").exists)


@contextmanager
def pair(place: Path, source: Path) -> Iterator[Deliver]:
    studio, laptop = Node(place / "studio"), Node(place / "laptop")
    copies: list[Path] = []

    def deliver(_: str | None) -> Path:
        copies.append(place / f"copy-{len(copies)}")
        root = studio.ipfs("add", "--recursive", "--quieter", source)
        # `get` alone would ask for one file at a time.
        laptop.ipfs("pin", "add", root)
        laptop.ipfs("get", root, "--progress=false", "--output", copies[-1])
        return copies[-1]

    with ExitStack() as running:
        studio.start(laptop, running)
        laptop.start(studio, running)
        identity = studio.config["Identity"]["PeerID"]
        laptop.ipfs("swarm", "connect", f"{studio.address}/p2p/{identity}")
        yield deliver
