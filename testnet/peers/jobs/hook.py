"""Judging a command for Claude Code, as a whole process. No command is run."""

import json
from functools import partial
from pathlib import Path
from statistics import median

from installed import CC_SAFETY_NET
from job import OURS, ROOT, Bench, Comparison, Job, Turn
from processes import Failure, as_new_user, milliseconds, run

CALLS = 5


def _prepare(bench: Bench) -> dict[str, Turn]:
    return {OURS: bench.ours("--hook", runs=CALLS), CC_SAFETY_NET.name: _theirs}


def _theirs(place: Path) -> dict[str, float]:
    project = place / "project"
    (project / ".git").mkdir(parents=True)

    def judge(verdict: str, command: str) -> None:
        event = {
            "session_id": "bench",
            "cwd": str(project),
            "hook_event_name": "PreToolUse",
            "tool_name": "Bash",
            "tool_input": {"command": command},
        }
        hook = ["cc-safety-net", "hook", "--coding-cli"]
        reply = run(hook, project, as_new_user(place), json.dumps(event))
        if ("permissionDecision" in reply) != (verdict == "hold"):
            raise Failure(f"cc-safety-net replied {reply!r} to `{command}`")

    def timed(verdict: str, command: str) -> float:
        # As with ours, the first call only fills the caches.
        judge(verdict, command)
        return median(milliseconds(partial(judge, verdict, command)) for _ in range(CALLS))

    commands = json.loads((ROOT / "testnet/src/bench/hook.json").read_text())
    return {verdict: timed(verdict, command) for verdict, command in commands.items()}


ROWS = (
    Comparison("`gate hook` passes a command", "pass: gate hook", "pass", 20),
    Comparison("it holds and audits one", "hold: gate hook, audited by the daemon", "hold", 20),
)
JOB = Job("hook", _prepare, 3, ROWS, (CC_SAFETY_NET,))
