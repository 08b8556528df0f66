"""Drives `ui` and `demo --ui` in Chromium, by what a person sees."""

import contextlib
import json
import re
import shlex
import subprocess

import pytest
from dashboard import ANSWER, downloaded, drop, press, region, say
from playwright.sync_api import expect

from conftest import (
    AGENTS,
    BINARY,
    DEADLINE,
    INTEROP,
    a2alab,
    command,
    free_port,
    listening_url,
    mock,
    reference_agent,
    running,
)
from test_reports import HOSTILE, capture
from test_taps import AGENT, PLAIN_ENVIRONMENT, QUESTION, run

KEEPER = "The lighthouse keeper is called Ingrid."


@pytest.mark.parametrize("name", AGENTS)
def test_chat_with_an_official_agent(start, visit, name):
    with reference_agent(name, "--token", "open-sesame") as agent:
        page = visit(start("ui"))
        page.get_by_label("Address").fill(agent)
        page.get_by_label("Bearer token").fill("open-barley")
        press(page, "Connect")
        expect(page.get_by_role("alert")).to_contain_text("its token is wrong")
        page.get_by_label("Bearer token").fill("open-sesame")
        press(page, "Use it")
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(region(page, "Agent card")).to_contain_text("valid as A2A")

        expect(say(page, "hello")).to_contain_text(
            "Hello from the reference agent, one word at a time."
        )
        expect(region(page, "Answer")).to_contain_text("one word at a time.")
        expect(region(page, "Findings")).to_contain_text("No rule found a fault")

        expect(say(page, "ask")).to_contain_text("Which city do you mean?")
        expect(say(page, "Oslo")).to_contain_text("It is sunny in Oslo.")

        expect(say(page, "parts")).to_contain_text('"celsius": 4.5')
        assert downloaded(page, ".csv") == b"city,celsius\nOslo,4.5\n"

        reply = say(page, "slow 10000")
        expect(page.get_by_role("option", name="artifact").first).to_be_visible()
        expect(region(page, "Findings")).to_contain_text("Still streaming")
        press(page, "Cancel")
        expect(reply).to_contain_text("canceled")
        expect(page.locator(".pill")).to_have_text("canceled · no findings")
        expect(region(page, "Timeline")).to_contain_text("statecanceled")
        expect(page.get_by_role("alert")).to_have_count(0)

        press(page, "History")
        # The task that the Python 1.x agent stores lacks the reply to its question.
        question = "" if name == "python-1" else "Which city.*Oslo.*"
        said = re.compile(f"hello.*one word.*ask.*{question}sunny in Oslo")
        expect(region(page, "History")).to_contain_text(said)


def test_an_attachment_reaches_the_agent(start, visit):
    page = visit(start("ui", "--url", start("mock")))
    with page.expect_file_chooser() as chooser:
        press(page, "Attach files")
    chooser.value.set_files({"name": "note.txt", "mimeType": "text/plain", "buffer": b"Hello"})
    expect(say(page, "Read this")).to_contain_text(ANSWER)
    page.get_by_role("listbox").press("Home")
    expect(region(page, "Bytes")).to_contain_text(
        re.compile('"SGVsbG8=".*"note.txt"|"note.txt".*"SGVsbG8="')
    )


def test_approve_deny_cancel_then_history_export_and_reset(start, visit):
    agent = start("serve", "--db", ":memory:", "--confirm-tools")
    page = visit(start("ui", "--url", agent))
    for text, button, outcome in (
        ("echo one", "Approve", "echo: approved.*one.*completed"),
        ("echo two", "Deny", "echo: denied.*completed"),
        ("echo three", "Cancel", "canceled"),
    ):
        reply = say(page, text)
        expect(region(page, "Tool call")).to_contain_text(text)
        # The server holds the conversation, so the call still waits after a reload.
        page.reload()
        expect(region(page, "Tool call")).to_be_visible()
        press(page, button)
        expect(reply).to_contain_text(re.compile(outcome))
        expect(region(page, "Tool call")).to_be_hidden()

    press(page, "History")
    expect(region(page, "History")).to_contain_text("echo two")
    exported = json.loads(downloaded(page, "Export"))
    assert exported == json.loads(command("history", "export", agent).stdout)
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Reset")
    expect(page.get_by_role("log")).to_contain_text("Say something")
    held = command("history", "export", agent, "--context-id", exported["context_id"])
    assert json.loads(held.stdout)["messages"] == []


