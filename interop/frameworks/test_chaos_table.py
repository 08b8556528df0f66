"""Records, replays and breaks the calls of real frameworks."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from conftest import BINARY, ENVIRONMENT, INTEROP, free_port, listening_url, running
from environments import SETTINGS, program
from test_traces import REPLIES, is_listening

# A trial that hangs takes 30 s, and the frameworks have several.
PATIENCE = 1800
MANUAL = INTEROP.parent / "docs/chaos.md"
FRAMEWORKS = ["strands", "adk", "langchain"]


def a2alab(*words, cwd):
    environment = ENVIRONMENT | SETTINGS | {"TMPDIR": str(cwd)}
    return subprocess.run(
        [BINARY, *words], cwd=cwd, env=environment, capture_output=True, text=True, timeout=PATIENCE
    )


def published_table():
    """Returns the manual's outcomes, by framework, call and fault."""
    rows = re.findall(r"^\| `([a-z-]+)` in (\w+ #\d) \|(.*)\|$", MANUAL.read_text(), re.M)
    return {
        (framework, call, fault): cell.strip(" *")
        for fault, call, cells in rows
        for framework, cell in zip(FRAMEWORKS, cells.split("|"), strict=True)
    }


def test_one_command_gives_the_table_in_the_manual(tmp_path):
    done = a2alab("chaos", Path(__file__).parent / "chaos.suite.yaml", "-o", "json", cwd=tmp_path)
    measured = {}
    for trial in json.loads(done.stdout)["trials"]:
        framework = re.search(r"framework=(\w+)", trial["case"])[1]
        measured[framework, f"{trial['service']} #{trial['call']}", trial["fault"]] = trial["outcome"]
    published = published_table()
    assert len(published) > 30
    assert {key: measured.get(key) for key in published} == published


@pytest.fixture
def real_services(tmp_path):
    """Starts a model and an MCP server, and yields their processes by their URLs."""
    script = tmp_path / "model.json"
    script.write_text(json.dumps({"replies": REPLIES}))
    port = free_port()
    with (
        running(
            [BINARY, "mock-llm", script, "--port", "0"], stdout=subprocess.PIPE, text=True
        ) as model,
        running(program("adk", "tools"), env=ENVIRONMENT | {"PORT": str(port)}) as tools,
    ):
        while not is_listening(port):
            with pytest.raises(subprocess.TimeoutExpired):
                tools.wait(0.1)
        yield {f"{listening_url(model)}/v1": model, f"http://127.0.0.1:{port}/mcp": tools}


def test_three_services_replay_twenty_times_and_fail_on_one_changed_word(real_services, tmp_path):
    model, tools = real_services
    sub = {"MODEL_URL": "${model.url}", "MCP_URL": "${tools.url}", "INSTRUCTIONS": "${instructions}"}
    suite = {
        "vars": {"instructions": "Help travellers with the ferry."},
        "services": {
            "model": {"url": model, "recording": "model"},
            "tools": {"url": tools, "recording": "tools"},
            "sub": {"command": program("langchain", "agent"), "env": sub},
            "supervisor": {
                "command": program("strands", "agent"),
                "env": {"MODEL_URL": "${model.url}", "PEER_URL": "${sub.url}"},
            },
        },
        # Strands puts a line break after each chunk of a peer's answer.
        "allow": "text-lost",
        "cases": [
            {
                "name": port,
                "steps": [{"send": port, "expect": {"answer": {"contains": port}}}, {"send": "Hello"}],
            }
            for port in ("Bergen", "Bodø")
        ],
    }
    (tmp_path / "a2alab.yaml").write_text(json.dumps(suite))
    done = a2alab("test", "--record", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert a2alab("test", "--record", cwd=tmp_path).stdout.count(" 0 written") == 2
    for process in real_services.values():
        process.kill()

    for number in range(20):
        done = a2alab("test", "--jobs", str(1 + number % 2), cwd=tmp_path)
        assert done.returncode == 0 and "unused" not in done.stdout, done.stdout
    done = a2alab("test", "--var", "instructions=Help tourists with the ferry.", cwd=tmp_path)
    assert done.returncode == 1 and "Help [-travellers-]{+tourists+} with" in done.stdout
