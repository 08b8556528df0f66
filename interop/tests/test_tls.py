"""An official SDK's agent on TLS, which asks for a client certificate: OpenSSL's, and gRPC's own."""

from dataclasses import dataclass

import pytest
import trustme

from conftest import a2alab, command, free_port, mock, reference_agent


@dataclass
class SecureAgent:
    url: str
    trusting: list[str]
    identified: list[str]
    as_a_stranger: list[str]


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    issuers = {"server": authority, "client": authority, "stranger": trustme.CA()}
    for name, issuer in issuers.items():
        pem = issuer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        pem.write_to_path(folder / f"{name}.pem")
    with reference_agent("python-1", "--tls", str(folder), "--grpc-port", str(free_port())) as url:
        trusting = ["--cacert", str(folder / "ca.pem")]
        yield SecureAgent(
            url.replace("http", "https"),
            trusting,
            [*trusting, "--cert", str(folder / "client.pem")],
            [*trusting, "--cert", str(folder / "stranger.pem")],
        )


def test_only_a_certificate_from_the_agents_authority_is_let_in(agent):
    assert command("send", agent.url, "hello", *agent.identified).stdout.startswith("Hello from")
    probed = command("probe", agent.url, "--only", "auth-required", *agent.identified)
    assert "1 passed" in probed.stdout
    for flags in [agent.trusting, agent.as_a_stranger]:
        refused = command("send", agent.url, "hello", *flags)
        assert (refused.returncode, "--cert" in refused.stderr) == (3, True), refused.stderr


@pytest.mark.parametrize("binding", ["jsonrpc", "grpc"])
def test_streams_and_loads_come_over_tls(agent, binding):
    flags = [*agent.identified, "--transport", binding]
    code, report = a2alab("trace", agent.url, "slow 3", *flags)
    assert (code, report["runs"][0]["binding"], report["runs"][0]["events"] > 3) == (0, binding, True)

    code, result = a2alab("load", agent.url, "-m", "slow 3", "-c", "4", "-n", "12", *flags)
    assert (code, result["streams"]["completed"]) == (0, 12)
    # Later streams take the connections of earlier ones.
    assert 0 < result["connect_ms"]["count"] <= 4


def test_the_proxy_stands_in_front_of_an_agent_on_tls(agent):
    with mock(agent.url, *agent.identified, command="proxy") as proxy:
        code, report = a2alab("trace", proxy, "slow 3")
    assert (code, report["runs"][0]["state"]) == (0, "completed")
    assert report["runs"][0]["source"].startswith(proxy)
