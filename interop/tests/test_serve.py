"""The official clients drive `a2alab serve`, and it calls the reference agents as peers."""

import json
import re
import subprocess

import pytest

from conftest import AGENTS, DEADLINE, DRIVERS, INTEROP, PLANNED, PLANNER, a2alab, mock, reference_agent

RELAY = """
model:
  script:
    replies:
      - {when: {tool_result: true}, text: "{{tool_result}}"}
      - when: {regex: "^[0-9a-f-]{36}$"}
        tool_calls: [{name: a2a__b__script, arguments: {prompt: Bergen, taskId: "{{user_text}}"}}]
      - {times: always, tool_calls: [{name: a2a__b__script, arguments: {prompt: "{{user_text}}"}}]}
"""


def captures(folder):
    return map(str, folder.glob("b-*.jsonl"))


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
@pytest.mark.parametrize("driver", DRIVERS)
def test_an_official_client_drives_it(driver, binding, tmp_path):
    """A driver finds the card, starts a task, approves its calls, and cancels a second task.

    It prints the three states, the answer as streamed and as stored, and how many tasks are listed.
    """
    with mock(PLANNER, "--db", str(tmp_path / "host.db"), command="serve") as url:
        seen = json.loads(
            subprocess.check_output([*DRIVERS[driver], url, binding], cwd=INTEROP, timeout=DEADLINE)
        )
    states = [state.removeprefix("TASK_STATE_").lower() for state in seen["states"]]
    assert states == ["input_required", "completed", "canceled"]
    assert seen["streamed"] == seen["stored"] == PLANNED
    assert seen["listed"] == (None if driver == "python-0.3" else 2)


@pytest.mark.parametrize("name", AGENTS)
def test_it_calls_a_reference_agent(name, tmp_path):
    config = tmp_path / "host.yaml"
    config.write_text(RELAY)
    flags = [str(config), "--db", str(tmp_path / "host.db"), "--save", str(tmp_path)]
    with reference_agent(name) as peer, mock(*flags, "--peer", f"b={peer}", command="serve") as url:
        assert a2alab("status", url)[1]["peers"][0]["tools"] == 1
        told = {
            "hello": "Hello from the reference agent, one word at a time.",
            "message": "This reply is a single message with no task.",
            "fail": "The call failed: the task failed: The scripted failure happened.",
        }

        def answer(prompt):
            return a2alab("send", url, prompt, "--context-id", "one")[1]["answer"]

        assert {prompt: answer(prompt) for prompt in told} == told
        asked = re.fullmatch(r"\[remote agent input-required task=(.+)] Which city .*", answer("ask"))
        assert "Bergen" in answer(asked[1])
        _, listed = a2alab("task", "get", peer, asked[1])
        contexts = {run["context_id"] for run in a2alab("check", *captures(tmp_path))[1]["runs"]}
        assert contexts - {None} == {listed["context_id"]}
    _, report = a2alab("check", *captures(tmp_path))
    states = {run["state"] for run in report["runs"]}
    assert states == {"completed", None, "input-required", "failed"}
