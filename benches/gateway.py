"""Puts nginx in front of an agent, to give it TLS with HTTP/1.1, HTTP/2 and gRPC."""

import contextlib
import socket
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from string import Template

# Each stream takes two files, so 10,000 of them need two workers.
CONFIG = Template("""
daemon off;
worker_processes 2;
worker_rlimit_nofile 20000;
pid nginx.pid;
events { worker_connections 19000; multi_accept on; }
http {
  access_log off;
  client_body_temp_path temp;
  proxy_temp_path temp;
  fastcgi_temp_path temp;
  uwsgi_temp_path temp;
  scgi_temp_path temp;
  server {
    listen 127.0.0.1:$http1 ssl reuseport backlog=16384;
    listen 127.0.0.1:$http2 ssl http2 reuseport backlog=16384;
    ssl_protocols TLSv1.3;
    ssl_ecdh_curve X25519;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    location / { proxy_pass http://$agent; proxy_http_version 1.1; proxy_buffering off; }
    location /lf.a2a. { grpc_pass grpc://$agent; }
  }
}
""")
NEW_CERTIFICATE = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=bench "
    "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE "
    "-keyout key.pem -out certificate.pem"
)


@dataclass(frozen=True)
class Gateway:
    http1: str
    http2: str
    certificate: Path


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextlib.contextmanager
def nginx(folder: Path, agent_url: str) -> Iterator[Gateway]:
    http1, http2 = free_port(), free_port()
    agent = agent_url.removeprefix("http://").rstrip("/")
    subprocess.run(NEW_CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(CONFIG.substitute(http1=http1, http2=http2, agent=agent))
    command = ["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "nginx.log"]
    with subprocess.Popen(command) as process:
        try:
            while not (folder / "nginx.pid").exists():
                assert process.poll() is None, "nginx did not start"
                time.sleep(0.05)
            urls = (f"https://127.0.0.1:{port}" for port in (http1, http2))
            yield Gateway(next(urls), next(urls), folder / "certificate.pem")
        finally:
            process.terminate()
