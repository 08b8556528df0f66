"""Drives Pydantic AI's servers of AG-UI and of the AI SDK's stream."""

import json

import pytest

from environments import program
from test_chaos_table import a2alab

PATHS = {"ag-ui": "/agent", "ai-sdk": "/api/chat"}
BERGEN = {"port": "Bergen"}
REPLIES = [
    {"when": {"tool_result": True}, "text": "Here is what I found: {{tool_result}}. Have a good trip!"},
    {
        "when": {"contains": "leave"},
        "reasoning": "The timetable has that.",
        "text": "Let me look that up.",
        "tool_calls": [{"name": "timetable", "arguments": BERGEN}],
    },
    {"when": {"contains": "Book"}, "tool_calls": [{"name": "book", "arguments": BERGEN}]},
    {"when": {"contains": "Break"}, "fault": "auth-error"},
    {"text": "You are welcome, og god tur til Bodø! 🚢", "times": "always"},
]
FERRY = {
    "send": "When does it leave?",
    "expect": {"answer": {"contains": "noon"}, "tools": ["timetable"]},
}


def write_suite(protocol, cases, folder):
    agent = {"command": program("pydantic", "agent"), "env": {"MODEL_URL": "${model.url}/v1"}}
    suite = {
        "services": {"model": {"mock_llm": {"replies": REPLIES}}, "agent": agent},
        "agent": "${agent.url}" + PATHS[protocol],
        "protocol": protocol,
        "deny": "warnings",
        "cases": cases,
    }
    (folder / "a2alab.yaml").write_text(json.dumps(suite))


@pytest.mark.parametrize("protocol", PATHS)
def test_conversations_raise_no_false_alarm(protocol, tmp_path):
    remembered = {"service": "model", "contains": ["Thanks", "pier four of Bergen", "Let me look"]}
    asks = {"send": "Book a ticket", "expect": {"state": "input-required"}}
    approves = {
        "send": "Yes",
        "data": {"approved": True},
        "expect": {"answer": {"contains": "a ticket"}},
    }
    cases = [
        {"name": "two turns", "steps": [FERRY, {"send": "Thanks"}, {"received": remembered}]},
        {"name": "approval", "steps": [asks, approves, {"send": "Thanks"}]},
        {"name": "failure", "send": "Break", "expect": {"state": "failed"}},
    ]
    write_suite(protocol, cases, tmp_path)
    done = a2alab("test", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("protocol", PATHS)
def test_chaos_judges_what_reaches_the_page(protocol, tmp_path):
    write_suite(protocol, [{"name": "ferry"} | FERRY], tmp_path)
    faults = ["--fault", "rate-limit,auth-error,max-tokens"]
    done = a2alab("chaos", "--call", "2", *faults, "-o", "json", cwd=tmp_path)
    outcomes = [trial["outcome"] for trial in json.loads(done.stdout)["trials"]]
    assert outcomes == ["recovered", "reported", "false-success"], done.stderr
