"""The dashboard shows runs as they happened, and leads to those that went wrong."""

import json
import os
import re

from dashboard import drop, press, region, script
from playwright.sync_api import expect

from conftest import command


def timed_capture(events, end_us, how, message="Hello", second=0, service=None):
    """A 0.3 stream whose `events` are pairs of a time in microseconds and a result."""
    parts = [{"kind": "text", "text": message}]
    sent = {"kind": "message", "messageId": f"m{second}", "role": "user", "parts": parts}
    body = {"jsonrpc": "2.0", "id": 1, "method": "message/stream", "params": {"message": sent}}
    started = f"2026-01-01T{second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}Z"
    request = {"started": started, "method": "POST", "url": "http://agent/", "body": json.dumps(body)}
    stream = [["content-type", "text/event-stream"]]
    frames = [(us, json.dumps({"jsonrpc": "2.0", "id": 1, "result": result})) for us, result in events]
    records = [
        {"kind": "capture", "version": 1, "written_by": "a test"},
        {"kind": "request", **request, "headers": [["content-type", "application/json"]]}
        | ({"service": service} if service else {}),
        {"kind": "response", "us": 0, "http": "HTTP/1.1", "status": 200, "headers": stream},
        *({"kind": "chunk", "us": us, "text": f"data: {frame}\n\n"} for us, frame in frames),
        {"kind": "end", "us": end_us, "how": how},
    ]
    return "".join(json.dumps(record) + "\n" for record in records)


def reply(text, at_us=1000, task="t"):
    ids = {"taskId": task, "contextId": f"of-{task}"}
    artifact = {"artifactId": "a", "parts": [{"kind": "text", "text": text}]}
    results = [
        {"kind": "task", "id": task, "contextId": ids["contextId"], "status": {"state": "working"}},
        {"kind": "artifact-update", **ids, "artifact": artifact, "lastChunk": True},
        {"kind": "status-update", **ids, "status": {"state": "completed"}, "final": True},
    ]
    return [(at_us, result) for result in results]


def write_calls(folder, count, faulty):
    """Writes a capture for each call, the oldest first. `faulty` has the answers of some, by number."""
    folder.mkdir(exist_ok=True)
    for number in range(count):
        took = 1000 * (number % 97 + 1)
        events = reply(faulty.get(number, "It is sunny."), took, f"t{number}")
        text = timed_capture(
            events, took, "closed", f"Question {number}", number, "desk" if number % 2 else "shop"
        )
        (folder / f"{number:04}.jsonl").write_text(text)
        os.utime(folder / f"{number:04}.jsonl", (number, number))
    return folder


def wind_to(page, share):
    slider = page.get_by_role("slider")
    slider.click(position={"x": slider.bounding_box()["width"] * share, "y": 20})
    expect(page.locator(".answer .body")).to_have_attribute("aria-busy", "false")


def test_a_moment_is_a_time(start, visit, tmp_path):
    (tmp_path / "late.jsonl").write_text(
        timed_capture(reply("It is sunny.", 2_000_000), 2_001_000, "closed")
    )
    page = visit(start("ui", tmp_path / "late.jsonl"))
    expect(region(page, "Timeline")).to_contain_text("2 s of silence")
    press(page, "Clients")
    wind_to(page, 0.5)
    expect(region(page, "python-0.3")).to_contain_text("shows nothing")

    (tmp_path / "cut.jsonl").write_text(timed_capture(reply("It is")[:2], 3_001_000, "cut"))
    page = visit(start("ui", tmp_path / "cut.jsonl"))
    expect(region(page, "Timeline")).to_contain_text("3 s of silence")
    press(page, "Clients")
    expect(region(page, "python-0.3")).to_contain_text("the connection breaks")
    wind_to(page, 0.5)
    expect(region(page, "python-0.3")).to_have_text(re.compile("shows the answer.*It is$"))
    expect(region(page, "final-task")).to_contain_text("shows nothing")


