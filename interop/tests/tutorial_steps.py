"""Follows docs/tutorial.md in one shell, on Strands. `.ci/extras/install` runs it."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from conftest import BINARY, DEADLINE, ENVIRONMENT, INTEROP, free_port

BLOCKS = re.findall(r"```(sh|text)\n(.*?)```", (INTEROP.parent / "docs/tutorial.md").read_text(), re.S)
END_OF_STEP = "end of step, with exit code"


def without_times(line):
    """Times, and the bars that draw them, differ from run to run."""
    return " ".join(re.split(r"█|[\d.]+ m?s\b", line)[0].split())


def test_each_step_prints_what_the_tutorial_shows(tmp_path):
    (tmp_path / "examples").symlink_to(INTEROP.parent / "examples")
    steps = [f'{text}echo "{END_OF_STEP} $?"\n' for kind, text in BLOCKS if kind == "sh"]
    script = "".join(steps).replace("8000", str(free_port())).replace("8001", str(free_port()))
    path = f"{Path(BINARY).parent}{os.pathsep}{os.environ['PATH']}"
    with subprocess.Popen(
        ["bash", "-c", script],
        cwd=tmp_path,
        env=ENVIRONMENT | {"PATH": path, "TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as shell:
        try:
            output = shell.communicate(timeout=5 * DEADLINE)[0]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)

    results = re.findall(rf"(.*?){END_OF_STEP} (\d+)\n", output, re.S)
    assert [int(code) for _, code in results] == [0, 0, 0, 1, 0, 0, 1], output
    printed = iter(text for text, _ in results)
    for kind, text in BLOCKS:
        if kind == "sh":
            lines = [without_times(line) for line in next(printed).splitlines()]
        else:
            for shown in text.splitlines():
                assert without_times(shown) in lines, output
