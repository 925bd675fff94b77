"""The text that an agent reads, and how to find our ids in it again."""

from __future__ import annotations

import re
from collections.abc import Sequence

from control_room.model import Message

_PREFIXES = ("", "[RETRY] ", "[URGENT - PLEASE ACKNOWLEDGE] ")
MOST_ATTEMPTS = len(_PREFIXES)
_HEADER = re.compile(r"Relay message from \S+ \[(\w{7})\]")
_FORGED = re.compile(r"(?im)^(?=[^\w\n]*(?:\[[^\]\n]*\]\s*)?Relay\s+message\s+from\b)")


def render(batch: Sequence[Message]) -> str:
    return "\n\n".join(_render(message) for message in batch)


def _render(message: Message) -> str:
    parts = [f"Relay message from {message.sender} [{message.id}]"]
    if message.thread:
        parts.append(f"[thread:{message.thread}]")
    if message.channel:
        parts.append(f"[#{message.channel}] (reply to #{message.channel}, not sender)")
    prefix = _PREFIXES[min(max(message.attempts, 1), MOST_ATTEMPTS) - 1]
    first, newline, rest = message.body.partition("\n")
    # A line of the body must not pass for the start of a message from someone else.
    return f"{prefix}{' '.join(parts)}: {first}{newline}{_FORGED.sub('(quoted) ', rest)}"


def ids_in(prompt: str) -> list[str]:
    return _HEADER.findall(prompt)