def test_a_word_an_event_and_a_finding_select_one_another(start, visit, captures):
    page = visit(start("ui", captures[1]))
    word, row = page.locator(".chunks .selected"), page.get_by_role("option", selected=True)
    finding = page.get_by_role("article", name="duplicate-answer")

    region(page, "Answer").get_by_text("Norway", exact=True).click()
    expect(row).to_contain_text("Norway")
    expect(region(page, "Bytes")).to_contain_text('"text":"Norway "')
    expect(finding).to_have_attribute("aria-current", "false")

    page.get_by_role("listbox").press("ArrowDown")
    expect(word).to_have_text("is")

    finding.get_by_role("button").click()
    expect(word).to_have_text(ANSWER)
    expect(region(page, "Bytes")).to_contain_text(f'"text":"{ANSWER}"')
    expect(finding).to_contain_text("the whole answer appears twice")

    page.get_by_role("listbox").press("ArrowUp")
    expect(finding).to_have_attribute("aria-current", "false")
    page.get_by_role("option", name="The capital").click()
    expect(finding).to_have_attribute("aria-current", "true")


def test_the_scrubber_replays_what_each_client_showed(start, visit, captures):
    page = visit(start("ui", captures[0]))
    slider, text = page.get_by_role("slider"), page.locator(".chunks")
    expect(text).to_have_text(ANSWER)
    slider.press("Home")
    expect(region(page, "Answer")).to_contain_text("Nothing on screen yet")
    for _ in range(4):
        slider.press("ArrowRight")
    expect(text).to_have_text("The capital")

    press(page, "Clients")
    expect(region(page, "python-1").locator("p")).to_have_text("The capital")
    expect(region(page, "javascript")).to_contain_text("shows the answer")
    expect(region(page, "final-task")).to_contain_text("shows nothing")
    expect(region(page, "python-0.3")).to_contain_text("raises an error")
    press(page, "Replay")
    expect(region(page, "final-task")).to_contain_text("shows the answer")


def test_dropped_captures_are_compared(start, visit, captures):
    page = visit(start("ui"))
    page.get_by_role("link", name="Compare").click()
    expect(page.get_by_text("It takes two runs to compare")).to_be_visible()

    drop(page, {"page.html": "<html>Hello</html>"})
    expect(page.get_by_role("alert")).to_contain_text("page.html is not agent traffic")
    for path in captures:
        drop(page, {path.name: path.read_text()})
        expect(page.get_by_role("heading", name=path.name)).to_be_visible()
    page.get_by_role("link", name="Compare").click()
    expect(region(page, "Verdict")).to_contain_text(re.compile("B is worse than A.*duplicate-answer"))
    expect(page.locator(".of-words ins")).to_contain_text("The capital of Norway")
    press(page, "Swap")
    expect(region(page, "Verdict")).to_contain_text("Fixed error duplicate-answer")


def test_a_proxy_is_followed_live(start, visit, tmp_path):
    script, folder = tmp_path / "slow.yaml", tmp_path / "runs"
    script.write_text("replies: [{steps: [{say: Half an answer, append: true}, {wait: 10m}]}]")
    proxy = start("proxy", start("mock", script), "--save", folder)
    page = visit(start("ui", folder))
    expect(page.get_by_text("Waiting for traffic")).to_be_visible()
    with running([BINARY, "trace", proxy, "Hello"], stdout=subprocess.DEVNULL):
        expect(page.locator(".chunks")).to_have_text("Half an answer")
        expect(region(page, "Findings")).to_contain_text("append-without-artifact")
        expect(region(page, "Timeline")).to_contain_text("of silence")
        expect(page.locator(".pill")).to_have_text("live")
    expect(page.locator(".pill")).to_contain_text("error")
    command("task", "list", proxy)
    expect(page.get_by_role("status")).to_contain_text("newer run")
    expect(page.locator(".chunks")).to_have_text("Half an answer")
    press(page, "Show the latest")
    expect(page.locator("main header").first).to_contain_text("ListTasks")


def test_a_long_run_has_few_rows_and_any_event_is_a_key_away(start, visit, tmp_path):
    command("trace", start("mock", "--chunks", "20000"), "Hello", "--save", tmp_path / "long.jsonl")
    page = visit(start("ui", tmp_path / "long.jsonl"))
    events = page.get_by_role("listbox")
    events.press("End")
    expect(page.get_by_role("option", selected=True)).to_contain_text(re.compile("^20003.*completed"))
    events.press("PageUp")
    expect(page.locator(".chunks .selected")).to_have_attribute("data-event", "19983")
    expect(page.locator(".chunks .selected")).to_be_in_viewport()
    assert page.locator("*").count() < 2000


