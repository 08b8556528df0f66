"""Stands in for a kubelet: runs each pod's command as a process, and serves its log."""

import base64
import contextlib
import json
import re
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INDEX = "batch.kubernetes.io/job-completion-index"


class Logs(BaseHTTPRequestHandler):
    def do_GET(self):
        _, _, _namespace, pod, _container = self.path.split("/")
        self.send_response(200)
        self.end_headers()
        self.wfile.write((self.server.folder / f"{pod}.log").read_bytes())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def node(cluster):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cluster.certificate, cluster.key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Logs) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.folder = cluster.folder
        threading.Thread(target=server.serve_forever, daemon=True).start()
        name = f"node-{server.server_port}"
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
        }
        document = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status}
        cluster.kubectl("create", "-f", "-", document=document)
        try:
            yield name
        finally:
            server.shutdown()


def environment(cluster, pod):
    container, variables = pod["spec"]["containers"][0], {}
    for source in container.get("envFrom", []):
        for key, value in cluster.get("secret", source["secretRef"]["name"])["data"].items():
            variables[key] = base64.b64decode(value).decode()
    # The Job controller adds this one.
    for variable in container["env"]:
        assert INDEX in variable["valueFrom"]["fieldRef"]["fieldPath"]
        variables[variable["name"]] = pod["metadata"]["annotations"][INDEX]
    return variables


def expanded(argument, variables):
    def value(match):
        return "$" if match[0] == "$$" else variables.get(match[1], match[0])

    return re.sub(r"\$\$|\$\(([^)]+)\)", value, argument)


def run_pods(cluster, node_name, pods, binary, lost=()):
    """Runs the pods to their end. Those whose index is in `lost` are killed."""
    with contextlib.ExitStack() as stack:
        started = []
        for pod in pods:
            name, container = pod["metadata"]["name"], pod["spec"]["containers"][0]
            binding = {"apiVersion": "v1", "kind": "Binding", "metadata": {"name": name}}
            cluster.kubectl("create", "-f", "-", document={**binding, "target": {"name": node_name}})
            variables = environment(cluster, pod)
            words = [expanded(word, variables) for word in container["command"] + container["args"]]
            log = stack.enter_context((cluster.folder / f"{name}.log").open("w"))
            process = subprocess.Popen(words, executable=binary, env=variables, stdout=log, stderr=log)
            stack.callback(process.wait)
            stack.callback(process.kill)
            if int(variables["JOB_COMPLETION_INDEX"]) in lost:
                process.kill()
            started.append((name, process))
        for name, process in started:
            status = {"status": {"phase": "Failed" if process.wait(120) else "Succeeded"}}
            patch = ["--subresource=status", "--type=merge", "-p", json.dumps(status)]
            cluster.kubectl("patch", "pod", name, *patch)
