"""The official clients talk through `a2alab proxy`, with a wiretap on each side of it."""

import contextlib
import http.client
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from wiretap import wiretap

from conftest import (
    AGENTS,
    BINARY,
    DEADLINE,
    DRIVERS,
    ENVIRONMENT,
    INTEROP,
    PLANNED,
    PLANNER,
    a2alab,
    listening_url,
    mock,
    reference_agent,
    rules,
    running,
)

POOR_NETWORK = ["--recut", "1..7", "--delay", "0..3ms", "--seed", "1"]


@contextlib.contextmanager
def proxy(agent: str, folder: Path, *flags: str) -> Iterator[str]:
    """Once it is left, the captures are whole."""
    command = [BINARY, "proxy", agent, "--port", "0", "--save", str(folder), *flags]
    with running(command, stdout=subprocess.PIPE, text=True, env=ENVIRONMENT) as process:
        yield listening_url(process)
        process.terminate()
        process.communicate(timeout=DEADLINE)
        assert process.returncode == 0


@contextlib.contextmanager
def tapped_proxy(agent: str, folder: Path, *flags: str) -> Iterator[str]:
    """Asserts that both sides saw the same bytes, and that each call has a capture."""
    with wiretap(agent) as behind, proxy(behind.url, folder, *flags) as url, wiretap(url) as before:
        yield before.url
    assert before.calls() == behind.calls()
    assert len(before.calls()) == len(list(folder.iterdir())) > 0


def saved_runs(folder: Path) -> list[dict[str, Any]]:
    return a2alab("check", *sorted(map(str, folder.iterdir())))[1]["runs"]


def drive(driver: str, *args: str) -> Any:
    return json.loads(subprocess.check_output([*DRIVERS[driver], *args], cwd=INTEROP, timeout=DEADLINE))


@pytest.mark.parametrize("binding", ["JSONRPC", "HTTP+JSON"])
@pytest.mark.parametrize("driver", DRIVERS)
def test_an_official_client_gets_the_same_bytes(driver: str, binding: str, tmp_path: Path) -> None:
    with (
        mock(PLANNER, "--db", ":memory:", command="serve") as agent,
        tapped_proxy(agent, tmp_path) as url,
    ):
        seen = drive(driver, url, binding)
    assert seen["streamed"] == seen["stored"] == PLANNED
    assert [rule for run in saved_runs(tmp_path) for rule in rules(run)] == []


@pytest.mark.parametrize("driver", DRIVERS)
def test_an_official_client_copes_with_a_poor_network(driver: str, tmp_path: Path) -> None:
    with (
        mock(PLANNER, "--db", ":memory:", command="serve") as agent,
        tapped_proxy(agent, tmp_path, *POOR_NETWORK) as url,
    ):
        assert drive(driver, url, "JSONRPC")["streamed"] == PLANNED


@pytest.mark.parametrize("name", AGENTS)
def test_an_official_agent_is_judged_as_without_the_proxy(name: str, tmp_path: Path) -> None:
    messages = ["hello", "unicode", "flood 200", "fail"]

    def verdicts(runs: list[dict[str, Any]]) -> list[tuple[Any, ...]]:
        return [(run["answer"], run["state"], run["events"], rules(run)) for run in runs]

    def trace(url: str) -> list[tuple[Any, ...]]:
        runs = [a2alab("trace", url, *messages, "--transport", it)[1] for it in ("jsonrpc", "rest")]
        return verdicts([run for report in runs for run in report["runs"]])

    with reference_agent(name) as agent, tapped_proxy(agent, tmp_path) as url:
        direct, relayed = trace(agent), trace(url)
    assert direct == relayed == verdicts(saved_runs(tmp_path))


@pytest.mark.parametrize(
    ("name", "rule", "headers", "message"),
    [
        ("python-1", "request-version", {"A2A-Version": ""}, {}),
        ("js-1", "request-version", {"A2A-Version": ""}, {}),
        ("js-1", "request-content-type", {"Content-Type": "text/plain"}, {}),
        ("python-1", "request-schema", {}, {"role": "user"}),
        ("python-1", "request-schema", {}, {"messageId": None}),
    ],
)
def test_an_official_agent_refuses_a_request_that_a_rule_reports(
    name: str, rule: str, headers: dict[str, str], message: dict[str, Any], tmp_path: Path
) -> None:
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "hello"}]} | message
    call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
    headers = {"A2A-Version": "1.0", "Content-Type": "application/json"} | headers
    with reference_agent(name) as agent, proxy(agent, tmp_path) as url:
        connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=DEADLINE)
        with contextlib.closing(connection):
            connection.request("POST", "/", json.dumps(call), headers)
            assert "error" in json.load(connection.getresponse())
    assert rule in rules(saved_runs(tmp_path)[0])


@pytest.mark.parametrize("name", AGENTS)
def test_a_task_that_outlives_a_dropped_connection_points_at_the_way(name: str, tmp_path: Path):
    with reference_agent(name) as agent, proxy(agent, tmp_path, "--drop-after", "2000") as address:
        code, report = a2alab("trace", address, "slow 8")
    run = report["runs"][0]
    assert (code, rules(run)) == (1, ["connection-cut"])
    assert "the agent had finished the task" in run["findings"][0]["message"]
