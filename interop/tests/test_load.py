"""`load` on agents made with the official SDKs."""

import pytest

from conftest import AGENTS, a2alab, reference_agent


@pytest.mark.parametrize("name", AGENTS)
def test_no_false_alarm_under_load(name):
    with reference_agent(name) as url:
        for transport in ["jsonrpc", "rest"]:
            flags = ["--transport", transport, "-c", "8", "-n", "32"]
            code, result = a2alab("load", url, "-m", "hello {{nonce}}", *flags)
            assert (code, result["streams"]["completed"], result["errors"]) == (0, 32, {})
        code, result = a2alab("load", url, "-m", "ask", "-m", "{{nonce}}", "--turns", "2", "-n", "16")
        assert (code, result["streams"]["completed"], result["errors"]) == (0, 16, {})
