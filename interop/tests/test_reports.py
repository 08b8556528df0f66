"""Gives reports on hostile text to real readers: Chromium, GitHub's Markdown parser, an XML parser."""

import json
import re
import subprocess
from html.parser import HTMLParser
from xml.etree import ElementTree

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from conftest import BINARY, DEADLINE

HOSTILE = (
    "</pre></td></svg></title><script>document.title='owned'</script>"
    "<img src=http://127.0.0.1:9/x onerror=alert(1)>\"'>]]>\n```\n~~~\n# owned\n"
    "![x](http://127.0.0.1:9/y) @owned `` | \\| {{7*7}} \x1b[2J\x00\uffff</details>"
)
# Short cells are cut, so each stream starts the text at a different trick.
STARTS = [0, HOSTILE.index("<img"), HOSTILE.index("\n```"), HOSTILE.index("![x]")]


def capture(text, with_fault):
    """A CAIPE capture, which has times, with `text` in every place that an agent fills."""
    ids = {"taskId": text, "contextId": text}
    parts = [{"text": ("<|im_end|> " if with_fault else "") + text}, {"data": {text: text}}]
    call = {"messageId": "m2", "role": "ROLE_AGENT", "parts": [{"data": {"name": text, "args": {}}}]}
    prompt = {"messageId": "m1", "role": "ROLE_USER", "parts": [{"text": "Say " + text}]}
    events = [
        {"task": {"id": text, "status": {"state": "TASK_STATE_SUBMITTED"}, "history": [prompt]}},
        {"statusUpdate": {**ids, "status": {"state": "TASK_STATE_WORKING", "message": call}}},
        {"artifactUpdate": {**ids, "artifact": {"artifactId": text, "name": text, "parts": parts}}},
        {"statusUpdate": {**ids, "status": {"state": text if with_fault else "TASK_STATE_COMPLETED"}}},
    ]
    timed = [{"t": index**2 / 2, "data": event} for index, event in enumerate(events)]
    return json.dumps({"format": "sse", "events": timed})


@pytest.fixture(
    params=[(command, start) for command in ("check", "compare") for start in STARTS], ids=str
)
def reports(request, tmp_path):
    command, start = request.param
    text = HOSTILE[start:] + HOSTILE[:start]
    (tmp_path / "a.json").write_text(capture(text[::-1], with_fault=False))
    (tmp_path / "b.json").write_text(capture(text, with_fault=True))
    labels = ["--label-a", text.replace("\0", "")] if command == "compare" else []
    outputs = [word for name in ("r.html", "r.md", "r.xml", "r.sarif") for word in ("-o", name)]
    args = [BINARY, command, "a.json", "b.json", "--clients", *labels, *outputs]
    assert subprocess.run(args, cwd=tmp_path, capture_output=True, timeout=DEADLINE).returncode == 1
    return tmp_path


def test_html_shows_hostile_text_as_text_in_light_and_dark(browser, reports):
    backgrounds = set()
    for scheme in ("light", "dark"):
        # The page's own policy is set aside, so that it is the escaping that is tested.
        with browser.new_context(color_scheme=scheme, bypass_csp=True) as context:
            page, requests = context.new_page(), []
            page.on("request", lambda request, requests=requests: requests.append(request.url))
            page.goto((reports / "r.html").as_uri())
            assert requests == [page.url]
            assert page.locator("script, img, a:not([href^='#page-']), [onerror]").count() == 0
            assert page.title().startswith("a2alab ")
            assert "<script>document.title='owned'</script>" in page.locator("main").inner_text()
            assert page.locator(".plot .series").count() == 2
            assert page.get_by_text("2.50 s of silence").first.is_visible()
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


class Prose(HTMLParser):
    """The tags of a page, and its text outside code."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.in_code = set(), "", False
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        # A report links to its own parts.
        if not dict(attributes).get("href", "").startswith("#page-"):
            self.tags.add(tag)
        self.in_code |= tag == "code"

    def handle_endtag(self, tag):
        self.in_code &= tag != "code"

    def handle_data(self, data):
        self.text += "" if self.in_code else data


def test_markdown_keeps_hostile_text_in_code(reports):
    markdown = (reports / "r.md").read_text()
    html = cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE)
    prose = Prose(html)
    assert "owned" in html and not re.search("owned|denwo|127|`", prose.text)
    assert "table" in prose.tags and not prose.tags & {"a", "img", "script", "h1"}


def test_junit_and_sarif_parse_and_keep_the_text(reports):
    failure = ElementTree.parse(reports / "r.xml").find(".//failure")
    assert "marker-leak" in failure.text and not failure.findall("*")
    results = json.loads((reports / "r.sarif").read_text())["runs"][0]["results"]
    assert {"marker-leak", "unknown-state"} <= {result["ruleId"] for result in results}
    assert not any(re.search(r"(?<!\\)\[", result["message"]["text"]) for result in results)


def tapped_call(service, started, request, reply):
    """The records of one call through a tap, which takes until second 3."""
    head = {"started": f"2026-01-01T00:00:0{started}Z", "method": "POST", "url": "http://service/"}
    end = (3 - started) * 1_000_000
    json_type = [["content-type", "application/json"]]
    body = json.dumps({"jsonrpc": "2.0", "id": 1, **request})
    return [
        {
            "kind": "request",
            **head,
            "headers": json_type,
            "body": body,
            "relayed": True,
            "service": service,
        },
        {"kind": "response", "us": 0, "http": "HTTP/1.1", "status": 200, "headers": json_type},
        {"kind": "chunk", "us": end, "text": json.dumps({"jsonrpc": "2.0", "id": 1, "result": reply})},
        {"kind": "end", "us": end, "how": "closed"},
    ]


@pytest.mark.parametrize("start", STARTS)
def test_hostile_text_in_a_trace_stays_text(tmp_path, start):
    text = HOSTILE[start:] + HOSTILE[:start]
    marked = f"<|im_end|>{text}"
    message = {"messageId": "m", "role": "ROLE_USER", "parts": [{"text": text}]}
    answer = {"message": {**message, "role": "ROLE_AGENT", "parts": [{"text": marked}]}}
    tool_call = {"method": "tools/call", "params": {"name": text, "arguments": {text: text}}}
    records = [
        {"kind": "capture", "version": 1, "written_by": "a test"},
        *tapped_call(text[:-1], 0, {"method": "SendMessage", "params": {"message": message}}, answer),
        *tapped_call(text, 1, tool_call, {"content": [{"type": "text", "text": marked}]}),
    ]
    (tmp_path / "run.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    args = [BINARY, "check", "run.jsonl", "-o", "r.html", "-o", "r.md"]
    done = subprocess.run(args, cwd=tmp_path, capture_output=True, text=True, timeout=DEADLINE)
    assert "◄ began here" in done.stdout, done.stderr
    assert "\x1b" not in done.stdout
    markdown = (tmp_path / "r.md").read_text()
    rendered = Prose(cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE))
    assert "owned" not in rendered.text
    for page in [rendered, Prose((tmp_path / "r.html").read_text())]:
        assert not page.tags & {"script", "img", "a"}
