"""Holds the reader of MCP to the official client, on what the official server sends it."""

import asyncio
import contextlib
import socket
import threading

import pytest
import uvicorn
from mcp import Client
from mcp.server.mcpserver import Context, MCPServer

from conftest import DEADLINE, proxied, rules

CALLS = [
    ("timetable", {"quay": "Tromsø"}),
    ("quays", {}),
    ("nothing", {}),
    ("broken", {}),
]


def ferry_server():
    server = MCPServer("ferries", log_level="CRITICAL")

    @server.tool()
    async def timetable(quay: str, context: Context) -> str:
        await context.report_progress(1, 2, "Looking")
        return f'From {quay}: "09:00" and'

    @server.tool()
    def quays() -> list[str]:
        return ["North", "South"]

    @server.tool()
    def nothing() -> None:
        pass

    @server.tool()
    def broken() -> str:
        raise RuntimeError("the database is down")

    @server.resource("ferry://notice")
    def notice() -> str:
        return "No ferries on Sunday."

    return server


@contextlib.contextmanager
def serving(app):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="critical", timeout_graceful_shutdown=1))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join(DEADLINE)


async def converse(url, mode):
    async def on_progress(*_):
        pass

    async with asyncio.timeout(DEADLINE), Client(url, mode=mode) as client:
        await client.list_tools()
        results = [await client.call_tool(*call, progress_callback=on_progress) for call in CALLS]
        return results, await client.read_resource("ferry://notice")


@pytest.mark.parametrize("json_response", [False, True], ids=["sse", "json"])
@pytest.mark.parametrize(("mode", "opening"), [("legacy", "initialize"), ("auto", "server/discover")])
def test_check_reads_what_the_official_client_reads(mode, opening, json_response, tmp_path):
    app = ferry_server().streamable_http_app(json_response=json_response)
    with serving(app) as server, proxied(server, tmp_path) as proxy:
        results, resource = asyncio.run(converse(f"{proxy.url}/mcp", mode))
        runs = proxy.runs(len(CALLS) + (6 if mode == "legacy" else 3))

    assert {(run["protocol"], run["error"]) for run in runs} == {("mcp", None)}
    assert runs[0]["request"]["method"] == opening
    tool_runs = [run for run in runs if run["tool_calls"]]
    assert [result.is_error for result in results] == [False, False, False, True]
    for run, (name, arguments), result in zip(tool_runs, CALLS, results, strict=True):
        [call] = run["tool_calls"]
        assert (call["name"], call["arguments"]) == (name, arguments)
        assert run["answer"] == "\n".join(block.text for block in result.content)
        assert run["stop_reason"] == ("error" if result.is_error else None)
        assert rules(run) == (["rpc-error"] if result.is_error else [])
    others = [run for run in runs if not run["tool_calls"]]
    assert [rule for run in others for rule in rules(run)] == []
    assert [run["answer"] for run in others if run["answer"]] == [resource.contents[0].text]
