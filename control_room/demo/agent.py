"""Lets a scripted agent show a prompt, read and write messages, use the board and ask permission.

It uses only what any program in a pane has: its terminal, its outbox and `control-room`.
"""

from __future__ import annotations

import codecs
import json
import os
import re
import subprocess
import sys
import termios
import textwrap
import time
import tty
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from control_room.base.text import clean

_HEADER = re.compile(r"Relay message from (\S+) \[\w+\]( \[thread:[^]]*\])?( \[#[^)]*\))?: ")
_PASTE_START, _PASTE_END = "\x1b[200~", "\x1b[201~"
_KEY = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|.", re.DOTALL)
_PACE = 0.25
HOW_TO_LEAVE = "Ctrl+\\ then q ends the demo."
OPEN_INBOX = "Ctrl+\\ then a opens the inbox."


class RefusedError(Exception):
    """Holds the room's reason for refusing a command of the board."""


class Received(NamedTuple):
    sender: str
    text: str


class ScriptedAgent:
    def __init__(self) -> None:
        self.name = os.environ["AGENT_RELAY_NAME"]
        self._outbox = Path(os.environ["AGENT_RELAY_OUTBOX"])
        tty.setcbreak(0)
        modes = termios.tcgetattr(0)
        modes[tty.LFLAG] &= ~termios.ISIG  # Ctrl+C is read as a key, and says how to leave.
        termios.tcsetattr(0, termios.TCSANOW, modes)
        _write(f"\x1b[?2004h\x1b[1;35m◆ {self.name}\x1b[0m\n")
        self.show("A scripted agent: no model, no key, no network.", "2")

    def listen(self) -> Iterator[Received]:
        for text in self._inputs():
            _state("working")
            _write("\r\x1b[K")
            self.show(text.strip(), "36", "❯ ")
            headers = list(_HEADER.finditer(text))
            if not headers:
                yield Received("operator", text)
            for header, end in zip(
                headers, [*(m.start() for m in headers[1:]), None], strict=False
            ):
                yield Received(header[1], text[header.end() : end].strip())

    def say(self, text: str) -> None:
        time.sleep(_PACE)
        _write("\n")
        self.show(text, "0", "● ")

    def hint(self, text: str) -> None:
        self.show(text, "33", "→ ")

    def show(self, text: str, sgr: str, lead: str = "  ") -> None:
        width = max(20, os.get_terminal_size().columns - 3)
        for line in clean(text).splitlines():
            for row in textwrap.wrap(line, width, drop_whitespace=len(line) > width) or [""]:
                _write(f"\x1b[{sgr}m{lead}{row}\x1b[0m\n")
                lead = "  "

    def send(self, to: str, text: str) -> None:
        time.sleep(_PACE)
        (self._outbox / f"m{time.time_ns()}").write_text(f"TO: {to}\n\n{text}\n")
        self.show(f"wrote to {to}, through its outbox", "2", "↳ ")

    def task(self, *words: str) -> Any:
        """Run `control-room task` and return its JSON. Raises RefusedError if that fails."""
        done = _control_room("task", *words, "--json")
        if done.returncode:
            raise RefusedError(done.stderr.strip())
        return json.loads(done.stdout)

    def ask(self, tool: str, **input: str) -> dict[str, Any]:
        self.hint(f"{OPEN_INBOX} There, y approves and n denies.")
        done = _control_room("ask", tool, json.dumps(input))
        answer: dict[str, Any] = json.loads(done.stdout or '{"behavior": "deny", "message": null}')
        if answer["behavior"] == "allow":
            edited = answer["input"] != input
            self.show("approved with your edit" if edited else "approved", "32", "✓ ")
        else:
            self.show(f"denied: {answer['message'] or 'no reason given'}", "31", "✗ ")
        return answer

    def _inputs(self) -> Iterator[str]:
        """Yield each line that is entered, taking a paste whole."""
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        line, pasting = "", False
        _prompt()
        while data := os.read(0, 1 << 16):
            for key in _KEY.findall(decoder.decode(data)):
                if key in (_PASTE_START, _PASTE_END):
                    pasting = key == _PASTE_START
                elif key in "\r\n" and not pasting:
                    if line.strip():
                        yield line
                        _prompt()
                    line = ""
                elif key in "\x03\x04":
                    _write("\r\x1b[K")
                    self.hint(HOW_TO_LEAVE)
                elif key in "\x7f\x08\x15":
                    line = "" if key == "\x15" else line[:-1]
                elif len(key) == 1 and (pasting or key.isprintable()):
                    line += key
            shown = " ".join(clean(line).split("\n"))[4 - os.get_terminal_size().columns :]
            _write(f"\r\x1b[K❯ {shown}")


def _control_room(*words: str) -> subprocess.CompletedProcess[str]:
    argv = [sys.executable, "-P", "-m", "control_room", *words]
    return subprocess.run(argv, capture_output=True, text=True, check=False)


def _prompt() -> None:
    _write("\n❯ ")
    _state("idle")


def _state(state: str) -> None:
    _write(f"\x1b]7501;state={state}\x07")


def _write(text: str) -> None:
    print(text, end="", flush=True)
