"""Two ways to use a2alab from pytest. It must be on the path."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.request import urlopen

import pytest

WEATHER = Path(__file__).parent.parent / "weather"


def test_the_suite() -> None:
    done = subprocess.run(["a2alab", "test", WEATHER], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def agent() -> Iterator[str]:
    """The address of a scripted agent, for the client under test."""
    command = ["a2alab", "mock", str(WEATHER / "agent.yaml"), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as mock:
        assert mock.stdout
        yield mock.stdout.readline().removeprefix("listening on ").strip()
        mock.terminate()


def test_a_client(agent: str) -> None:
    # Your own client goes here.
    reply = subprocess.check_output(["a2alab", "send", agent, "weather", "-o", "json"])
    assert json.loads(reply)["state"] == "input-required"
    with urlopen(f"{agent}/journal") as journal:
        assert [call["text"] for call in json.load(journal)["requests"]] == ["weather"]
