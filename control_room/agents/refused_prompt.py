"""Reads the notice in which Claude Code and Qwen Code say that a hook refused a prompt. No I/O."""

from __future__ import annotations

import re

_NOTICE = re.compile(r"blocked by hook: (.*?) Original prompt: (?=(.*))")


def reason_on_screen(screen: str, prompt: str) -> str | None:
    """Return a hook's reason if the screen says that it refused this prompt, or else None."""
    start = "".join(prompt.split())[:60]  # A narrow pane breaks lines even inside a word.
    for found in _NOTICE.finditer(" ".join(screen.split())):
        if found[2].replace(" ", "").startswith(start):
            return found[1]
    return None


def reason_in(notice: str) -> str:
    """Return a notice without its heading or the prompt."""
    found = _NOTICE.search(" ".join(notice.split()))
    return found[1] if found else notice
