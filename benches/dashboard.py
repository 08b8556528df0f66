#!/usr/bin/env python3
"""Times the dashboard in Chromium on a run of 100,000 events.

Usage: interop/.venvs/tools/bin/python benches/dashboard.py [BINARY]
Prints a Markdown table. A wait runs from the input until the page shows its result.
"""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

EVENTS = 100_000
BINARY = sys.argv[1] if len(sys.argv) > 1 else "target/release/a2alab"

# Scrolls the list by 20 rows a frame, or drags the scrubber across, and gives each frame's time.
FRAMES = """async (drags) => {
  const [list, slider] = ["listbox", "slider"].map((role) => document.querySelector(`[role=${role}]`));
  const { left, width } = slider.getBoundingClientRect();
  const times = [];
  for (let frame = 0, last = await new Promise(requestAnimationFrame); frame < 300; frame++) {
    const pointer = { pointerId: 1, buttons: 1, clientX: left + (width * frame) / 300 };
    if (drags) slider.dispatchEvent(new PointerEvent("pointermove", pointer));
    else list.scrollTop += 560;
    const now = await new Promise(requestAnimationFrame);
    times.push(now - last);
    last = now;
  }
  return times;
}"""

# Presses a key 20 times, and gives the time until the part of the page has changed after each.
WAITS = """async ([role, key, part]) => {
  const shown = () => document.querySelector(part)?.textContent;
  const times = [];
  for (let press = 0; press < 20; press++) {
    const [before, started] = [shown(), performance.now()];
    document.querySelector(`[role=${role}]`).dispatchEvent(new KeyboardEvent("keydown", { key }));
    while (shown() === before) await new Promise(requestAnimationFrame);
    times.push(performance.now() - started);
  }
  return times;
}"""


@contextlib.contextmanager
def server(*args: str) -> Iterator[str]:
    command = [BINARY, *args, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout
            yield process.stdout.readline().decode().split()[-1]
        finally:
            process.kill()


def row(name: str, times: list[float]) -> None:
    slowest = f"{statistics.quantiles(times, n=20)[-1]:.0f} ms" if len(times) > 1 else ""
    print(f"| {name} | {statistics.median(times):.0f} ms | {slowest} |", flush=True)


def measure(page: Page, capture: str, agent: str) -> None:
    print("| Work | Median | p95 |\n| --- | ---: | ---: |")
    started = time.perf_counter()
    with server("ui", capture) as url:
        page.goto(url)
        page.locator(".chunks span").first.wait_for()
        row("From launch to the answer on screen", [1000 * (time.perf_counter() - started)])
        row("A frame while scrolling the events", page.evaluate(FRAMES, False))
        row(
            "Selecting an event, until its bytes",
            page.evaluate(WAITS, ["listbox", "PageDown", ".bytes"]),
        )
        row("A frame while dragging the scrubber", page.evaluate(FRAMES, True))
        if page.get_by_role("slider").get_attribute("aria-valuenow") == str(EVENTS):
            sys.exit("the scrubber did not move")
        for form in ("Chunks", "Clients"):
            page.get_by_role("button", name=form).click()
            page.locator(".answer [aria-busy=false]").wait_for()
            waits = page.evaluate(WAITS, ["slider", "PageUp", ".answer .body"])
            row(f"Winding back near the end, until the {form.lower()}", waits)
    with server("ui", "--url", agent) as url:
        page.goto(url)
        page.get_by_label("Message").fill("Hello")
        started = time.perf_counter()
        page.keyboard.press("Enter")
        page.get_by_text(f"of {EVENTS:,}").wait_for()
        row("A live reply, from sending to its last event", [1000 * (time.perf_counter() - started)])


def main() -> None:
    # Besides its chunks, the reply has a Task and two statuses.
    mock = server("mock", "--chunks", str(EVENTS - 3))
    with tempfile.TemporaryDirectory() as folder, mock as agent, sync_playwright() as playwright:
        capture = str(Path(folder, "long.jsonl"))
        subprocess.run([BINARY, "trace", agent, "Hello", "--save", capture], capture_output=True)
        path = os.environ.get("CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path)
        measure(browser.new_page(viewport={"width": 1440, "height": 900}), capture, agent)


if __name__ == "__main__":
    main()
