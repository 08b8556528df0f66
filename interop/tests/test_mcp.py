"""The official MCP client lists and calls every tool of `a2alab mcp`, on the official A2A agents.

The client itself holds each result to the tool's output schema.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pytest
from jsonschema import Draft202012Validator
from mcp import Client, StdioServerParameters

from conftest import AGENTS, BINARY, a2alab, mock, reference_agent, rules

HELLO = "Hello from the reference agent, one word at a time."
TOKEN = "interop-token-123"


@dataclass
class Assistant:
    client: Client
    called: set[str] = field(default_factory=set)

    async def call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        self.called.add(tool)
        result = await self.client.call_tool(tool, arguments)
        content = json.loads(result.content[0].text)
        assert result.structured_content == (None if result.is_error else content)
        assert content["success"] != result.is_error and "untrusted" in content["notice"]
        return content

    async def state_after(self, agent: str, task: str, *states: str) -> dict[str, Any]:
        while True:
            found = await self.call("get_a2a_task_status", agent_url=agent, task_id=task)
            if found["task"]["status"] not in states:
                return found["task"]
            await asyncio.sleep(0.05)


def converse(work: Callable[[Assistant], Awaitable[None]], *flags: str, mode: str = "auto") -> None:
    async def run() -> None:
        server = StdioServerParameters(command=BINARY, args=["mcp", *flags])
        async with asyncio.timeout(180), Client(server, mode=mode) as client:
            await work(Assistant(client))

    asyncio.run(run())


@pytest.mark.parametrize(("name", "mode"), list(zip(AGENTS, ["auto", "legacy", "auto"], strict=True)))
def test_every_tool_is_listed_and_called(name: str, mode: str, tmp_path: Path) -> None:
    async def work(assistant: Assistant) -> None:
        call, tools = assistant.call, (await assistant.client.list_tools()).tools
        for tool in tools:
            assert tool.description and "$ref" not in json.dumps(tool.input_schema)
            Draft202012Validator.check_schema(tool.input_schema)
            Draft202012Validator.check_schema(tool.output_schema)

        card = await call("discover_a2a_agent", agent_url=url)
        assert (card["valid"], card["streaming"], card["skills"][0]["id"]) == (True, True, "script")

        started = await call("delegate_to_a2a_agent", agent_url=url, message="slow 3")
        assert started["status"] in ("submitted", "working") and "final_status" not in started
        task = await assistant.state_after(url, started["task_id"], "submitted", "working")
        assert (task["status"], task["answer"]) == ("completed", "chunk-1 chunk-2 chunk-3 ")

        waiting = {"agent_url": url, "wait_for_completion": True, "timeout_seconds": 120}
        asked = await call("delegate_to_a2a_agent", message="ask", **waiting)
        assert asked["final_status"] == "input-required"
        ids = {"task_id": asked["task_id"], "context_id": asked["task"]["context_id"]}
        done = await call("delegate_to_a2a_agent", message="Bergen", **ids, **waiting)
        assert done["final_status"] == "completed" and "Bergen" in done["task"]["answer"]
        plain = await call("delegate_to_a2a_agent", agent_url=url, message="message")
        assert plain["task_id"] is None and "no task" in plain["task"]["answer"]
        assert (await call("a2a__ref__script", message="hello"))["task"]["answer"] == HELLO
        assert len((await call("a2a__ref__script", message="parts"))["task"]["attachments"]) > 1

        good = await call("trace_agent", agent_url="ref", message="hello")
        bad = await call("trace_agent", agent_url="ref", message="fail")
        assert (good["passed"], good["answer"], rules(bad)) == (True, HELLO, ["task-failed"])
        checked = await call("check_capture", path=str(tmp_path))
        assert (checked["total_runs"], checked["failed_runs"]) == (2, 1)
        by_command = a2alab("check", bad["capture"])[1]["runs"][0]
        assert by_command.items() <= checked["runs"][0].items()

        compared = await call("compare_agents", a=good["capture"], b=faulty)
        assert compared["worse"] and compared["comparisons"][0]["introduced"] == ["marker-leak"]
        probed = await call("probe_agent", agent_url=url, only=["unknown-method", "stored-task"])
        assert [probe["outcome"] for probe in probed["probes"]] == ["pass", "pass"]
        assert assistant.called == {tool.name for tool in tools}

    with reference_agent(name) as url, mock("--fault", "marker-leak") as faulty:
        converse(work, "--peer", f"ref={url}", "--save", str(tmp_path), mode=mode)


def test_a_long_answer_is_cut_and_only_a_peer_gets_the_token() -> None:
    async def work(assistant: Assistant) -> None:
        traced = await assistant.call("trace_agent", agent_url="ref", message="flood 3000")
        assert traced["answer"].endswith("chunk-3000 ") and len(json.dumps(traced)) < 21_000
        assert traced["shortened"] == ["/answer has 31893 characters"]
        unnamed = url.replace("127.0.0.1", "localhost")
        assert "401" in (await assistant.call("trace_agent", agent_url=unnamed))["error"]

    with reference_agent("js-1", "--token", TOKEN) as url:
        converse(work, "--peer", f"ref={url}", "--token", TOKEN)


def test_canceling_a_call_cancels_the_task() -> None:
    async def work(assistant: Assistant) -> None:
        is_running = asyncio.Event()

        async def on_progress(*_: object) -> None:
            is_running.set()

        arguments = {"message": "slow 1000"}
        call = assistant.client.call_tool("a2a__ref__script", arguments, progress_callback=on_progress)
        calling = asyncio.ensure_future(call)
        await is_running.wait()
        (task,) = a2alab("task", "list", url)[1]["tasks"]
        calling.cancel()
        ended = await assistant.state_after(url, task["id"], "submitted", "working")
        assert ended["status"] == "canceled"

    with reference_agent("python-1") as url:
        converse(work, "--peer", f"ref={url}")


@pytest.mark.parametrize("dialect", ["shaker", "nova"])
def test_it_delegates_to_a_dialect(dialect: str) -> None:
    async def work(assistant: Assistant) -> None:
        arguments = {"agent_url": url, "message": "Hi", "wait_for_completion": True}
        assert "Oslo" in (await assistant.call("delegate_to_a2a_agent", **arguments))["task"]["answer"]

    with mock("--dialect", dialect) as url:
        converse(work)
