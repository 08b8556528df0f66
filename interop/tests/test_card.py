"""Reads the cards that the official SDKs serve."""

import pytest

from conftest import a2alab, reference_agent, rules


@pytest.mark.parametrize("token", [[], ["--token", "interop-token-123"]], ids=["open", "guarded"])
@pytest.mark.parametrize(
    ("name", "flags", "version"),
    [
        ("python-1", [], "1.0"),
        ("python-1", ["--compat"], "1.0"),
        ("python-0.3", [], "0.3"),
        ("js-1", [], "1.0"),
        ("js-1", ["--compat"], "1.0"),
    ],
)
def test_a_reference_card_is_valid(name, flags, version, token):
    with reference_agent(name, *flags, *token) as url:
        code, card = a2alab("card", url)
    # The JavaScript SDK serves a security scheme in its internal form.
    faults = ["card-unreadable-scheme"] if token and name == "js-1" else []
    assert (code, card["protocol"], card["streaming"], rules(card)) == (0, version, True, faults)
    assert {endpoint["binding"] for endpoint in card["endpoints"]} >= {"jsonrpc", "rest"}
    assert card["credentials"] == (["a bearer token"] if token else [])
