"""A control plane on loopback: etcd, the API server and the Job controller."""

import contextlib
import json
import socket
import subprocess
import time

import pytest

TOKEN = "made-up-admin-token"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def running(log, *command):
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.kill()


class Cluster:
    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "kubeconfig"
        self.key, self.certificate = folder / "key.pem", folder / "certificate.pem"

    def kubectl(self, *args, document=None, check=True):
        text = None if document is None else json.dumps(document)
        command = ["kubectl", f"--kubeconfig={self.config}", f"--cache-dir={self.folder}", *args]
        done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout

    def get(self, *what):
        return json.loads(self.kubectl("get", "-o", "json", *what))

    def wait_until(self, condition):
        deadline = time.monotonic() + 180
        while not (value := condition()):
            assert time.monotonic() < deadline, f"gave up; the logs are in {self.folder}"
            time.sleep(0.2)
        return value


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    cluster, port = Cluster(folder), free_port()
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    make = (
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    )
    files = ["-keyout", cluster.key, "-out", cluster.certificate]
    subprocess.run([*make.split(), *files], check=True, capture_output=True)
    (folder / "tokens").write_text(f"{TOKEN},admin,admin,system:masters\n")
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(cluster.certificate)}
    config = {
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": TOKEN}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    cluster.config.write_text(json.dumps({"apiVersion": "v1", "kind": "Config", **config}))
    etcd = [
        f"--data-dir={folder / 'etcd'}",
        f"--listen-client-urls={store}",
        f"--advertise-client-urls={store}",
        f"--listen-peer-urls={peer}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=default={peer}",
    ]
    api = [
        f"--etcd-servers={store}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={port}",
        f"--tls-cert-file={cluster.certificate}",
        f"--tls-private-key-file={cluster.key}",
        f"--token-auth-file={folder / 'tokens'}",
        "--service-account-issuer=test",
        f"--service-account-key-file={cluster.key}",
        f"--service-account-signing-key-file={cluster.key}",
        "--endpoint-reconciler-type=none",
        "--disable-admission-plugins=ServiceAccount",
    ]
    controller = [
        f"--kubeconfig={cluster.config}",
        "--controllers=job-controller",
        "--leader-elect=false",
        "--secure-port=0",
    ]
    with (
        running(folder / "etcd.log", "etcd", *etcd),
        running(folder / "api.log", "kube-apiserver", *api),
    ):
        cluster.wait_until(lambda: cluster.kubectl("get", "namespace", "default", check=False))
        with running(folder / "controller.log", "kube-controller-manager", *controller):
            yield cluster
