"""`chaos` on agents with known flaws, and its faults as the official clients see them."""

import asyncio
import json
import shlex
import sys

import anthropic
import ollama
import openai
import pytest
from mcp import Client

from conftest import DEADLINE, INTEROP, PYTHON_V1, free_port, mock
from model_clients import Chat, Messages, Responses, gemini
from test_gemini_ollama_readers import serving as serving_bytes
from test_mcp_reader import ferry_server, serving
from test_taps import AGENT, QUESTION, run

ANSWER = "The ferry leaves at noon from pier four, so come early."
HALF = "The ferry leaves at noon"
ASKED = [{"role": "user", "content": QUESTION}]
EXAMPLE = INTEROP.parent / "examples/resilient"


@pytest.fixture(scope="module")
def model():
    with mock("--text", ANSWER, command="mock-llm") as url:
        yield url


def chaos(agent, model, folder, *flags):
    start = ["--start", shlex.join(agent), "--timeout", f"{DEADLINE // 4}s"]
    variables = {"OPENAI_BASE_URL": f"{model}/v1", "OPENAI_API_KEY": "none", "TMPDIR": str(folder)}
    done = run(
        "chaos", str(free_port()), QUESTION, *start, *flags, "-o", "json", cwd=folder, **variables
    )
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def flawed(flaw):
    return [sys.executable, str(INTEROP / "tests/flawed_agent.py"), flaw]


def outcomes(report):
    return {trial["fault"]: trial["outcome"] for trial in report["trials"]}


@pytest.mark.parametrize(
    ("flaw", "outcome", "detail"),
    [
        ("none", "reported", "the task ended as failed"),
        ("leaks", "leaked", "raw error"),
        ("dies", "crashed", "it ended (exit status: 1)"),
        ("stays broken", "crashed", "the next untouched message failed"),
        ("remembers", "reported", "the task ended as failed"),
    ],
)
def test_each_flaw_gets_its_outcome_and_no_trial_affects_the_next(
    flaw, outcome, detail, model, tmp_path
):
    report = chaos(flawed(flaw), model, tmp_path, "--fault", "server-error,auth-error")
    assert outcomes(report) == {"server-error": outcome, "auth-error": outcome}
    assert all(detail in trial["detail"] for trial in report["trials"])
    assert bool(report["notes"]) == (flaw == "remembers")


def test_a_retry_that_does_not_wait_is_named(model, tmp_path):
    [trial] = chaos(flawed("retries at once"), model, tmp_path, "--fault", "rate-limit")["trials"]
    assert (trial["outcome"], trial["tries"]) == ("recovered", [{"service": "model", "tries": 2}])
    assert trial["honored_retry_after"] == (trial["waited_ms"] >= 950)
    assert "Retry-After asked for 1 s" in trial["detail"]


def test_a_request_that_changes_by_itself_needs_ignore(model, tmp_path):
    report = chaos(flawed("unrepeatable"), model, tmp_path, "--fault", "auth-error")
    assert "cannot be replayed" in report["cases"][0]["failure"] and not report["passed"]
    flags = ["--fault", "auth-error", "--ignore-text", r"\(\w+\)"]
    assert chaos(flawed("unrepeatable"), model, tmp_path, *flags)["passed"]


def test_a_plain_loop_over_the_official_stream_completes_with_half_an_answer(model, tmp_path):
    report = chaos(AGENT, model, tmp_path, "--fault", "partial-eof,max-tokens,stream-error")
    expected = {
        "partial-eof": "false-success",
        "stream-error": "reported",
        "max-tokens": "false-success",
    }
    assert outcomes(report) == expected
    assert report["trials"][0]["answer"].startswith(HALF)


def test_the_example_bears_the_faults_of_its_last_answer(tmp_path):
    flags = ["--var", f"python={PYTHON_V1}", "--service", "model", "--call", "4", "-o", "json"]
    faults = ["--fault", "partial-eof,partial-disconnect,stream-error,empty,max-tokens"]
    done = run("chaos", EXAMPLE, *flags, *faults, cwd=tmp_path, CALL_TIMEOUT=str(DEADLINE))
    assert set(outcomes(json.loads(done.stdout)).values()) == {"recovered"}


def breaking(url, fault):
    return mock(f"service={url}", "--fault", fault, command="proxy")


def address(announced):
    return announced.split()[0]


@pytest.mark.parametrize("api", [Chat, Responses, Messages])
def test_the_official_clients_read_each_fault_as_its_name_says(api, model):
    def ask(fault):
        with breaking(model, fault) as tap:
            client = api(address(tap))
            return client.read(client.accumulate(client.request(ASKED)))

    cut = ask("max-tokens")
    assert (cut.text, cut.cut_short) == (HALF, True)
    assert ask("empty").text == ""
    with pytest.raises(api.sdk.RateLimitError) as raised:
        ask("rate-limit")
    assert raised.value.response.headers["retry-after"] == "1"
    with pytest.raises((openai.APIError, anthropic.APIError, RuntimeError)):
        ask("stream-error")


def test_the_clients_of_gemini_and_ollama_read_a_reply_that_hit_its_limit(model, tmp_path):
    with breaking(model, "max-tokens") as tap:
        client = gemini(address(tap))
        chunks = list(client.models.generate_content_stream(model="small", contents=QUESTION))
    assert "".join(chunk.text for chunk in chunks) == HALF
    assert chunks[-1].candidates[0].finish_reason == "MAX_TOKENS"

    line = {"model": "small", "message": {"role": "assistant", "content": ANSWER}, "done": True}
    with (
        serving_bytes("application/x-ndjson", json.dumps(line) + "\n", tmp_path) as server,
        breaking(server.url, "max-tokens") as tap,
    ):
        parts = list(ollama.Client(address(tap)).chat("small", ASKED, stream=True))
    assert ("".join(part.message.content for part in parts), parts[-1].done_reason) == (HALF, "length")


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_official_mcp_client_reads_a_tool_error(mode):
    async def call(url):
        async with asyncio.timeout(DEADLINE), Client(url, mode=mode) as client:
            return await client.call_tool("quays", {})

    with (
        serving(ferry_server().streamable_http_app()) as url,
        breaking(f"{url}/mcp", "tool-error") as tap,
    ):
        assert asyncio.run(call(address(tap))).is_error
