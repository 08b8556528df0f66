"""The dashboard's main path in Firefox. `.ci/extras/firefox` runs it."""

import shutil

from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from conftest import DEADLINE, free_port, reference_agent


def test_chat_draft_triage_and_compare(start, captures, tmp_path):
    # Marionette's profile has telemetry, updates and every other call home turned off.
    firefox = Marionette(
        bin=shutil.which("firefox-esr"),
        port=free_port(),
        headless=True,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "gecko.log"),
    )
    firefox.start_session()
    try:
        firefox.set_window_rect(width=1400, height=900)
        with reference_agent("python-1") as agent:
            firefox.navigate(start("ui", *captures, "--url", agent))
            follow_main_path(firefox)
    finally:
        firefox.quit(in_app=False)


def follow_main_path(firefox):
    def find(selector, text=""):
        """Waits for an element that shows `text`."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter(it => it.ariaDisabled !== "true")
            .find(it => (it.value || it.innerText).includes(arguments[1]))"""
        return Wait(firefox, DEADLINE).until(
            lambda _: firefox.execute_script(script, [selector, text]), message=f"{selector}: {text}"
        )

    find("textarea").send_keys("hello")
    firefox.refresh()
    find("textarea", "hello").send_keys(Keys.ENTER)
    find(".reply", "completed")
    find(".chunks span", "reference").click()
    find("[aria-label=Bytes]", "reference")
    find("[aria-label=Send]")
    find("textarea").send_keys("slow 10000" + Keys.ENTER)
    find(".pill", "live")
    find("[role=option]", "artifact")
    find("[aria-label=Cancel]").click()
    find(".pill", "canceled")

    find("nav a", "All runs").click()
    find("tbody tr:first-child", "duplicate-answer")
    firefox.find_element(By.TAG_NAME, "main").send_keys("n")
    find(".finding", "the whole answer appears twice")
    find("nav a", "Compare").click()
    find("[aria-label=Verdict]", "B is worse than A")