def test_files_get_the_verdict_of_the_command(start, visit, tmp_path):
    messages = ["One", "Two", "Three"]
    for name, faulty in (("old", None), ("new", "Two")):
        (tmp_path / name).mkdir()
        replies = [
            {"when": {"equals": it}, "steps": [{"say": "Yes<|im_end|>" if it == faulty else "Yes"}]}
            for it in messages
        ]
        (tmp_path / "agent.yaml").write_text(json.dumps({"replies": replies}))
        command(
            "trace",
            start("mock", tmp_path / "agent.yaml"),
            *messages,
            "--save",
            tmp_path / name / "run.jsonl",
        )
    files = [tmp_path / name / "run.jsonl" for name in ("old", "new")]
    assert "B is worse than A" in command("compare", *files).stdout

    page = visit(start("ui", *files))
    rows = page.get_by_role("table").get_by_role("link")
    expect(rows.first).to_contain_text(re.compile("Two.*new/run.jsonl #2"))
    page.get_by_role("link", name="Compare").click()
    expect(region(page, "Verdict")).to_contain_text("B is worse than A")
    expect(page.locator(".of-message > summary")).to_have_text(
        [re.compile(it) for it in ("is worse.*Two", "One", "Three")]
    )

    page.keyboard.press("n")
    press(page, "Compare with another run")
    expect(region(page, "Verdict")).to_contain_text(re.compile("B is worse than A.*marker-leak"))
    expect(page.get_by_label("Run A").locator(":checked")).to_contain_text("old/run.jsonl #2")
    page.evaluate("location.hash = '#/compare/1/999'")
    expect(page.get_by_text("Run B is not open")).to_be_visible()


def test_a_pair_stays_while_a_folder_grows(start, visit, tmp_path):
    page = visit(start("ui", write_calls(tmp_path / "calls", 2, {})))
    page.get_by_role("link", name="Compare").click()
    expect(region(page, "Verdict")).to_be_visible()
    write_calls(tmp_path / "calls", 4, {})
    expect(page.get_by_role("link", name="All runs")).to_contain_text("4")
    expect(page.get_by_label("Run A").locator(":checked")).to_contain_text("Question 0")
    expect(page.get_by_label("Run B").locator(":checked")).to_contain_text("Question 1")


def test_three_faults_among_many_runs_are_on_the_first_screen(start, visit, tmp_path):
    faulty = {3: "Sunny<|im_end|>", 40: "Rain<|im_end|>", 300: "(no reply)"}
    page = visit(start("ui", write_calls(tmp_path / "calls", 600, faulty)))
    rows = page.get_by_role("table").get_by_role("link")
    # The two oldest faults are older than the newest 500 files.
    expect(page.get_by_role("group", name="Verdict")).to_contain_text(
        re.compile("502 in all.*3 failed.*499 passed")
    )
    for index, number in enumerate([300, 40, 3]):
        expect(rows.nth(index)).to_contain_text(f"Question {number}")
        expect(rows.nth(index)).to_be_in_viewport()
    shapes = [
        page.get_by_role("img", name=word).first.locator("path").get_attribute("d")
        for word in ("failed", "passed")
    ]
    assert shapes[0] != shapes[1]

    page.get_by_label("Rule").select_option("marker-leak")
    expect(rows).to_have_count(2)
    page.get_by_label("Service").select_option("desk")
    expect(rows).to_have_text([re.compile("Question 3")])
    page.get_by_label("Search").fill("nothing has this")
    press(page, "Clear the filters")
    page.get_by_label("Search").fill("question 59")
    expect(rows).to_have_count(15)
    page.get_by_label("Search").fill("")
    press(page, "Took")
    expect(page.locator("td.took").first).to_have_text("97 ms")
    press(page, "3 failed")
    press(page, "Group by rule")
    expect(page.locator("tbody th")).to_have_text(["marker-leak 2 runs", "empty-answer 1 run"])

    for key, number in (("n", 40), ("n", 300), ("n", 3), ("p", 300)):
        page.keyboard.press(key)
        expect(page.locator("main header p").first).to_have_text(f"Question {number}")


