"""Runs send, chat, task, history, approval and status against the agents on the official SDKs."""

import uuid
from dataclasses import dataclass

import pytest

from conftest import SETUPS, a2alab, command, free_port, reference_agent

HELLO = "Hello from the reference agent, one word at a time.\n"


@dataclass
class Agent:
    name: str
    version: str
    binding: str
    flags: list[str]

    def run(self, *args, **options):
        return command(*args, *self.flags, **options)

    def json(self, *args):
        return a2alab(*args, *self.flags)[1]

    def start_slow_task(self, chunks):
        """Leaves a task running by hanging up on its stream."""
        runs = self.json("trace", f"slow {chunks}", "--timeout", "700ms")["runs"]
        return runs[0]["task_id"]


@pytest.fixture(scope="module", params=SETUPS, ids=lambda setup: "".join([setup[0], *setup[1]]))
def server(request):
    name, flags, version = request.param
    grpc = ["--grpc-port", str(free_port())] if (name, version) == ("python-1", "1.0") else []
    with reference_agent(name, *flags, *grpc) as url:
        yield name, version, url


@pytest.fixture(params=["jsonrpc", "rest", "grpc"])
def agent(server, request):
    name, version, url = server
    if request.param == "grpc" and (name, version) != ("python-1", "1.0"):
        pytest.skip("only this agent serves gRPC")
    flags = ["--url", url, "--a2a-version", version, "--transport", request.param]
    return Agent(name, version, request.param, flags)


@pytest.mark.parametrize("mode", [[], ["--stream"]])
def test_send_prints_just_the_answer(agent, mode):
    answers = {
        "hello": HELLO,
        "message": "This reply is a single message with no task.\n",
        "status": "This answer was streamed in status messages first.\n",
        "ask": "Which city do you mean?\n",
    }
    for text, answer in answers.items():
        done = agent.run("send", text, *mode)
        assert (done.returncode, done.stdout) == (0, answer), done.stderr
    failed = agent.run("send", "fail", *mode)
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "The scripted failure happened." in failed.stderr


def test_files_and_data_go_out_and_come_back(agent, tmp_path):
    (tmp_path / "in.bin").write_bytes(bytes(range(256)))
    attached = ["--file", str(tmp_path / "in.bin"), "--data", '{"n": 1}']
    done = agent.run("send", "inventory", *attached)
    if (agent.name[:6], agent.version, agent.binding) == ("python", "0.3", "rest"):
        assert (done.returncode, "the Python SDK misreads files" in done.stderr) == (1, True)
    else:
        assert done.stdout == "text, data n, file of 256 bytes\n", done.stderr

    reply = agent.json("send", "parts", "--save-files", str(tmp_path / "out"))
    assert reply["attachments"][0]["data"]["city"] == "Oslo"
    assert [path.read_bytes() for path in (tmp_path / "out").iterdir()] == [b"city,celsius\nOslo,4.5\n"]


def test_chat_answers_a_question_on_its_task(agent):
    done = agent.run("chat", input="ask\nOslo\nhello\n")
    assert (done.returncode, done.stdout) == (
        0,
        f"Which city do you mean?\nIt is sunny in Oslo.\n{HELLO}",
    )


def test_a_running_task_is_followed_from_its_start(agent):
    task = agent.start_slow_task(25)
    done = agent.run("task", "subscribe", task)
    whole = "".join(f"chunk-{number} " for number in range(1, 26))
    shown = done.stdout.splitlines()[-1]
    assert (done.returncode, shown[:8], shown[-18:]) == (0, whole[:8], whole[-18:]), done.stderr
    assert shown == whole or "differs from what it streamed" in done.stderr
    stored = agent.json("task", "get", task)
    assert stored["state"] == "completed"
    # With a subscriber, the 0.3 SDK stores each chunk twice.
    assert (stored["answer"] == whole) == (agent.name != "python-0.3")
    assert "already completed" in agent.run("task", "cancel", task).stderr


def test_a_running_task_is_canceled(agent):
    assert agent.json("task", "cancel", agent.start_slow_task(600))["state"] == "canceled"


@pytest.mark.parametrize("action", ["get", "cancel", "subscribe"])
def test_an_unknown_task_is_named(agent, action):
    done = agent.run("task", action, "nope")
    assert (done.returncode, 'no task "nope"' in done.stderr) == (1, True), done.stderr


def test_history_is_the_tasks_of_a_context(agent):
    context = ["--context-id", str(uuid.uuid4())]
    agent.run("chat", *context, input="ask\nOslo\nstatus\nfail\n")
    if agent.version == "0.3":
        done = agent.run("history", "list", *context)
        assert (done.returncode, "0.3 has no such operation" in done.stderr) == (1, True), done.stderr
        return
    said = [message["content"] for message in agent.json("history", "export", *context)["messages"]]
    # That agent publishes the old Task again, and so loses the follow-up from its history.
    follow_up = [] if agent.name == "python-1" else ["Which city do you mean?", "Oslo"]
    assert said == [
        *["ask", *follow_up, "It is sunny in Oslo."],
        *["status", "This answer was streamed in status messages first."],
        *["fail", "The scripted failure happened."],
    ]
    assert agent.json("history", "size", *context)["messages"] == len(said)
    failed = agent.json("task", "list", "--status", "failed", *context)["tasks"]
    assert [task["history"][0]["content"] for task in failed] == ["fail"]


def test_list_follows_every_page(agent):
    if agent.version == "1.0":
        context = ["--context-id", str(uuid.uuid4())]
        agent.run("chat", *context, input="flood 1\n" * 120)
        assert len(agent.json("task", "list", *context)["tasks"]) == 120
    else:
        assert "no such operation" in agent.run("task", "list").stderr


def test_status_and_approval(agent):
    status = agent.json("status")
    assert (status["up"], status["protocol"], status["models"]) == (True, agent.version, None)
    assert "no routes for tool approvals" in agent.run("approval", "list").stderr
