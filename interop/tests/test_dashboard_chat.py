"""The dashboard's chat does only what the user asks, and loses nothing of theirs."""

import json
import re

import pytest
from dashboard import ANSWER, downloaded, drop, press, region, say, script
from playwright.sync_api import expect

from conftest import a2alab


def double_click(page, name, until):
    """Clicks twice on one spot. The second click comes as soon as the first has had its effect."""
    button = page.get_by_role("button", name=name)
    expect(button).to_be_enabled()
    box = button.bounding_box()
    spot = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
    clicks = """([[x, y], until]) => new Promise(done => {
        const click = () => document.elementFromPoint(x, y).closest("button")?.click()
        new MutationObserver((_, observer) => {
            if (!document.querySelector(".conversation").innerHTML.includes(until)) return
            observer.disconnect()
            click()
            done()
        }).observe(document.body, {subtree: true, childList: true, attributes: true})
        click()
    })"""
    page.evaluate(clicks, [spot, until])


def test_a_new_conversation_shows_nothing_of_the_old_one(start, visit, tmp_path):
    agent = start("mock", script(tmp_path, {"chunks": ["You said {{message}}."]}))
    page = visit(start("ui", "--url", agent))
    reply = say(page, "apples")
    reply.get_by_role("button", name="no findings").click()
    press(page, "New conversation")
    expect(page.get_by_role("log")).to_contain_text("Say something")
    say(page, "pears")
    expect(page.locator(".chunks")).to_have_text("You said pears.")
    press(page, "History")
    expect(region(page, "History")).to_contain_text("pears")
    press(page, "New conversation")
    press(page, "History")
    expect(region(page, "History")).to_contain_text("holds nothing")


def test_history_keeps_text_before_the_question_that_followed_it(start, visit, tmp_path):
    steps = [
        {"say": "I can look that up."},
        {"ask": "Which city?"},
        {"say": "It is sunny.", "artifact": "b"},
    ]
    page = visit(start("ui", "--url", start("mock", script(tmp_path, *steps))))
    expect(say(page, "Weather")).to_contain_text("Which city?")
    expect(say(page, "Oslo")).to_contain_text("completed")
    said = ["Weather", "I can look that up.", "Which city?", "Oslo", "It is sunny."]
    press(page, "History")
    expect(region(page, "History").locator(".entry p")).to_have_text(said)
    assert [it["content"] for it in json.loads(downloaded(page, "Export"))["messages"]] == said


def test_markdown_has_its_tables_entities_and_links(start, visit, tmp_path):
    chunks = [
        "| a | b |\r",
        "\n| - | - |\r\n| 1 | 2 |\r\n\r\n",
        "&copy; &#8212; [it][x] &#x202e;\r\n\r\n[x]: http://127.0.0.1:9/",
    ]
    page = visit(start("ui", "--url", start("mock", script(tmp_path, {"chunks": chunks}))))
    reply = say(page, "Hello")
    expect(reply).to_contain_text("completed")
    press(page, "Markdown")
    for view in (reply, region(page, "Answer")):
        expect(view.get_by_role("cell")).to_have_text(["1", "2"])
        expect(view.locator(".markdown > p")).to_have_text(["© — it &#x202e;"])
        assert not re.search(r"\\r|\[x\]", view.inner_text())


def test_a_double_click_approves_one_call(start, visit, tmp_path):
    calls = [{"name": "note", "arguments": {"text": text}} for text in ("first", "later")]
    model = {"script": {"replies": [{"tool_calls": calls}, {"text": "Done."}]}}
    tools = {"note": {"description": "Takes a note.", "result": "taken"}}
    (tmp_path / "host.yaml").write_text(json.dumps({"model": model, "tools": tools}))
    agent = start("serve", tmp_path / "host.yaml", "--db", ":memory:", "--confirm-tools")
    page = visit(start("ui", "--url", agent))
    reply = say(page, "Hello")
    expect(region(page, "Tool call")).to_contain_text("first")
    # The next call's button may land on the same spot, so it is pressed wherever it appears.
    page.evaluate("""() => new MutationObserver((_, observer) => {
        if (!document.querySelector(".approval")?.textContent.includes("later")) return
        observer.disconnect()
        document.querySelector(".approval .primary").click()
    }).observe(document.body, {subtree: true, childList: true})""")
    press(page, "Approve")
    expect(region(page, "Tool call")).to_contain_text("later")
    press(page, "Deny")
    expect(reply).to_contain_text(re.compile("note: approved.*note: denied.*Done"))


def test_a_double_click_on_send_does_not_cancel(start, visit, tmp_path):
    page = visit(start("ui", "--url", start("mock", script(tmp_path, {"wait": "1s"}, {"say": ANSWER}))))
    page.get_by_label("Message").fill("Hello")
    double_click(page, "Send", until='aria-label="Cancel"')
    expect(page.locator(".reply")).to_contain_text(re.compile(f"{ANSWER}.*completed"))