def test_every_chunk_of_a_bad_word_leads_to_its_finding(start, visit, tmp_path):
    agent = start("mock", script(tmp_path, {"chunks": ["Sunny.", "<|im", "_end", "|>", "Bye."]}))
    command("trace", agent, "Hello", "--save", tmp_path / "run.jsonl")
    page = visit(start("ui", tmp_path / "run.jsonl"))
    finding = page.get_by_role("article", name="marker-leak")
    for chunk, leads in (("Bye", "false"), ("_end", "true"), ("Sunny", "false"), ("|>", "true")):
        page.locator(".chunks").get_by_text(chunk).click()
        expect(finding).to_have_attribute("aria-current", leads)


def test_every_bad_file_is_named_and_the_notes_cover_nothing_and_go(start, visit):
    page = visit(start("ui"))
    expect(page.get_by_label("Address")).to_be_visible()
    page.clock.install()
    drop(page, {"one.html": "<html>Hello</html>", "two.html": "<html>Hello</html>"})
    alerts = page.get_by_role("alert")
    expect(alerts).to_have_text([re.compile("one.html"), re.compile("two.html")])
    main = page.locator("main").bounding_box()
    assert alerts.first.bounding_box()["y"] >= main["y"] + main["height"]
    page.clock.fast_forward(30_000)
    expect(alerts).to_have_count(0)


def test_the_sidebar_keeps_its_runs_in_view_beside_many_agents(start, visit, captures):
    agent, url = start("mock"), start("ui", captures[0])
    page = visit(url, viewport={"width": 1200, "height": 600})
    origin, _, token = url.partition("#token=")
    for _ in range(20):
        page.request.post(
            f"{origin}api/chats", data={"address": agent}, headers={"authorization": f"Bearer {token}"}
        )
    expect(page.get_by_role("link", name="a2alab mock")).to_have_count(20)
    expect(page.get_by_role("link", name="good.jsonl")).to_be_in_viewport()


def test_a_report_of_many_runs_opens_on_its_failures(browser, tmp_path):
    calls = write_calls(tmp_path / "calls", 204, {150: "Sunny<|im_end|>"})
    assert command("check", calls, "-o", tmp_path / "r.html", "-o", tmp_path / "r.md").returncode == 1
    assert re.findall("^### (.)", (tmp_path / "r.md").read_text(), re.M)[0] == "❌"
    with browser.new_page() as page:
        page.goto((tmp_path / "r.html").as_uri())
        assert page.evaluate("document.body.scrollHeight") < 3000
        page.get_by_role("link", name="0150.jsonl").click()
        expect(page.locator(":target .finding")).to_contain_text("event 2, at 54 ms")
        expect(page.locator(":target .plot .fault text")).to_have_text("marker-leak")


def test_the_report_of_a_suite_says_when_a_case_went_wrong(browser, tmp_path):
    steps = [{"wait": "200ms"}, {"chunks": ["Sunny", "<|im_end|>"]}]
    suite = {
        "services": {"agent": {"mock": {"replies": [{"steps": steps}]}}},
        "cases": [{"name": "weather", "send": "How is it?"}],
    }
    (tmp_path / "a2alab.yaml").write_text(json.dumps(suite))
    assert command("test", "-o", "r.html", cwd=tmp_path).returncode == 1
    with browser.new_page() as page:
        page.goto((tmp_path / "r.html").as_uri())
        page.get_by_role("link", name="weather").click()
        expect(page.locator(":target .message")).to_have_text("How is it?")
        expect(page.locator(":target .where")).to_have_text(re.compile(r"event \d+, at \d"))
        expect(page.locator(":target .plot .fault text")).to_have_text("marker-leak")
