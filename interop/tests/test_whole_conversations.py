"""Conversations with the official agents go through the proxy, and are judged together."""

import json
import time
import urllib.request
import uuid
from pathlib import Path
from typing import Any

import pytest

from conftest import DEADLINE, SETUPS, a2alab, reference_agent
from test_proxy import proxy

METHODS = {
    "1.0": {"send": "SendMessage", "stream": "SendStreamingMessage", "get": "GetTask"},
    "0.3": {"send": "message/send", "stream": "message/stream", "get": "tasks/get"},
}


class Caller:
    """Speaks JSON-RPC by hand, so that it can also make a caller's mistakes."""

    def __init__(self, url: str, version: str) -> None:
        self.url = url
        self.version = version

    def call(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        """Returns the first result or error of the reply, once all of it has come."""
        body = {"jsonrpc": "2.0", "id": 1, "method": METHODS[self.version][method], "params": params}
        headers = {"Content-Type": "application/json", "A2A-Version": self.version}
        request = urllib.request.Request(self.url, json.dumps(body).encode(), headers)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=DEADLINE) as response:
            text = response.read().decode()
        reply = json.JSONDecoder().raw_decode(text, text.index("{"))[0]
        result = reply.get("result", reply)
        return result.get("task", result)

    def say(self, text: str, method: str = "send", *, wait: bool = True, **ids: str) -> dict[str, Any]:
        message: dict[str, Any] = {"messageId": str(uuid.uuid4()), **ids}
        if self.version == "1.0":
            message |= {"role": "ROLE_USER", "parts": [{"text": text}]}
            configuration = {"returnImmediately": not wait}
        else:
            message |= {"kind": "message", "role": "user", "parts": [{"kind": "text", "text": text}]}
            configuration = {"blocking": wait}
        return self.call(method, {"message": message, "configuration": configuration})

    def poll(self, task: dict[str, Any]) -> None:
        deadline = time.monotonic() + DEADLINE
        while "completed" not in self.call("get", {"id": task["id"]})["status"]["state"].lower():
            assert time.monotonic() < deadline, "the task did not complete"
            time.sleep(0.05)


def findings_in(folder: Path) -> list[dict[str, Any]]:
    runs = a2alab("check", str(folder))[1]["runs"]
    return [finding for run in runs for finding in run["findings"]]


@pytest.mark.parametrize(("name", "flags", "version"), SETUPS)
def test_a_healthy_conversation_is_clean(
    name: str, flags: list[str], version: str, tmp_path: Path
) -> None:
    with reference_agent(name, *flags) as agent, proxy(agent, tmp_path) as url:
        caller = Caller(url, version)
        for method in ("send", "stream"):
            task = caller.say("ask", method)
            caller.call("get", {"id": task["id"]})
            caller.say("Oslo", method, taskId=task["id"], contextId=task["contextId"])
            for limit in ({}, {"historyLength": 1}, {"historyLength": 0}, {}):
                caller.call("get", {"id": task["id"], **limit})
            for text in ("status", "parts", "hello"):
                caller.poll(caller.say(text, method, contextId=task["contextId"]))
        caller.poll(caller.say("slow 5", wait=False))
    assert [finding for finding in findings_in(tmp_path) if finding["severity"] != "note"] == []


@pytest.mark.parametrize(("name", "flags", "version"), SETUPS)
def test_a_callers_mistakes_are_named(
    name: str, flags: list[str], version: str, tmp_path: Path
) -> None:
    with reference_agent(name, *flags) as agent, proxy(agent, tmp_path) as url:
        caller = Caller(url, version)
        for _ in range(3):
            done = caller.say("hello once more")
        assert "error" in caller.say("And then?", taskId=done["id"])
        caller.say("Oslo", contextId=caller.say("ask")["contextId"])
    found = [(it["rule"], it["at_fault"]) for it in findings_in(tmp_path) if "at_fault" in it]
    assert found == [
        ("request-repeated", "caller"),
        ("request-to-finished-task", "caller"),
        ("task-not-followed", "caller"),
    ]
