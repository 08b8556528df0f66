"""AG-UI and the AI SDK's stream, beside their official packages."""

import json
import random
import re
import shlex

import pytest

from conftest import INTEROP, PYTHON_V1, a2alab, command, free_port, mock, rules
from test_mirror import outcomes_of
from test_taps import run

CASES = INTEROP.parent / "testdata/front-ends"
EXAMPLE = INTEROP.parent / "examples/front-end"
PAGE = ["node", "js/page.mjs"]
QUESTION = "When does the ferry leave?"
ANSWER = "The ferry leaves pier four at noon, so come early and bring your ticket."
EDITS = 600


def job_for(path):
    """Returns what a client is sent and answered, to read a file."""
    if path.suffix == ".sse":
        return {"body": path.read_bytes().decode(), "texts": [QUESTION]}
    [entry] = json.loads(path.read_text())["log"]["entries"]
    sent = json.loads(entry["request"].get("postData", {"text": "{}"})["text"])
    asked = {"messages": sent["messages"]} if "messages" in sent else {"texts": [QUESTION]}
    return {"body": entry["response"]["content"]["text"]} | asked


def differences(paths):
    """Lists where `--clients`, or an error that a finding quotes, differs from the real client."""
    runs = {}
    for checked in a2alab("check", "--clients", *paths)[1]["runs"]:
        runs.setdefault(checked["source"], []).append(checked)
    # A file that is read as two responses is not what the client would be sent.
    single = [(path, runs[str(path)][0]) for path in paths if len(runs.get(str(path), [])) == 1]
    views = [(path, checked, view) for path, checked in single for view in checked["clients"]]
    outcomes = outcomes_of(
        PAGE, [job_for(path) | {"client": view["client"]} for path, _, view in views]
    )
    assert len(views) > len(paths) and {bool(it["error"]) for it in outcomes} == {True, False}
    found = []
    for (path, checked, view), real in zip(views, outcomes, strict=True):
        shown = "\n\n".join(real["texts"])
        # The text of earlier turns is no part of the answer.
        same_text = shown == view["text"] or (path.suffix == ".har" and shown.endswith(view["text"]))
        quoted = re.fullmatch(r'it throws "(.*)"', view["error"] or "")
        same_error = quoted[1] in (real["error"] or "") if quoted else not real["error"]
        is_reported = not real["error"] or checked["findings"]
        if not (same_text and same_error and is_reported):
            found.append(f"{path.name}: predicted {view}, but got {real}")
    return found


def test_predictions_match_the_real_clients_on_the_cases():
    paths = [*CASES.glob("*.sse"), *CASES.glob("*.har")]
    assert not (found := differences(paths)), "\n".join(found)


def edit_once(events, chance):
    """Removes, repeats or moves an event, or spoils one of its fields."""
    index = chance.randrange(len(events))
    way = chance.choice(["remove", "repeat", "move", "without", "null", "number"])
    if way in ("remove", "repeat", "move"):
        event = events[index] if way == "repeat" else events.pop(index)
        if way != "remove":
            events.insert(chance.randrange(1, len(events) + 1), event)
    elif events[index].startswith("{"):
        fields = json.loads(events[index])
        key = chance.choice([key for key in fields if key != "type"] or ["timestamp"])
        fields.pop(key, None)
        fields |= {"null": {key: None}, "number": {key: 7}}.get(way, {})
        events[index] = json.dumps(fields)


def test_predictions_match_the_real_clients_on_damaged_streams(tmp_path):
    chance = random.Random(1)
    sound = sorted(path for path in CASES.glob("*--clean--*.sse"))
    paths = [tmp_path / f"{number}.sse" for number in range(EDITS)]
    for path in paths:
        events = re.findall(r"^data: (.*)$", chance.choice(sound).read_text(), re.M)
        edit_once(events, chance)
        path.write_text("".join(f"data: {event}\n\n" for event in events))
    assert not (found := differences(paths)), "\n".join(found)


@pytest.mark.parametrize("client", ["ag-ui", "ai-sdk-7"])
def test_a_page_gets_a_replay_as_a_new_message_each_time(client, tmp_path):
    protocol = client.removesuffix("-7")
    case = {"ag-ui": "ag-ui--clean--text-tool-text", "ai-sdk": "ai-sdk--clean--merged-streams"}[
        protocol
    ]
    with mock(CASES / f"{case}.sse") as url:
        saved = command("trace", url, QUESTION, "--protocol", protocol, "--save", tmp_path / "a.jsonl")
        assert saved.returncode == 0, saved.stdout
    with mock(tmp_path / "a.jsonl") as url:
        [real] = outcomes_of(PAGE, [{"client": client, "url": url, "texts": [QUESTION] * 3}])
    assert real["error"] is None and real["texts"] == real["texts"][:2] * 3


@pytest.mark.parametrize(
    ("way", "expected"),
    [
        ("sound", []),
        ("doubles", ["duplicate-answer"]),
        ("drops", ["text-lost"]),
        ("holds", ["stream-held"]),
    ],
)
def test_what_a_bridge_does_to_the_text_begins_in_the_bridge(way, expected, tmp_path):
    script = tmp_path / "agent.yaml"
    script.write_text(json.dumps({"replies": [{"steps": [{"say": ANSWER}]}]}))
    with mock(script, "--delay", "150ms" if way == "holds" else "5ms") as agent:
        start = [
            "--start",
            shlex.join(["node", str(INTEROP / "js/bridge.mjs")]),
            "--tap",
            f"AGENT_URL={agent}",
        ]
        address = f"http://127.0.0.1:{free_port()}/{way}"
        limits = ["--max-first-content", "100s", "--max-gap", "100s", "--max-total", "100s"]
        report = a2alab("trace", address, QUESTION, "--protocol", "ai-sdk", *start, *limits)[1]
    bridge, peer = report["runs"]
    assert (rules(bridge), rules(peer), peer["parent"]) == (expected, [], 0)
    assert all(finding["origin"] == bridge["service"] for finding in bridge["findings"])


def test_the_example_passes_its_suite_and_bears_its_agents_faults(tmp_path):
    flags = [EXAMPLE, "--var", f"python={PYTHON_V1}"]
    faults = ["--service", "agent", "--fault", "partial-eof,task-failed,empty", "--timeout", "120s"]
    for words in (["test", *flags], ["chaos", *flags, *faults]):
        done = run(*words, cwd=tmp_path, TMPDIR=str(tmp_path))
        assert done.returncode == 0, done.stdout + done.stderr
