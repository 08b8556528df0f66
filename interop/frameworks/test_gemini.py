"""Runs a suite in which Google ADK has `mock-llm` as its Gemini model."""

import json

from conftest import command
from environments import program

REPLIES = [
    {"when": {"wants_json": True}, "text": "Take a coat."},
    {"when": {"tool_result": True}, "text": "Expect {{tool_result}}."},
    {
        "when": {"offers_tool": "forecast"},
        "tool_calls": [{"name": "forecast", "arguments": {"city": "{{user_text}}"}}],
    },
]


def test_adk_calls_a_tool_and_gets_structured_output(tmp_path):
    agent = {
        "command": program("adk", "gemini"),
        "env": {"GOOGLE_GEMINI_BASE_URL": "${model.url}", "GOOGLE_API_KEY": "none"},
        "ready": {"timeout": "100s"},
    }
    steps = [
        {"send": "Oslo", "expect": {"state": "completed", "answer": {"contains": '"Take a coat."'}}},
        {"received": {"service": "model", "contains": "Expect rain in Oslo."}},
    ]
    suite = {
        "services": {"model": {"mock_llm": {"replies": REPLIES}}, "agent": agent},
        "cases": [{"name": "forecast", "steps": steps}],
    }
    path = tmp_path / "a2alab.yaml"
    path.write_text(json.dumps(suite))
    done = command("test", str(path), cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
