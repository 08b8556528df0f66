"""Holds the mirrors of ADK and Strands to the real libraries, and has both call our own agents."""

import contextlib
import json

import pytest

from conftest import mock
from environments import program
from test_mirror import differences, outcomes_of, traced

FRAMEWORKS = ["adk", "strands"]
PIECES = ["Rain ", "until ", "noon."]
WHOLE = "".join(PIECES)
# The shapes in the table of docs/clients.md, and what ADK and Strands get of each.
SHAPES = [
    ([{"chunks": PIECES}, {"chunks": [WHOLE], "append": False}], WHOLE, WHOLE),
    ([{"chunks": [WHOLE]}], WHOLE, WHOLE),
    ([{"chunks": PIECES}, {"status": "completed", "text": WHOLE}], WHOLE, WHOLE),
    ([{"chunks": PIECES}], "noon.", "Rain \nuntil \nnoon."),
    ([{"chunks": [*PIECES, ""]}], "", "Rain \nuntil \nnoon."),
    ([{"chunks": [WHOLE]}, {"status": "completed", "text": "Done."}], "Done.", "Done."),
    ([{"status": "completed", "text": WHOLE}], WHOLE, WHOLE),
    ([{"status": "working", "text": piece} for piece in PIECES], "", ""),
    ([{"message": WHOLE}], WHOLE, WHOLE),
]
# More of what a script can send, which the faults and the saved streams have little of.
OTHER_STEPS = [
    [{"ask": "Which city?"}],
    [{"say": WHOLE}, {"ask": "Which city?"}],
    [{"say": WHOLE}, {"status": "input-required"}],
    [{"status": "auth-required", "text": "Sign in."}],
    [{"say": WHOLE}, {"status": "working", "text": "Tidying up."}],
    [{"say": WHOLE}, {"status": "completed", "text": ""}],
    [{"say": WHOLE}, {"data": {"degrees": 4}}],
    [{"say": WHOLE}, {"data": {"degrees": 4}, "artifact": "figures"}],
    [{"say": WHOLE}, {"say": "See the atlas.", "artifact": "sources"}],
    [{"file": {"name": "a <b>.pdf", "media_type": "application/pdf", "url": "https://example.com/a"}}],
    [{"say": WHOLE}, {"fail": "The model is down."}],
    [{"say": WHOLE}, {"status": "failed"}],
    [{"status": "failed"}],
    [{"status": "rejected", "text": "Not my field."}],
    [{"say": WHOLE}, {"status": "canceled"}],
    [{"error": "Internal error"}],
    [{"end": "close"}],
    [{"say": WHOLE}, {"end": "close"}],
    [{"say": WHOLE}, {"wait": "50ms"}, {"end": "cut"}],
]


def script(folder, steps):
    path = folder / "script.yaml"
    path.write_text(json.dumps({"replies": [{"steps": steps}]}))
    return str(path)


def answers(framework, urls):
    """Returns what the framework gets from each agent, which it finds by its card."""
    requests = [{"url": url, "binding": "", "version": ""} for url in urls]
    outcomes = outcomes_of(program(framework, "caller"), requests)
    return [outcome["error"] or outcome["text"].strip() for outcome in outcomes]


@pytest.fixture(scope="module")
def scripted(tmp_path_factory):
    """The address of a mock for each shape, and then for each of the other scripts."""
    every_script = [steps for steps, *_ in SHAPES] + OTHER_STEPS
    with contextlib.ExitStack() as stack:
        paths = [script(tmp_path_factory.mktemp("script"), steps) for steps in every_script]
        yield [
            (json.dumps(steps), stack.enter_context(mock(path)))
            for steps, path in zip(every_script, paths, strict=True)
        ]


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_predictions_match_the_framework_on_saved_streams(framework, replayed):
    found = differences(framework, program(framework, "caller"), replayed)
    assert not found, "\n".join(found)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_predictions_match_the_framework_on_the_mock(framework, mocked, scripted):
    streams = mocked + [stream for name, url in scripted for stream in traced(name, url)]
    found = differences(framework, program(framework, "caller"), streams)
    assert not found, "\n".join(found)


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_each_shape_gives_what_the_docs_say(framework, scripted):
    urls = [url for _, url in scripted[: len(SHAPES)]]
    expected = [texts[FRAMEWORKS.index(framework)] for _, *texts in SHAPES]
    assert answers(framework, urls) == expected


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_framework_calls_our_own_agents(framework, tmp_path):
    config = tmp_path / "host.yaml"
    config.write_text(json.dumps({"model": {"script": {"replies": [{"chunks": PIECES}]}}}))
    with (
        mock() as built_in,
        mock(str(config), "--db", str(tmp_path / "host.db"), command="serve") as served,
    ):
        from_mock, from_serve = answers(framework, [built_in, served])
    # The mock sends plain pieces, as most agents do, so it shows what a caller makes of those.
    assert from_mock.endswith("fjord.")
    assert from_serve == WHOLE
