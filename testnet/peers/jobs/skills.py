"""Agent Skills, from a folder into a new project for Claude Code."""

import itertools
import re
from functools import partial
from pathlib import Path

import folders
from installed import APM, SKILLS
from job import OURS, Bench, Comparison, Job, Turn
from processes import Command, Failure, as_new_user, milliseconds, run


def _prepare(count: int, bench: Bench) -> dict[str, Turn]:
    pack = bench.folder() / "pack"
    _collect(bench.data / "skills", count, pack / "skills")
    (pack / "apm.yml").write_text("name: pack\nversion: 1.0.0\n")
    add = ["skills", "add", str(pack), "--skill", "*", "--agent", "claude-code", "--copy", "--yes"]
    install = ["apm", "install", str(pack), "--target", "claude", "--no-policy", "--no-audit"]
    return {
        OURS: bench.ours("--skills", pack),
        SKILLS.name: partial(_turn, add, pack),
        APM.name: partial(_turn, install, pack),
    }


def _collect(data: Path, count: int, target: Path) -> None:
    """The skills of the data, and then copies of them in which every file is distinct."""
    skills = sorted(file.parent for file in data.rglob("SKILL.md"))
    if not skills:
        raise Failure(f"{data} has no skills")
    for number, skill in zip(range(count), itertools.cycle(skills)):
        if number < len(skills):
            folders.copy(skill, target / skill.name)
            continue
        name = f"skill-{number}".encode()
        for path in folders.files(skill):
            text = (skill / path).read_bytes()
            if path.name == "SKILL.md":
                text = re.sub(rb"(?m)^name:.*", b"name: " + name, text, count=1)
            folders.write(target / name.decode(), [(path, b"%s\n%s\n" % (text, name))])


def _turn(command: Command, pack: Path, place: Path) -> dict[str, float]:
    project = place / "project"
    (project / ".git").mkdir(parents=True)
    took = milliseconds(lambda: run(command, project, as_new_user(place)))
    # Not their bytes: one peer renames folders, and the other rewrites links.
    given, installed = (len(folders.files(it / "skills")) for it in (pack, project / ".claude"))
    if installed != given:
        raise Failure(f"{command[0]} installed {installed} files of {given}")
    return {"installed": took}


def _job(count: int, rounds: int) -> Job:
    title, ours = f"add and install {count:,} skills", f"{count} skills: add, then install"
    rows = (Comparison(title, ours, "installed", goal=4),)
    return Job(
        f"skills-{count}", partial(_prepare, count), rounds, rows, (SKILLS, APM), ("skills",)
    )


JOBS = (_job(150, rounds=5), _job(2500, rounds=3))
