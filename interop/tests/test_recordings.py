"""Recordings, as the official clients make them and get them back."""

import asyncio
import contextlib
import json
import shlex
import signal
import subprocess

import ollama
import pytest

from conftest import BINARY, DEADLINE, INTEROP, PYTHON_V1, listening_url, mock, running
from model_clients import Chat, Messages, Responses, gemini
from test_gemini_ollama_readers import serving as serving_bytes
from test_mcp_reader import converse, ferry_server, serving
from test_taps import run

EXAMPLE = INTEROP.parent / "examples/resilient"
CALLS = [{"name": "forecast", "arguments": {"city": city}} for city in ("Oslo", "Tromsø")]
REPLIES = [
    {"when": {"tool_result": True}, "text": "I learned this: {{tool_result}}"},
    {"reasoning": "Two cities.", "tool_calls": CALLS, "times": "always"},
]


@contextlib.contextmanager
def recording(url, folder):
    """Yields a tap in front of `url`. Its calls are all in `folder` afterwards."""
    words = [BINARY, "proxy", f"service={url}", "--port", "0", "--save", folder]
    with running(words, stdout=subprocess.PIPE, text=True) as proxy:
        yield listening_url(proxy).split()[0]
        proxy.send_signal(signal.SIGINT)
        proxy.communicate(timeout=DEADLINE)


def replaying(folder):
    return mock(folder, command="mock-llm")


@pytest.mark.parametrize("api", [Chat, Responses, Messages])
def test_a_tool_loop_replays_with_its_results_in_any_order(api, mock_model, tmp_path):
    def loop(url, question, order):
        client = api(url)
        messages = [{"role": "user", "content": question}]
        first = client.read(client.accumulate(client.request(messages)))
        results = [(call_id, f"rain in {arguments['city']}") for call_id, _, arguments in first.calls]
        messages += first.turn + client.results(order(results))
        return first, client.read(client.accumulate(client.request(messages)))

    with recording(mock_model(*REPLIES), tmp_path / "saved") as tap:
        recorded = loop(tap, "How is the weather?", list)
    with replaying(tmp_path / "saved") as replay:
        assert loop(replay, "How is the weather?", reversed) == recorded
        with pytest.raises(api.sdk.BadRequestError, match=r"\[-weather\?-\]\{\+wind\?\+\}"):
            loop(replay, "How is the wind?", list)


def test_gemini_and_ollama_replay(mock_model, tmp_path):
    def ask_gemini(url):
        client = gemini(url)
        chunks = client.models.generate_content_stream(model="small", contents="Hi")
        return [chunk.model_dump(exclude={"sdk_http_response"}) for chunk in chunks]

    def ask_ollama(url):
        return list(ollama.Client(url).chat("small", [{"role": "user", "content": "Hi"}], stream=True))

    line = {"model": "small", "message": {"role": "assistant", "content": "Hello"}, "done": True}
    with recording(mock_model(REPLIES[1]), tmp_path / "saved") as tap:
        of_gemini = ask_gemini(tap)
    with (
        serving_bytes("application/x-ndjson", json.dumps(line) + "\n", tmp_path) as server,
        recording(server.url, tmp_path / "saved") as tap,
    ):
        of_ollama = ask_ollama(tap)
    with replaying(tmp_path / "saved") as replay:
        assert (ask_gemini(replay), ask_ollama(replay)) == (of_gemini, of_ollama)


@pytest.mark.parametrize("json_response", [False, True], ids=["sse", "json"])
@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_an_mcp_session_replays_again_and_again(mode, json_response, tmp_path):
    app = ferry_server().streamable_http_app(json_response=json_response)
    with serving(app) as url, recording(f"{url}/mcp", tmp_path / "saved") as tap:
        recorded = asyncio.run(converse(tap, mode))
    with replaying(tmp_path / "saved") as replay:
        for _ in range(2):
            assert asyncio.run(converse(f"{replay}/mcp", mode)) == recorded


def test_embeddings_are_recorded_too(tmp_path):
    """The service's command asks for them before it starts its agent."""
    create = "openai.OpenAI().embeddings.create(model='m', input='{}')"
    embed = f"import openai; print({create}.data[0].embedding[0])"

    def suite(url, text):
        script = f'{PYTHON_V1} -c "{embed.format(text)}" > vector && exec {BINARY} mock --port $PORT'
        agent = {"command": ["sh", "-c", script], "env": {"OPENAI_BASE_URL": "${model.url}"}}
        services = {"model": {"url": f"{url}/v1", "recording": "model"}, "agent": agent}
        cases = [{"name": "a", "send": "Hi"}]
        (tmp_path / "a2alab.yaml").write_text(json.dumps({"services": services, "cases": cases}))

    def test(*flags):
        return run("test", *flags, cwd=tmp_path, OPENAI_API_KEY="none", TMPDIR=str(tmp_path))

    with mock(command="mock-llm") as model:
        suite(model, "ferry")
        assert test("--record").returncode == 0
    recorded = (tmp_path / "vector").read_text()
    assert test().returncode == 0
    assert (tmp_path / "vector").read_text() == recorded
    suite(model, "bus")
    assert "[-ferry-]{+bus+}" in test().stdout


def test_the_example_goes_from_a_working_agent_to_a_replay_in_two_commands(tmp_path):
    key = "sk-made-up-7d41c09be2a6f358"
    start = shlex.join([PYTHON_V1, str(EXAMPLE / "agent.py")])
    variables = {"CALL_TIMEOUT": str(DEADLINE), "TMPDIR": str(tmp_path)}
    with (
        mock(EXAMPLE / "model.yaml", "--api-key", key, command="mock-llm") as model,
        serving(ferry_server().streamable_http_app()) as tools,
    ):
        real = {"OPENAI_BASE_URL": f"{model}/v1", "OPENAI_API_KEY": key, "MCP_URL": f"{tools}/mcp"}
        for words in (["init", "--start", start, "--tap", "MCP_URL"], ["test", "--record"]):
            done = run(*words, cwd=tmp_path, **real, **variables)
            assert done.returncode == 0, done.stdout + done.stderr
    done = run("test", cwd=tmp_path, **variables)
    assert done.returncode == 0 and "unused" not in done.stdout, done.stdout
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(files) > 4 and not any(key in path.read_text() for path in files)
