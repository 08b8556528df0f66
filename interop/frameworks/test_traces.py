"""Follows requests through real frameworks, all on one shared model behind one tap."""

import contextlib
import json
import os
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from conftest import BINARY, DEADLINE, ENVIRONMENT, command, listening_url, running
from environments import program

LONG = "The ferry leaves at noon from pier four, so come early and bring your ticket with you."
ASKS_THE_PEER = [{"name": "harbour_agent", "arguments": {"request": "{{user_text}}"}}]
REPLIES = [
    {"when": {"offers_tool": "harbour_agent", "tool_result": True}, "text": "I asked. {{tool_result}}"},
    {"when": {"offers_tool": "harbour_agent"}, "tool_calls": ASKS_THE_PEER},
    {"when": {"contains": "Server error"}, "fault": "server-error"},
    {"when": {"contains": "Say nothing"}, "fault": "empty"},
    {"when": {"contains": "End early"}, "fault": "partial-eof", "text": LONG},
    {"when": {"contains": "Hit the limit"}, "fault": "max-tokens", "text": LONG},
    {"when": {"tool_result": True}, "text": "The timetable says: {{tool_result}}. Please come early."},
    {
        "when": {"contains": "Break off"},
        "tool_calls": [{"name": "timetable", "arguments": '{"port": "Os'}],
    },
    {"when": {"contains": "Hello"}, "text": LONG},
    {"tool_calls": [{"name": "timetable", "arguments": {"port": "{{user_text}}"}}], "times": "always"},
]
PACE = {"first_token": "20ms", "tokens_per_second": 100}
SUBS = ["langchain", "adk", "strands"]
# A supervisor is named after its framework and its peer.
SUPERVISORS = ["adk-langchain", "adk-mock", "adk-adk", "strands-langchain"]


class System:
    """Runs the services, each behind a tap of one `proxy`, which saves their calls in `folder`."""

    def __init__(self, stack, folder):
        self.stack = stack
        self.calls = folder / "calls"
        script = folder / "model.json"
        script.write_text(json.dumps({"pace": PACE, "replies": REPLIES}))
        model = listening_url(self.start([BINARY, "mock-llm", str(script), "--port", "0"]))
        # The ports are held until the taps have theirs, so that no tap gets one of them.
        held = {name: socket.create_server(("127.0.0.1", 0)) for name in ["tools", *SUBS, *SUPERVISORS]}
        self.ports = {name: server.getsockname()[1] for name, server in held.items()}
        targets = {name: f"http://127.0.0.1:{port}" for name, port in self.ports.items()}
        targets["mock"] = listening_url(self.start([BINARY, "mock", "--port", "0"]))
        targets |= {"model": f"{model}/v1", "tools": targets["tools"] + "/mcp"}
        taps = [f"{name}={url}" for name, url in targets.items()]
        proxy = self.start([BINARY, "proxy", *taps, "--port", "0", "--save", str(self.calls)])
        lines = [proxy.stdout.readline().split() for _ in taps]
        self.urls = {name: url for _, _, url, _, name in lines}
        for server in held.values():
            server.close()
        self.log = []
        threading.Thread(target=self.log.extend, args=[proxy.stdout], daemon=True).start()

        self.start_services({"tools": (program("adk", "tools"), {})})
        mcp = {"MCP_URL": self.urls["tools"]}
        services = {name: (program(name, "agent"), mcp) for name in SUBS}
        for name in SUPERVISORS:
            framework, peer = name.split("-")
            services[name] = (program(framework, "agent"), {"PEER_URL": self.urls[peer]})
        self.start_services(services)

    def start(self, words, **variables):
        options = {"stdout": subprocess.PIPE, "text": True, "env": ENVIRONMENT | variables}
        return self.stack.enter_context(running(words, **options))

    def start_services(self, services):
        started = {}
        for name, (words, variables) in services.items():
            own = {"PORT": str(self.ports[name]), "MODEL_URL": self.urls["model"]}
            options = {
                "env": ENVIRONMENT | own | variables,
                "stdout": subprocess.DEVNULL,
                "stderr": subprocess.DEVNULL,
            }
            started[name] = self.stack.enter_context(running(words, **options))
        deadline = time.monotonic() + 5 * DEADLINE
        for name, process in started.items():
            while not is_listening(self.ports[name]):
                assert process.poll() is None and time.monotonic() < deadline, f"{name} did not start"
                time.sleep(0.1)

    def ask(self, service, *messages, at_once=False):
        """Sends each message, and returns the runs of all the calls that they caused."""
        earlier = set(self.calls.iterdir())
        context = ["--context-id", os.urandom(8).hex()] * (not at_once)
        with ThreadPoolExecutor(len(messages) if at_once else 1) as pool:
            list(
                pool.map(
                    lambda text: command("send", self.urls[service], text, "--stream", *context),
                    messages,
                )
            )
        deadline = time.monotonic() + DEADLINE
        while True:
            files = sorted(set(self.calls.iterdir()) - earlier)
            if all(is_whole(file) for file in files):
                break
            assert time.monotonic() < deadline, "a call never ended"
            time.sleep(0.05)
        # A busy machine makes any agent slow, so only the tests on time have limits on it.
        limits = [] if "Slowhaven" in messages else ["--max-first-content", "1h", "--max-gap", "1h"]
        done = command("check", *map(str, files), "--max-total", "1h", *limits, "-o", "json")
        return json.loads(done.stdout)["runs"]


