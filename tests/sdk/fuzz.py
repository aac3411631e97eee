"""Starts a daemon and runs schemathesis on it. Only test_openapi.py may run this."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

from conftest import node_with_runbook

is_confined = socket.if_nameindex() == [(1, "lo")] and os.statvfs("/").f_flag & os.ST_RDONLY
if not is_confined:
    sys.exit("this has the daemon use generated paths and addresses; run test_openapi.py")

node = node_with_runbook(Path.home())
node.run("publish", "runbook")
node.run("ask", "how do I restore a snapshot")
node.run("build", "notes", "--name", "handbook")
node.write("skill/SKILL.md", "---\nname: skill\ndescription: Deploys.\n---\nDeploy it.\n")
node.run("add", "skill")
friend = json.loads(node.run("--home", "studio", "status", "--json"))["id"]
node.run("trust", "add", "studio", f"{friend}@127.0.0.1:1")
node.write("project/.git/HEAD", "")
# All of the run comes from one address.
node.run("config", "set", "rate_limits", "{sign_in: 100000, wrong_tokens: 100000}")
api = json.loads(node.run("start", "--json"))["api"]
token = (node.home / "token").read_text().strip()

settings = Path(__file__).with_name("schemathesis.toml")
schemathesis = [sys.executable, "-m", "schemathesis.cli", "--config-file", str(settings), "run"]
os.environ["SCHEMATHESIS_HOOKS"] = str(settings.with_name("fuzz_hooks.py"))
header = f"Authorization: Bearer {token}"
ran = subprocess.run(
    [*schemathesis, f"{api}/api/openapi.json", "--header", header, *sys.argv[1:]], check=False
)

visits = [json.loads(line) for line in (node.home / "access.log").read_text().splitlines()]
routes = {visit["route"] for visit in visits}
succeeded = {visit["route"] for visit in visits if visit["status"] < 300}
print(f"{len(succeeded)} of {len(routes)} routes succeeded; not", *sorted(routes - succeeded))

log = node.run("logs")
assert "panicked" not in log, log
assert json.loads(node.run("status", "--json"))["running"], log
node.run("audit", "verify")
node.run("stop")
sys.exit(ran.returncode)
