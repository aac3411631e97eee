"""The official MCP client, on both transports, with and without the `initialize` handshake."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent, TextResourceContents

from conftest import BACKUPS, PROGRAM, Node

Connect = Callable[[Node, str], AbstractAsyncContextManager[Client]]


def stdio(node: Node, mode: str) -> Client:
    env = {"BUNDLEFABRIC_HOME": str(node.home)}
    server = StdioServerParameters(command=str(PROGRAM), args=["mcp"], env=env, cwd=node.folder)
    return Client(server, mode=mode)


@asynccontextmanager
async def http(node: Node, mode: str) -> AsyncIterator[Client]:
    url = json.loads(node.run("--json", "start"))["api"] + "/mcp"
    token = node.run("token", "create", "--scope", "read").strip()
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as web,
        Client(streamable_http_client(url, http_client=web), mode=mode) as client,
    ):
        yield client


async def call(client: Client, tool: str, **arguments: str) -> str:
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    assert isinstance(content, TextContent)
    assert not result.is_error, content.text
    return content.text


async def resource(client: Client, uri: str) -> str:
    [contents] = (await client.read_resource(uri)).contents
    assert isinstance(contents, TextResourceContents)
    return contents.text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("connect", [stdio, http])
def test_it_lists_searches_and_reads(node: Node, connect: Connect, mode: str) -> None:
    async def use() -> None:
        async with connect(node, mode) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            assert tools == ["resolve", "search", "read", "ask", "gate_check"]
            assert "pgrestore" in await call(client, "search", query="newest snapshot")
            assert await call(client, "read", bundle="runbook", path="backups.md") == BACKUPS

            [bundle] = (await client.list_resources()).resources
            assert "backups.md" in await resource(client, bundle.uri)
            [template] = (await client.list_resource_templates()).resource_templates
            uri = template.uri_template.format(ref="me%2Frunbook", path="backups.md")
            assert await resource(client, uri) == BACKUPS

            [prompt] = (await client.list_prompts()).prompts
            [message] = (await client.get_prompt(prompt.name, {"task": "Restore it."})).messages
            assert isinstance(message.content, TextContent)
            assert message.content.text.endswith("Task: Restore it.")

    asyncio.run(use())