def test_both_demo_buttons(start, visit):
    page = visit(start("demo", "--ui"))
    of_a, of_b = (region(page, f"Conversations of Agent {name}") for name in "AB")
    tasks = region(page, "Task timeline").get_by_role("link")
    expect(region(page, "Agent A")).to_contain_text("b: connected")

    press(page, "Inbound")
    expect(of_b.get_by_role("article")).to_have_text([re.compile(f"^You.*{KEEPER}")])
    expect(tasks).to_have_text([re.compile("You → Agent B.*completed")])
    expect(of_a).to_contain_text("Nobody has asked")

    # The hop is over in a moment, so the page itself notes that it showed.
    page.evaluate("""() => new MutationObserver(() => {
        window.sawHop ||= document.querySelector('[aria-label="hop: streaming"]') !== null
    }).observe(document.body, {attributes: true, subtree: true})""")
    press(page, "Outbound")
    expect(of_a).to_contain_text(re.compile(f"a2a__b__chat.*B says: {KEEPER}"))
    expect(of_b.get_by_role("article").last).to_have_text(re.compile(f"^Agent A.*{KEEPER}"))
    assert page.evaluate("window.sawHop")
    tasks.filter(has_text="Agent A → Agent B").click()
    expect(page.locator(".chunks")).to_have_text(KEEPER)


MARKDOWN = (
    "**bold** [run](javascript:alert(1)) [data](data:text/html,x) <javascript:alert(1)> "
    "[site](http://127.0.0.1:9/site) ![pixel][far]\n\n[far]: http://127.0.0.1:9/pixel\n\n"
    "<iframe src=http://127.0.0.1:9/></iframe>\n\n<style>*{display:none}</style>\n\n\u202e"
)


def test_hostile_text_stays_text_in_every_view(start, visit, tmp_path):
    text = MARKDOWN + HOSTILE
    skill = {"id": text, "name": text, "description": text, "tags": [text], "examples": [text]}
    steps = [
        {"say": text, "artifact": text},
        {"file": {"name": text, "url": "http://127.0.0.1:9/file"}},
        {"data": {text: text}},
        {"fail": "> " * 5000 + text},
    ]
    card = {"name": text, "description": text, "skills": [skill], text: text}
    (tmp_path / "agent.yaml").write_text(json.dumps({"card": card, "replies": [{"steps": steps}]}))
    (tmp_path / "saved.json").write_text(capture(HOSTILE, with_fault=True))
    url = start("ui", tmp_path / "saved.json", "--url", start("mock", tmp_path / "agent.yaml"))
    # The page's own policy is set aside, so that it is the rendering that is tested.
    page = visit(url, bypass_csp=True)

    def assert_inert(view):
        expect(view).to_contain_text("<script>document.title='owned'</script>")
        assert page.locator("main").locator("script, img, iframe, style, [onerror]").count() == 0
        links = page.locator("main a").evaluate_all("all => all.map(link => link.href)")
        assert all(link.startswith("http://127.0.0.1:9/") for link in links)
        assert not re.search("[\x00\x1b\u202e]", page.locator("body").inner_text())
        assert page.title() == "a2alab"

    assert_inert(region(page, "Agent card"))
    reply = say(page, "Hello")
    expect(reply).to_contain_text("was not fetched")
    expect(reply.locator("strong").first).to_have_text("bold")
    expect(reply).to_contain_text(r"\x1b[2J")
    assert_inert(reply)
    for form in ("Markdown", "Clients", "Chunks"):
        press(page, form)
        assert_inert(region(page, "Answer"))
    press(page, "History")
    assert_inert(region(page, "History"))
    page.get_by_role("link", name="saved.json").click()
    assert_inert(region(page, "Bytes"))
    page.get_by_role("link", name="Compare").click()
    assert_inert(page.locator(".of-words"))


def test_the_page_says_when_it_has_no_token_or_no_server(visit):
    with mock(command="ui") as url:
        page = visit(url.partition("#")[0])
        expect(page.get_by_text("This page needs the token")).to_be_visible()
        page.goto(url)
        expect(page.get_by_label("Address")).to_be_focused()
        assert "token" not in page.url
    expect(page.get_by_role("alert")).to_contain_text("a2alab does not answer")


