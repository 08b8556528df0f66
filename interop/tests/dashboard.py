"""What the tests of the dashboard share. `conftest.py` has their fixtures."""

import json

from playwright.sync_api import expect

ANSWER = "The capital of Norway is Oslo. It lies at the head of a long fjord."


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def press(page, name):
    page.get_by_role("button", name=name).click()


def say(page, text):
    expect(page.get_by_role("button", name="Send")).to_be_visible()
    turns = page.get_by_role("log").get_by_role("article")
    count = turns.count()
    page.get_by_label("Message").fill(text)
    page.get_by_label("Message").press("Enter")
    expect(turns).to_have_count(count + 1)
    return turns.last.locator(".reply")


def downloaded(page, button):
    with page.expect_download() as download:
        press(page, button)
    return download.value.path().read_bytes()


def drop(page, files, target="main"):
    """Drops files, which are given as their texts by name."""
    transfer = """files => {
        const dragged = new DataTransfer();
        for (const [name, text] of Object.entries(files)) dragged.items.add(new File([text], name));
        return dragged;
    }"""
    page.dispatch_event(target, "drop", {"dataTransfer": page.evaluate_handle(transfer, files)})


def script(folder, *steps, name="agent.yaml"):
    """Writes the script of a mock that plays `steps` for every message."""
    (folder / name).write_text(json.dumps({"replies": [{"steps": steps}]}))
    return folder / name
