"""`check` reads the HAR file of a page in Firefox. `.ci/extras/firefox` runs it."""

import json
import shutil

import pytest
from marionette_driver import Wait
from marionette_driver.marionette import Marionette

from conftest import DEADLINE, INTEROP, a2alab, free_port, rules

CASES = INTEROP.parent / "testdata/front-ends"
A2A = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "SendStreamingMessage",
    "params": {"message": {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": "Hello"}]}},
}
AG_UI = {
    "threadId": "t",
    "runId": "r",
    "messages": [{"id": "u", "role": "user", "content": "Hello"}],
    "tools": [],
    "context": [],
}
AI_SDK = {
    "id": "c",
    "trigger": "submit-message",
    "messages": [{"id": "u", "role": "user", "parts": [{"type": "text", "text": "Hello"}]}],
}
TOKEN = "firefox-token-123"
FETCH = """const [body, token] = arguments;
const authorization = `Bearer ${token}`;
const headers = {"content-type": "application/json", "a2a-version": "1.0", authorization};
return fetch("/", {method: "POST", headers, body}).then(response => response.text());"""
# This is what "Save All As HAR" calls.
EXPORT = """const {require} = ChromeUtils.importESModule("resource://devtools/shared/loader/Loader.sys.mjs");
const {gDevTools} = require("devtools/client/framework/devtools");
const tab = gBrowser.selectedTab;
return gDevTools.showToolboxForTab(tab, {toolId: "netmonitor"})
    .then(toolbox => toolbox.getHARFromNetMonitor())
    .then(log => JSON.stringify({log}));"""


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    folder = tmp_path_factory.mktemp("firefox")
    # Marionette's profile has telemetry, updates and every other call home turned off.
    browser = Marionette(
        bin=shutil.which("firefox-esr"),
        app_args=["-remote-allow-system-access"],
        prefs={"devtools.jsonview.enabled": False},
        port=free_port(),
        headless=True,
        workspace=str(folder),
        gecko_log=str(folder / "gecko.log"),
    )
    browser.start_session()
    yield browser
    browser.quit(in_app=False)
    browser.cleanup()


def har_of(firefox, url, body):
    """The network monitor may miss a request while it starts, so the page asks until it has one."""

    def ask_and_export(_):
        assert "data:" in firefox.execute_script(FETCH, [json.dumps(body), TOKEN])
        with firefox.using_context("chrome"):
            har = firefox.execute_script(EXPORT, sandbox="system")
        return "data: {" in har and har

    firefox.navigate(f"{url}/.well-known/agent-card.json")
    return Wait(firefox, DEADLINE).until(ask_and_export)


def check(har, folder):
    (folder / "page.har").write_text(har)
    report = a2alab("check", folder / "page.har")[1]
    assert TOKEN in har and TOKEN not in json.dumps(report)
    return report["runs"][0]


def test_an_agents_answer_keeps_its_letters(firefox, start, tmp_path):
    answer = "Det er 4 °C i Tromsø 🌧, og færøyene får regn."
    (tmp_path / "agent.yaml").write_text(f"replies: [{{steps: [{{say: '{answer}'}}]}}]")
    run = check(har_of(firefox, start("mock", tmp_path / "agent.yaml"), A2A), tmp_path)
    assert (run["answer"], rules(run)) == (answer, [])


@pytest.mark.parametrize(
    ("case", "body", "found"),
    [
        ("ag-ui--clean--text-tool-text", AG_UI, []),
        ("ag-ui--answer-cut-short--mid-sentence", AG_UI, ["answer-cut-short"]),
        ("ai-sdk--clean--text-tool-text", AI_SDK, []),
    ],
)
def test_a_pages_stream_gets_the_verdict_of_its_bytes(firefox, start, tmp_path, case, body, found):
    saved = CASES / f"{case}.sse"
    run = check(har_of(firefox, start("mock", saved), body), tmp_path)
    assert (run["answer"], rules(run)) == (a2alab("check", saved)[1]["runs"][0]["answer"], found)