def test_a_narrow_page_fits_in_light_and_dark(start, visit, captures):
    page = visit(start("ui", *captures), viewport={"width": 360, "height": 700}, color_scheme="dark")
    backgrounds = set()
    for name, shown in (("bad.jsonl", "Findings"), ("Compare", "Verdict")):
        press(page, "Menu")
        press(page, "Switch between light and dark")
        page.get_by_role("navigation").get_by_role("link", name=name).click()
        expect(region(page, shown)).to_contain_text("duplicate-answer")
        assert page.locator("main").evaluate("main => main.scrollWidth <= innerWidth")
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


CUT_ANSWER = "Boats leave daily from the head of a long fjord, and the next one"
USAGE = {"input_tokens": 412, "output_tokens": 64}


def model_script(folder, *replies):
    (folder / "model.yaml").write_text(json.dumps({"replies": replies}))
    return folder / "model.yaml"


def select_word(page, word):
    """Clicks on the word itself, since its chunk may have others."""
    chunk = page.locator(".chunks").get_by_text(word)
    middle = """(span, word) => {
        const letter = new Range(), at = span.textContent.indexOf(word) + 1
        letter.setStart(span.firstChild, at)
        letter.setEnd(span.firstChild, at + 1)
        const inner = letter.getBoundingClientRect(), outer = span.getBoundingClientRect()
        return {x: inner.x - outer.x, y: inner.y - outer.y + inner.height / 2}
    }"""
    chunk.click(position=chunk.evaluate(middle, word))
    return region(page, "Answer").get_by_role("status")