def is_listening(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 5):
        return True
    return False


def is_whole(capture):
    """A GET may be a stream that only listens, and never ends."""
    text = capture.read_text()
    return '"kind":"end"' in text or '"method":"GET"' in text


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        yield System(stack, tmp_path_factory.mktemp("system"))


def does_work(run):
    request = run["request"]
    return run["protocol"] != "mcp" or (request is not None and request["tool_call"] is not None)


def errors(runs):
    """Returns each error as its service, its rule and its origin."""
    return {
        (run["service"], finding["rule"], finding["origin"])
        for run in runs
        for finding in run["findings"]
        if finding["severity"] == "error"
    }


def alarms_across_hops(runs):
    rules = {"hidden-failure", "text-lost", "stream-held", "input-dropped", "context-lost"}
    rules |= {"context-shared", "work-after-cancel", "request-repeated", "broken-arguments"}
    return [finding for run in runs for finding in run["findings"] if finding["rule"] in rules]


def tree(runs):
    """Returns the caller and the service of each call that does work, in order."""
    return [
        (None if run["parent"] is None else runs[run["parent"]]["service"], run["service"])
        for run in runs
        if does_work(run)
    ]


@pytest.mark.parametrize("agent", SUBS)
@pytest.mark.parametrize("port", ["Oslo", "Atlantis"])
def test_a_tool_loop_is_clean_even_if_the_tool_fails(system, agent, port):
    runs = system.ask(agent, port)
    assert tree(runs) == [(None, agent), (agent, "model"), (agent, "tools"), (agent, "model")]
    assert (errors(runs), alarms_across_hops(runs)) == (set(), [])


@pytest.mark.parametrize("agent", SUBS)
def test_a_conversation_keeps_its_context(system, agent):
    runs = system.ask(agent, "Hello there", "Hello again, when was it?")
    assert (errors(runs), alarms_across_hops(runs)) == (set(), [])


@pytest.mark.parametrize(
    ("agent", "message", "rule"),
    [
        ("langchain", "End early", "hidden-failure"),
        ("strands", "End early", "hidden-failure"),
        ("adk", "End early", "task-failed"),
        ("langchain", "Hit the limit", "answer-cut-short"),
        ("strands", "Hit the limit", "task-failed"),
        ("adk", "Hit the limit", "task-failed"),
        ("langchain", "Break off", "broken-arguments"),
        ("adk", "Break off", "task-failed"),
        *[(agent, "Say nothing", "empty-answer") for agent in SUBS],
        *[(agent, "Server error", "task-failed") for agent in SUBS],
    ],
)
def test_a_fault_of_the_model_is_traced_to_it(system, agent, message, rule):
    runs = system.ask(agent, message)
    # ADK leaves a message with no parts in a task that went wrong.
    own = {error for error in errors(runs) if error[0] == agent and error[1] != "schema"}
    assert own == {(agent, rule, "model")}


def test_a_model_that_is_told_of_its_broken_arguments_is_clean(system):
    assert errors(system.ask("strands", "Break off")) == set()


def test_a_slow_tool_is_named(system):
    runs = system.ask("langchain", "Slowhaven")
    slow = [finding for finding in runs[0]["findings"] if finding["rule"] == "slow-first-content"]
    assert [finding["origin"] for finding in slow] == ["tools"]


@pytest.mark.parametrize(
    ("supervisor", "damage"),
    [
        ("adk-langchain", "none of the text"),
        ("adk-mock", "only the last chunk"),
        ("strands-langchain", "a line break after each chunk"),
    ],
)
def test_a_supervisor_damages_the_answer_of_its_peer(system, supervisor, damage):
    runs = system.ask(supervisor, "Oslo")
    assert [caller for caller, _ in tree(runs)].count(None) == 1
    assert errors(runs) == {(supervisor, "text-lost", supervisor)}
    assert damage in alarms_across_hops(runs)[0]["message"]


def test_a_supervisor_whose_peer_ends_with_the_whole_text_is_clean(system):
    runs = system.ask("adk-adk", "Oslo")
    assert len(tree(runs)) == 7
    assert (errors(runs), alarms_across_hops(runs)) == (set(), [])


def test_a_fault_three_hops_down_is_traced(system):
    runs = system.ask("strands-langchain", "Hit the limit")
    assert ("langchain", "answer-cut-short", "model") in errors(runs)


def test_thirty_requests_at_once_are_told_apart(system):
    runs = system.ask("strands-langchain", *[f"Port {n}" for n in range(30)], at_once=True)

    def port_of(run):
        return run["message"] or run["request"]["tool_call"]["arguments"]["port"]

    inner = [run for run in runs if run["service"] != "strands-langchain"]
    linked = [run for run in inner if run["parent"] is not None]
    print(f"linked {len(linked)} of {len(inner)} calls")
    for run in filter(does_work, linked):
        parent = runs[run["parent"]]
        offered = (run["request"] or {"tools": ["harbour_agent"]})["tools"]
        caller = "strands-langchain" if "harbour_agent" in offered else "langchain"
        assert (parent["service"], parent["message"]) == (caller, port_of(run))
    assert len([run for run in inner if does_work(run)]) == 30 * 6
    assert len(linked) >= 0.95 * len(inner)


def test_the_proxy_prints_the_traces_as_they_end(system):
    system.ask("langchain", "Hit the limit")
    deadline = time.monotonic() + DEADLINE
    while not any("◄ began here" in line for line in list(system.log)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
