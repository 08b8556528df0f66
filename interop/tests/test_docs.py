"""Runs each command of the manual in a shell, in a folder with the files and agents that it names."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest

from conftest import BINARY, DEADLINE, ENVIRONMENT, INTEROP, command, listening_url, mock

ROOT = INTEROP.parent
FILES = {
    "testdata/frozen/capture-v1.jsonl": ["bug.jsonl"],
    "testdata/frozen/conventions-v1.yaml": ["acme.yaml"],
    "testdata/frozen/model-script-v1.yaml": ["model.yaml"],
    "examples/weather/agent.yaml": ["weather.yaml"],
    "testdata/front-ends/ai-sdk--clean--same-id-after-an-approval.har": ["page.har"],
    "docs/comparison.png": ["a.pdf"],
}
# These need a cluster, a signed card or an agent's source. interop/kubernetes, test_auth.py and
# test_taps.py, test_recordings.py, test_chaos.py and test_front_ends.py run their like.
ELSEWHERE = ["load collect", "--verify-with", "--start ", "test --record", "a2alab chaos", "--protocol"]
SERVERS = r"a2alab (mock|mock-llm|serve|proxy|ui|demo --ui)(?= |$)"


def lines(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text().replace("\\\n", " "), re.S)
    found = [line.split("  #")[0].strip() for block in blocks for line in block.splitlines()]
    return [line for line in found if "a2alab " in line and not any(it in line for it in ELSEWHERE)]


MANUAL = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
# tutorial_steps.py follows the tutorial, which installs a framework.
PAGES = {page.name: found for page in MANUAL if page.name != "tutorial.md" and (found := lines(page))}


def localised(line, url):
    """Only addresses, ports, times and the size of a load change."""
    request = '{"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "Hello"}]}}'
    for pattern, replacement in [
        (r" --port \d+", ""),
        (SERVERS, r"\g<0> --port 0"),
        (r"https://agent.example.com|http://agent:8000|\b80(00|41)\b", url),
        (r"curl -sNi \.\.\.", f"curl -sNi --noproxy '*' --json '{request}' {url}/rest/message:stream"),
        (r"http://localhost:8080", url),
        (r"\| kubectl .*", ""),
        (r"--duration \w+", "--duration 300ms"),
        (r"30s:", "300ms:"),
        (r"-c 30000", "-c 3"),
        (r"4242", str(os.getpid())),
        (r"2027-\S+", datetime.now(UTC).isoformat()),
    ]:
        line = re.sub(pattern, replacement, line)
    if "--shard 0/3" in line:
        return " && ".join(
            line.replace("0/3", f"{n}/3").replace("0.json", f"{n}.json") for n in range(3)
        )
    return line


def run(line, folder):
    path = f"{Path(BINARY).parent}{os.pathsep}{os.environ['PATH']}"
    with subprocess.Popen(
        ["bash", "-o", "pipefail", "-c", line],
        cwd=folder,
        env=ENVIRONMENT | {"PATH": path, "XDG_DATA_HOME": str(folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            if re.search(SERVERS, line):
                listening_url(shell)
            else:
                output = shell.communicate(timeout=DEADLINE)[0]
                # The mock lacks an artifact that these conventions require.
                assert shell.returncode == (1 if "acme.yaml" in line else 0), f"{line}\n{output}"
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


@pytest.mark.parametrize("page", sorted(PAGES))
def test_the_commands_of_a_page_work_in_their_order(page, tmp_path):
    for source, names in FILES.items():
        for name in names:
            shutil.copy(ROOT / source, tmp_path / name)
    (tmp_path / "captures").mkdir()
    # Canceling and resubscribing can be probed only on a task that takes a while.
    with mock("--delay", "100ms" if page == "probing.md" else "5ms") as url:
        for name in ["run", "old", "new", "baseline", "captures/call"]:
            assert command("trace", url, "--save", f"{name}.jsonl", cwd=tmp_path).returncode == 0
        card = [
            "curl",
            "-s",
            "--noproxy",
            "*",
            "-o",
            "agent-card.json",
            f"{url}/.well-known/agent-card.json",
        ]
        subprocess.run(card, cwd=tmp_path, check=True, timeout=DEADLINE)
        for line in PAGES[page]:
            run(localised(line, url), tmp_path)


@pytest.mark.parametrize("page", [*sorted(MANUAL), ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings], path