@pytest.mark.parametrize(
    "agent",
    [
        ["serve", "--db", ":memory:", "--confirm-tools"],
        ["mock", "--dialect", "nova", "--tool-call", "echo"],
    ],
    ids=["serve", "nova"],
)
def test_a_persons_time_is_not_the_agents(start, visit, agent):
    page = visit(start("ui", "--url", start(*agent), "--timeout", "3s"))
    reply = say(page, "echo this")
    expect(region(page, "Tool call")).to_be_visible()
    page.wait_for_timeout(3500)
    press(page, "Approve")
    expect(reply).to_contain_text("completed")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_conversation_outlives_an_error_and_is_saved(start, visit, tmp_path):
    replies = [
        {"when": {"equals": "Wait"}, "steps": [{"say": "Begun"}, {"wait": "10m"}]},
        {"when": {"equals": "Ask"}, "steps": [{"ask": "Which city?"}, {"say": "It is sunny."}]},
    ]
    (tmp_path / "agent.yaml").write_text(json.dumps({"replies": replies}))
    agent = start("mock", tmp_path / "agent.yaml", "--token", "open-sesame")
    flags = ["--token", "open-sesame", "--timeout", "2s", "--save", tmp_path / "runs"]
    page = visit(start("ui", "--url", agent, *flags))

    def use_token(token):
        page.get_by_label("Bearer token").fill(token)
        press(page, "Use it")

    expect(say(page, "Wait")).to_contain_text(re.compile("timed out.*start `?a2alab ui"))
    expect(say(page, "Ask")).to_contain_text("Which city?")
    press(page, "Change the token")
    use_token("open-barley")
    expect(page.get_by_text("its token is wrong")).to_be_visible()
    refused = say(page, "Oslo").get_by_role("alert")
    expect(refused).to_contain_text("bearer token")
    expect(refused).not_to_contain_text("--token")
    use_token("open-sesame")
    expect(page.get_by_text("its token is wrong")).to_be_hidden()
    expect(say(page, "Oslo")).to_contain_text(re.compile("It is sunny.*completed"))

    waited, asked, _, answered = a2alab("check", tmp_path / "runs")[1]["runs"]
    assert waited["context_id"] == asked["context_id"] == answered["context_id"]
    assert waited["task_id"] != asked["task_id"] == answered["task_id"]
    assert not any("open-sesame" in path.read_text() for path in (tmp_path / "runs").iterdir())


def test_a_followed_folder_does_not_double_the_runs_that_are_saved_in_it(start, visit, captures):
    folder = captures[0].parent
    page = visit(start("ui", folder, "--url", start("mock"), "--save", folder))
    expect(say(page, "Hello")).to_contain_text("completed")
    # Once a later file shows, the saved one has been listed too.
    (folder / "later.jsonl").write_text(captures[0].read_text())
    expect(page.get_by_role("link", name="later.jsonl")).to_be_visible()
    expect(page.locator(".runs .item")).to_have_count(4)


def test_a_draft_outlives_a_visit_to_a_run_and_a_reload(start, visit, captures):
    page = visit(start("ui", captures[0], "--url", start("mock")))
    page.get_by_label("Message").fill("Read this")
    drop(page, {"note.txt": "Hello"}, target=".composer textarea")
    page.get_by_role("link", name="good.jsonl").click()
    expect(page.locator(".chunks")).to_have_text(ANSWER)
    for leave in (page.go_back, page.reload):
        leave()
        expect(page.get_by_label("Message")).to_have_value("Read this")
        expect(page.locator(".composer")).to_contain_text("note.txt")
    press(page, "Send")
    expect(page.locator(".said")).to_contain_text("note.txt")
    page.reload()
    expect(page.get_by_label("Message")).to_have_value("")


def test_a_broken_stream_is_not_buried_under_its_retries(start, visit, tmp_path):
    steps = [{"say": "Half an answer"}, {"end": "cut"}]
    page = visit(start("ui", "--url", start("mock", script(tmp_path, *steps)), "--timeout", "4s"))
    expect(say(page, "Hello")).to_contain_text("timed out")
    assert page.locator(".runs .item").count() <= 3
    expect(page.locator(".reply footer button").first).to_have_attribute("aria-pressed", "true")


def test_escape_cancels_after_a_word_was_clicked(start, visit, tmp_path):
    agent = start("mock", script(tmp_path, {"say": "Half an answer"}, {"wait": "10m"}))
    page = visit(start("ui", "--url", agent, "--save", tmp_path / "runs"))
    reply = say(page, "Hello")
    page.locator(".chunks").get_by_text("Half").click()
    page.keyboard.press("Escape")
    expect(page.locator(".pill")).to_contain_text("canceled")
    expect(reply).to_contain_text("canceled")
    assert a2alab("check", tmp_path / "runs")[1]["runs"][0]["state"] == "canceled"


def test_a_question_can_be_given_up(start, visit, tmp_path):
    agent = start("mock", script(tmp_path, {"ask": "Which city?"}, {"say": "It is sunny."}))
    page = visit(start("ui", "--url", agent))
    reply = say(page, "Weather")
    press(page, "Give up this task")
    expect(reply).to_contain_text("canceled")
    expect(say(page, "Weather")).to_contain_text("Which city?")


def test_a_cancel_shows_while_it_is_under_way(start, visit, tmp_path):
    # A blocking send names no task, so the cancel waits for one.
    (tmp_path / "agent.yaml").write_text(
        json.dumps(
            {"card": {"capabilities": {"streaming": False}}, "replies": [{"steps": [{"wait": "10m"}]}]}
        )
    )
    page = visit(start("ui", "--url", start("mock", tmp_path / "agent.yaml")))
    reply = say(page, "Hello")
    press(page, "Cancel")
    expect(reply).to_contain_text("Canceling")