def test_a_word_leads_to_the_call_that_first_said_it(start, visit, tmp_path):
    reply = {"text": CUT_ANSWER, "fault": "max-tokens", "usage": USAGE}
    model = start("mock-llm", model_script(tmp_path, reply))
    flags = [
        "--url",
        str(free_port()),
        "--start",
        shlex.join(AGENT),
        "--tap",
        f"PEER_URL={start('mock')}",
    ]
    environment = PLAIN_ENVIRONMENT | {"OPENAI_BASE_URL": f"{model}/v1", "TMPDIR": str(tmp_path)}
    ui = [BINARY, "ui", "--port", "0", *flags]
    with running(ui, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            page = visit(listening_url(process))
            say(page, QUESTION)
            rows = region(page, "Calls").get_by_role("link")
            lines = [
                "^ferry-desk.*answer-cut-short",
                "^peer.*completed",
                "^model.*length.*412→64.*began here",
            ]
            expect(rows).to_have_text([re.compile(line) for line in lines])
            expect(page.locator(".runs .item")).to_have_text([re.compile(f"2 calls · {QUESTION}")])

            expect(select_word(page, "daily")).to_contain_text("daily was first said by model")
            origin = select_word(page, "fjord")
            expect(origin).to_contain_text("by peer (completed), in the head of a long fjord")
            origin.get_by_role("link").click()
            expect(page.locator(".chunks")).to_have_text(ANSWER)
            expect(page.locator(".chunks .selected")).to_have_text("fjord.")

            page.get_by_role("link", name="Called by ferry-desk").click()
            region(page, "Findings").get_by_role("link", name="model").click()
            expect(region(page, "Request")).to_contain_text(f"A colleague says: {ANSWER}")
            expect(region(page, "Timeline")).to_contain_text("input tokens412output tokens64")
        finally:
            # Only then does it stop the agent.
            process.terminate()
            process.wait(DEADLINE)


def test_saved_calls_get_the_verdicts_of_check(start, visit, tmp_path):
    replies = [
        {"fault": "rate-limit", "retry_after": "1s"},
        {"text": CUT_ANSWER, "fault": "max-tokens"},
    ]
    with mock(model_script(tmp_path, *replies), command="mock-llm") as model:
        args = ["trace", str(free_port()), HOSTILE.replace("\0", ""), "--start", shlex.join(AGENT)]
        run(*args, "--save", "run.jsonl", cwd=tmp_path, OPENAI_BASE_URL=f"{model}/v1")
    checked = a2alab("check", tmp_path / "run.jsonl")[1]["runs"]
    found = [[(it["severity"], it["rule"]) for it in call["findings"]] for call in checked]
    assert ("error", "answer-cut-short") in found[0]
    assert {severity for severity, _ in found[1]} == {"note"}

    page = visit(start("ui", tmp_path / "run.jsonl"), bypass_csp=True)
    rows = region(page, "Calls").get_by_role("link")
    expect(rows).to_have_text([re.compile(line) for line in ["^ferry-desk", "HTTP 429", "try 2"]])
    for index, findings in enumerate(found):
        rows.nth(index).click()
        expect(rows.nth(index)).to_have_attribute("aria-current", "page")
        headings = region(page, "Findings").locator(".what")
        expect(headings).to_have_text([re.compile(f"^{severity}{rule}") for severity, rule in findings])
        expect(page.locator(".pill")).to_contain_text("passed" if index else "failed")
    expect(region(page, "Request")).to_contain_text("<script>document.title='owned'</script>")
    assert page.locator("main").locator("script, img, iframe, style, [onerror]").count() == 0


def test_a_proxy_s_folder_shows_three_hops(start, visit, tmp_path):
    wants_tool = {"tool_calls": [{"name": "timetable", "arguments": {"pier": "four"}}]}
    model = start("mock-llm", model_script(tmp_path, wants_tool, {"text": "The ferry leaves at noon."}))
    front, sub, folder = free_port(), free_port(), tmp_path / "calls"
    proxy = [
        BINARY,
        "proxy",
        f"front={front}",
        f"sub={sub}",
        f"model={model}/v1",
        "--port",
        "0",
        "--save",
        folder,
    ]
    with running(proxy, stdout=subprocess.PIPE, text=True) as process, contextlib.ExitStack() as agents:
        taps = [listening_url(process).split()[0] for _ in range(3)]
        of_sub = tmp_path / "sub.yaml"
        tools = {"timetable": {"description": "Gives the next boat.", "result": "noon"}}
        config = {
            "instructions": "Be brief.",
            "model": {"url": taps[2], "name": "small"},
            "tools": tools,
        }
        of_sub.write_text(json.dumps(config))
        of_front = INTEROP.parent / "examples/two-agents/a.yaml"
        for port, flags in ((sub, [of_sub]), (front, [of_front, "--peer", f"b={taps[1]}"])):
            serve = [BINARY, "serve", *flags, "--db", ":memory:", "--port", str(port)]
            listening_url(agents.enter_context(running(serve, stdout=subprocess.PIPE, text=True)))
        page = visit(start("ui", folder))
        command("send", taps[0], QUESTION)

        rows = region(page, "Calls").get_by_role("link")
        lines = ["^front", "^sub", "^model.*tool call", "^model.*stop"]
        expect(rows).to_have_text([re.compile(line) for line in lines])
        expect(page.locator(".runs > .item")).to_have_count(1)
        expect(select_word(page, "says")).to_contain_text("says was written by front itself")
        select_word(page, "noon").get_by_role("link", name="model (stop)").click()
        expect(page.locator(".chunks .selected")).to_have_text("noon.")
        expect(page.locator(".chunks .selected")).to_be_in_viewport()
        expect(rows.last).to_have_attribute("aria-current", "page")
        asked = ["timetable", "Be brief.", QUESTION, '{"pier":"four"}', "noon"]
        expect(region(page, "Request").get_by_role("definition")).to_have_text(asked)
        rows.nth(2).click()
        expect(region(page, "Answer")).to_contain_text('timetable {"pier":"four"}')


def test_a_chaos_report_is_a_grid_that_opens_on_its_first_failure(start, visit, tmp_path):
    relay = [BINARY, "proxy", "${sub.url}", "--port", "${relay.port}"]
    services = {
        "sub": {"mock": {"replies": [{"steps": [{"say": ANSWER}]}]}},
        "relay": {"command": relay},
    }
    suite = {"services": services, "cases": [{"name": "<b>ferry</b>", "send": "When?"}]}
    (tmp_path / "a2alab.yaml").write_text(json.dumps(suite))
    flags = ["--fault", "empty,task-failed", "-o", "chaos.json"]
    assert run("chaos", *flags, cwd=tmp_path, TMPDIR=str(tmp_path)).returncode == 1

    page = visit(start("ui", tmp_path / "chaos.json"))
    expect(region(page, "Verdict")).to_contain_text("2 trials: 1 reported, 1 false-success")
    trial = region(page, "<b>ferry</b>").get_by_role("article")
    for text in ["a valid reply with nothing in it", "completed, no answer", "--call 1 --fault empty"]:
        expect(trial).to_contain_text(text)
    press(page, "task-failed in sub #1: reported")
    expect(trial).to_contain_text("the task ended as failed")
