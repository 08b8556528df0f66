"""`load job` and `load collect`, with a real API server and Job controller between them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from node import node, run_pods

BINARY = os.environ.get("A2ALAB", str(Path(__file__).resolve().parents[2] / "target/debug/a2alab"))
TOKEN = "made-up-agent-token"


@pytest.fixture(scope="module")
def agent(cluster):
    cluster.kubectl("create", "secret", "generic", "agent", f"--from-literal=A2ALAB_TOKEN={TOKEN}")
    command = [BINARY, "mock", "--port", "0", "--chunks", "4", "--delay", "20ms", "--token", TOKEN]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.kill()


def run_job(cluster, agent, name, lost=()):
    def a2alab(*args):
        variables = {"PATH": os.environ["PATH"], "KUBECONFIG": cluster.config, "HOME": cluster.folder}
        return subprocess.run(
            [BINARY, "load", *args], env=variables, capture_output=True, text=True, timeout=120
        )

    def pods():
        found = cluster.get("pods", f"--selector=job-name={name}")["items"]
        return found if len(found) == 3 else None

    job = f"job --name {name} --image a2alab --shards 3 --secret agent --start-in 5s"
    manifest = a2alab(*job.split(), "--", agent, "-m", "Say {{nonce}}", "-c", "9", "-n", "90").stdout
    assert TOKEN not in manifest
    cluster.kubectl("create", "-f", "-", document=json.loads(manifest))
    with node(cluster) as node_name:
        run_pods(cluster, node_name, cluster.wait_until(pods), BINARY, lost)
        done = a2alab("collect", name, "--wait", "60s", "-o", "json")
    assert done.stdout, done.stderr
    assert pods(), "a shard ran twice"
    return done, json.loads(done.stdout), cluster.get("job", name)["status"]


def test_three_pods_make_the_whole_load(cluster, agent):
    done, result, status = run_job(cluster, agent, "whole")
    assert (done.returncode, status["completedIndexes"]) == (0, "0-2")
    assert result["shards"] == {"count": 3, "present": [0, 1, 2], "missing": []}
    assert result["streams"]["completed"] == result["total_ms"]["count"] == 90


def test_a_lost_pod_is_named_and_the_others_count(cluster, agent):
    done, result, status = run_job(cluster, agent, "lossy", lost=[1])
    assert (done.returncode, status["failedIndexes"], result["shards"]["missing"]) == (2, "1", [1])
    assert result["streams"]["completed"] == 60
    assert "lossy-1" in done.stderr
