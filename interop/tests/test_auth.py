"""OAuth against oauthlib, and cards signed by the SDKs."""

import base64
import contextlib
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from oauthlib.oauth2 import BackendApplicationServer, RequestValidator, Server

from conftest import DEADLINE, INTEROP, PYTHON_V03, PYTHON_V1, a2alab, command, reference_agent

TOKEN = "interop-token-123"


class OneClient(RequestValidator):
    def authenticate_client(self, request):
        request.client = SimpleNamespace(client_id="me")
        return (
            request.headers.get("authorization")
            == "Basic " + base64.b64encode(b"me:my-secret").decode()
        )

    def validate_scopes(self, _client_id, scopes, *_args):
        return scopes == ["chat"]

    def validate_grant_type(self, *_args):
        return True

    def get_default_scopes(self, *_args):
        return []

    def save_bearer_token(self, *_args):
        pass


class TokenRoute(BaseHTTPRequestHandler):
    timeout = DEADLINE

    def do_POST(self):
        form = self.rfile.read(int(self.headers["content-length"])).decode()
        headers, body, status = self.server.oauth.create_token_response(
            self.path, "POST", form, dict(self.headers), self.server.extra_fields
        )
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode())


@contextlib.contextmanager
def token_server(oauth, extra_fields=None):
    with HTTPServer(("127.0.0.1", 0), TokenRoute) as server:
        server.oauth, server.extra_fields = oauth, extra_fields
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/token"
        finally:
            server.shutdown()


def test_client_credentials_open_an_agent_and_its_extended_card():
    oauth = BackendApplicationServer(OneClient(), token_generator=lambda _request: TOKEN)
    with token_server(oauth) as token_url, reference_agent("python-1", "--token", TOKEN) as url:

        def run(*args, secret="my-secret", scope="chat"):
            client = ["--client-id", "me", "--client-secret", secret, "--scope", scope]
            return command(*args, "--url", url, "--token-url", token_url, *client)

        assert run("send", "hello").stdout.startswith("Hello from")
        assert run("probe", "--only", "auth-required").returncode == 0
        for version in [[], ["--a2a-version", "1.0"]]:
            assert "(extended)" in run("card", "--extended", *version).stdout.splitlines()[0]
        refused = [run("send", "hello", secret="wrong"), run("send", "hello", scope="admin")]
    assert [done.returncode for done in refused] == [4, 4]
    assert "invalid_client" in refused[0].stderr
    assert "invalid_scope" in refused[1].stderr


class Refreshing(OneClient):
    """Its first token is stale or expires at once, and the next needs the refresh token."""

    def validate_refresh_token(self, refresh_token, *_args):
        return refresh_token == "refresh-me"

    def get_original_scopes(self, *_args):
        return ["chat"]


@pytest.mark.parametrize(("first_token", "lifetime"), [("revoked-token-1", 3600), (TOKEN, 1)])
def test_a_token_is_refreshed_when_it_is_refused_or_expires(first_token, lifetime):
    grants = []

    def issue(request):
        grants.append(request.grant_type)
        return TOKEN if request.grant_type == "refresh_token" else first_token

    oauth = Server(
        Refreshing(),
        token_generator=issue,
        refresh_token_generator=lambda _request: "refresh-me",
        token_expires_in=lifetime,
    )
    with (
        token_server(oauth, {"refresh_token": "refresh-me"}) as token_url,
        reference_agent("python-1", "--token", TOKEN) as url,
    ):
        client = ["--client-id", "me", "--client-secret", "my-secret", "--scope", "chat"]
        code, report = a2alab("trace", url, "slow 10", "hello", "--token-url", token_url, *client)
    assert (code, len(report["runs"])) == (0, 2)
    assert grants[0] == "client_credentials"
    assert set(grants[1:]) == {"refresh_token"}


COMMON = {
    "name": "Signed agent é 🎉",
    "description": "",
    "version": "1",
    "capabilities": {
        "streaming": False,
        "extensions": [{"uri": "urn:x", "params": {"n": 2.5, "e": []}}],
    },
    "defaultInputModes": ["text/plain"],
    "defaultOutputModes": ["text/plain"],
    "skills": [{"id": "a", "name": "A", "description": "Does a", "tags": ["t"]}],
}
NEW = {
    **COMMON,
    "supportedInterfaces": [
        {"url": "https://a.test", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    ],
    "securitySchemes": {"b": {"httpAuthSecurityScheme": {"scheme": "bearer"}}},
    "securityRequirements": [{"schemes": {"b": {}}}],
}
OLD = {
    **COMMON,
    "url": "https://a.test",
    "securitySchemes": {"b": {"type": "http", "scheme": "bearer"}},
}
SIGNERS = {
    "python-1": ([PYTHON_V1, "python/sign_v1.py"], NEW),
    "python-0.3": ([PYTHON_V03, "python/sign_v03.py"], OLD),
    "js-1": (["node", "js/sign.mjs"], NEW),
}
KEYS = {
    "ES256": lambda: ec.generate_private_key(ec.SECP256R1()),
    "RS256": lambda: rsa.generate_private_key(65537, 2048),
    "EdDSA": ed25519.Ed25519PrivateKey.generate,
}


@pytest.mark.parametrize("algorithm", KEYS)
@pytest.mark.parametrize("sdk", SIGNERS)
def test_a_card_signed_by_an_sdk_verifies_and_a_changed_one_does_not(sdk, algorithm, tmp_path):
    key, pem = KEYS[algorithm](), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    public = tmp_path / "key.pem"
    public.write_bytes(
        key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    )
    signer, card = SIGNERS[sdk]
    signed = subprocess.check_output(
        [*signer, algorithm, private], input=json.dumps(card).encode(), cwd=INTEROP, timeout=DEADLINE
    )
    for text, verified in [(signed, True), (signed.replace(b"a.test", b"b.test"), False)]:
        (tmp_path / "card.json").write_bytes(text)
        report = a2alab("card", str(tmp_path / "card.json"), "--verify-with", str(public))[1]
        assert (report["verified"], report["signatures"][0]["form"]) == (
            verified,
            "sdk" if verified else None,
        )
