"""`export --format skill`, judged by the Agent Skills reference validator."""

import json

import pytest
from skills_ref import validate

from conftest import Node


def test_a_built_bundle_exports_as_a_valid_skill(node: Node) -> None:
    node.run("export", "runbook", "--format", "skill", "--output", "runbook")
    assert validate(node.folder / "runbook") == []


@pytest.mark.parametrize(
    "frontmatter",
    [
        pytest.param("name: ship-it\nmodel: large\ntags: [a, b]\nversion: 1.0", id="unknown keys"),
        pytest.param("name: Ship_It", id="invalid name"),
    ],
)
def test_an_invalid_skill_exports_as_a_valid_one(node: Node, frontmatter: str) -> None:
    node.write("skills/ship-it/SKILL.md", f"---\n{frontmatter}\ndescription: Ships.\n---\n\nGo.\n")
    assert validate(node.folder / "skills/ship-it") != []
    [bundle] = json.loads(node.run("--json", "add", "skills/ship-it"))
    node.run("export", bundle["ref"], "--format", "skill", "--output", "ship-it")
    assert validate(node.folder / "ship-it") == []
