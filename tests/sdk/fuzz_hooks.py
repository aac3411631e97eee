"""Teaches schemathesis zips, and requests that work on the node of fuzz.py."""

import io
import random
import zipfile
from typing import Any

import schemathesis

PROJECT = {"place": {"project": "/fuzz/project"}}
ALICE = {"name": "alice", "password": "a long password"}

# Generated input alone seldom gets past the first check of these.
WORKING: dict[str, dict[str, Any]] = {
    "POST /api/auth/login": ALICE,
    "POST /api/users": ALICE,
    "POST /api/users/password": ALICE,
    "POST /api/bundles/add": {"path": "/fuzz/skill"},
    "POST /api/bundles/build": {"sources": ["/fuzz/notes"], "name": "built"},
    "GET /api/bundles/diff": {"ref": "handbook", "to": "handbook"},
    "GET /api/bundles/download": {"ref": "handbook"},
    "POST /api/bundles/export": {"ref": "handbook", "path": "/fuzz/exported"},
    "GET /api/bundles/file": {"ref": "handbook", "path": "manifest.yaml"},
    "POST /api/bundles/fuse": {"refs": ["handbook", "skill"], "name": "fused"},
    "GET /api/bundles/origin": {"ref": "handbook"},
    "POST /api/bundles/publish": {"ref": "built"},
    "POST /api/bundles/test": {"ref": "handbook"},
    "POST /api/circles/add": {"circle": "clients", "names": ["studio"]},
    "GET /api/config": {"key": "stack"},
    "POST /api/config": {"key": "stack", "value": ["php"]},
    "POST /api/config/unset": {"key": "stack"},
    "POST /api/friends/add": {"name": "laptop", "contact": "127.0.0.1:1"},
    "POST /api/friends/mirror": {"name": "studio", "mirror": True},
    "GET /api/friends/shared": {"name": "studio"},
    "POST /api/gate/hook/install": PROJECT | {"agents": ["codex"], "program": ["/bin/true"]},
    "POST /api/gate/hook/uninstall": PROJECT,
    "POST /api/installs": PROJECT | {"refs": ["skill"], "yes": True},
    "POST /api/installs/check": PROJECT,
    "POST /api/installs/remove": PROJECT | {"refs": ["skill"]},
    "POST /api/sources/add": {"path": "/fuzz/notes"},
    "POST /api/sources/remove": {"path": "/fuzz/notes"},
}


@schemathesis.hook
def map_case(_: schemathesis.HookContext, case: schemathesis.Case[Any]) -> schemathesis.Case[Any]:
    """Makes a valid request one that works, but for a few fields that stay as generated."""
    # A known value may have a NUL. In a header that is not HTTP, and never reaches a route.
    for name, value in list(case.headers.items()):
        case.headers[name] = value.replace("\0", "") if isinstance(value, str) else value
    working = WORKING.get(case.operation.label)
    fields = case.query if case.method == "GET" else case.body
    if working and isinstance(fields, dict) and case.meta and case.meta.generation.mode.is_positive:
        chance = random.Random(ascii(fields))
        mixed = working | {name: it for name, it in fields.items() if chance.random() < 0.2}
        setattr(case, "query" if case.method == "GET" else "body", mixed)
    return case


@schemathesis.serializer("application/zip")
def as_zip(_: schemathesis.SerializationContext, value: object) -> bytes:
    """Half are zips with the generated text as a file's name, and half are no zips at all."""
    text = ascii(value)
    if len(text) % 2:
        return text.encode()
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr(text, text)
    return archive.getvalue()
