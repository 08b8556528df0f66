"""Records a real model, which answers differently each time, and replays and breaks its calls."""

import json
import os
import shlex
import subprocess
import time
import urllib.request

from conftest import DEADLINE, PYTHON_V1, free_port, running
from test_recordings import EXAMPLE
from test_taps import run


def wait_until_loaded(url, server):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + DEADLINE
    while True:
        assert server.poll() is None and time.monotonic() < deadline, "llama-server did not start"
        try:
            return opener.open(f"{url}/health", timeout=DEADLINE).close()
        except OSError:
            time.sleep(0.1)


def test_llama_cpp_is_recorded_replayed_and_broken(tmp_path):
    def a2alab(*words, **variables):
        done = run(*words, cwd=tmp_path, CALL_TIMEOUT=str(DEADLINE), TMPDIR=str(tmp_path), **variables)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def answer(folder):
        [capture] = (tmp_path / folder).iterdir()
        return json.loads(a2alab("check", capture, "-o", "json"))["runs"][0]["answer"]

    port = str(free_port())
    url = f"http://127.0.0.1:{port}"
    flags = ["--host", "127.0.0.1", "--port", port, "--offline", "--ctx-size", "1024", "--seed", "1"]
    words = [os.environ["LLAMA_SERVER"], "--model", os.environ["LLAMA_MODEL"], *flags]
    with running(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        wait_until_loaded(url, server)
        real = {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": "none"}
        a2alab("init", "--start", shlex.join([PYTHON_V1, str(EXAMPLE / "agent.py")]), **real)
        a2alab("test", "--record", "--save-baseline", "recorded", **real)
    a2alab("test", "--save-baseline", "replayed")
    assert answer("replayed") == answer("recorded") != ""

    faults = "rate-limit,partial-eof,partial-disconnect,stream-error,empty,max-tokens"
    report = json.loads(a2alab("chaos", "--fault", faults, "-o", "json"))
    assert [trial["outcome"] for trial in report["trials"]] == ["recovered"] * 6
