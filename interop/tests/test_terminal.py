"""Drives `chat` in a real pseudo-terminal."""

import contextlib
import signal
import termios

import pexpect
import pytest

from conftest import BINARY, ENVIRONMENT, a2alab, command, mock, reference_agent

LEFT, UP = "\x1b[D", "\x1b[A"
# The line editor turns on bracketed paste once it is ready for keys.
PROMPT = r"\x1b\[\?2004h.*?> "


@contextlib.contextmanager
def chat(url):
    environment = {**ENVIRONMENT, "TERM": "xterm", "NO_COLOR": "1"}
    terminal = pexpect.spawn(BINARY, ["chat", url], env=environment, encoding="utf-8", timeout=60)
    try:
        terminal.expect(PROMPT)
        yield terminal
        terminal.expect(PROMPT)
        terminal.sendeof()
        terminal.expect(pexpect.EOF)
        assert terminal.wait() == 0
    finally:
        terminal.close(force=True)


def test_editing_recall_a_question_and_ctrl_c():
    with reference_agent("python-1") as url, chat(url) as terminal:
        terminal.send(f"ak{LEFT}s\r")
        terminal.expect("Which city do you mean.*reply> ")
        terminal.send("Oslo\r")
        terminal.expect("It is sunny in Oslo.")
        terminal.expect(PROMPT)
        terminal.send(f"{UP}{UP}\r")
        terminal.expect("Which city do you mean.*reply> ")
        terminal.send("Bergen\r")
        terminal.expect("It is sunny in Bergen.")

        for _ in range(2):
            terminal.expect(PROMPT)
            terminal.send("slow 600\r")
            terminal.expect("chunk-2 ")
            terminal.sendintr()
            terminal.expect("note: canceled")
        tasks = a2alab("task", "list", url)[1]["tasks"]
        assert [task["state"] for task in tasks] == ["canceled"] * 2 + ["completed"] * 2
        assert len({task["context_id"] for task in tasks}) == 1

        # At the prompt, Ctrl-C only drops the line.
        terminal.expect(PROMPT)
        terminal.send("fail\x03")
        terminal.expect(PROMPT)
        terminal.send("status\r")
        terminal.expect("messages first.")


def test_a_tool_call_is_decided_at_the_prompt_or_elsewhere():
    with mock("--dialect", "nova", "--tool-call", "a,b") as url, chat(url) as terminal:
        terminal.send("go\r")
        terminal.expect("a waits for approval.*Run it")
        terminal.send("y\r")
        terminal.expect(r"b waits for approval.*approval deny \S+ (op_\w+).*Run it")
        assert command("approval", "deny", url, terminal.match[1]).returncode == 0
        terminal.expect("decided elsewhere.*a ran. b was denied.")

        # The abandoned question must not swallow the next message.
        terminal.expect(PROMPT)
        terminal.send("again\r")
        terminal.expect("Run it")
        terminal.send("a\r")
        terminal.expect("a ran. b ran.")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGQUIT])
def test_a_signal_at_the_prompt_leaves_the_terminal_as_it_was(stop):
    def is_cooked(terminal):
        wanted = termios.ICANON | termios.ECHO | termios.ISIG
        return termios.tcgetattr(terminal.child_fd)[3] & wanted == wanted

    with mock() as url:
        environment = {**ENVIRONMENT, "TERM": "xterm", "NO_COLOR": "1"}
        terminal = pexpect.spawn(BINARY, ["chat", url], env=environment, encoding="utf-8", timeout=60)
        try:
            terminal.expect(PROMPT)
            assert not is_cooked(terminal)
            terminal.kill(stop)
            terminal.expect(r"\x1b\[\?2004l")
            terminal.expect(pexpect.EOF)
            assert is_cooked(terminal)
            assert terminal.wait() == 130
        finally:
            terminal.close(force=True)
