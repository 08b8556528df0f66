"""The official clients drive a scripted `a2alab mock`, and a replay of it."""

import json
import subprocess

import pytest

from conftest import DEADLINE, INTEROP, command, mock
from test_mirror import CLIENTS
from test_serve import DRIVERS

SCRIPT = """
replies:
  - steps:
      - ask: Shall I book it?
      - say: You said {{message}}, so it is booked.
"""


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
@pytest.mark.parametrize("driver", DRIVERS)
def test_an_official_client_drives_a_script(driver, binding, tmp_path):
    script = tmp_path / "script.yaml"
    script.write_text(SCRIPT)
    with mock(str(script)) as url:
        seen = json.loads(
            subprocess.check_output([*DRIVERS[driver], url, binding], cwd=INTEROP, timeout=DEADLINE)
        )
    states = [state.removeprefix("TASK_STATE_").lower() for state in seen["states"]]
    assert states == ["input_required", "completed", "canceled"]
    assert seen["streamed"] == seen["stored"] == "You said approve, so it is booked."
    assert seen["listed"] == (None if driver == "python-0.3" else 2)


@pytest.mark.parametrize("client", CLIENTS)
def test_an_official_client_meets_a_recorded_bug_again(client, tmp_path):
    capture = str(tmp_path / "bug.jsonl")
    with mock("--fault", "duplicate-answer") as url:
        command("trace", url, "--a2a-version", "0.3", "--save", capture)
    with mock(capture) as url:
        request = json.dumps([{"url": url + "/", "binding": "JSONRPC", "version": "0.3"}])
        output = subprocess.check_output(
            CLIENTS[client], input=request, text=True, cwd=INTEROP, timeout=DEADLINE
        )
    [seen] = json.loads(output)
    assert not seen["error"] and seen["text"].count("The capital of Norway is Oslo.") == 2
