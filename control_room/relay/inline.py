"""Finds the `->relay:` forms in what an agent says or shows. No I/O.

A screen shows the same command again and again, and also shows what we typed. So a command counts
when more copies of it are on the screen than before, and never if a message of ours held it.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator

from control_room.base.patterns import lazy_pattern
from control_room.relay.commands import Command, Continuity, Release, Send, Spawn, wait_for

_MARK = lazy_pattern(r"->(?:relay|continuity):")
_HEAD = lazy_pattern(
    r"->(?P<family>relay|continuity):(?P<target>[^\s\[<]+)"
    r"(?P<tags>(?:[ \t]*\[(?i:thread:[^\]\n]{0,200}|await(?::[^\]\n]{0,200})?)\])*)"
)
_OPENING = lazy_pattern(r"((?:[ \t]+[\w./-]+){0,2})[ \t]*<<<")
_RESERVE = lazy_pattern(r"[\s>$%#*⏺●•✦-]*")
_TAG = lazy_pattern(r"\[(\w+):?([^\]]*)\]")
_SPAWN = lazy_pattern(r"""([\w-]+)\s+(\S+)\s*(?:"(.*)"|'(.*)'|(.*))""", re.DOTALL)
_CODE = lazy_pattern(r"^[ \t]*```.*?^[ \t]*```|`[^`\n]*`", re.DOTALL | re.MULTILINE)

Found = tuple[Command, str]
"""A command, and the text that it was read from."""


class _WordFinder:
    """Finds the next of a word. A huge text is searched once, however often this is asked."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._found: dict[str, int] = {}

    def next(self, word: str, at: int) -> int:
        """Return the word's next position, or the text's length. `at` must never go back."""
        if self._found.get(word, -1) < at:
            place = self._text.find(word, at)
            self._found[word] = len(self._text) if place < 0 else place
        return self._found[word]


def find(text: str) -> Iterator[Found]:
    """Yield the commands in a text, except those in code spans, code blocks or an open `<<<`."""
    if not _MARK.search(text):
        return
    code = [edge for found in _CODE.finditer(text) for edge in found.span()]
    ahead, at, before = _WordFinder(text), 0, 0
    while head := _HEAD.search(text, at):
        start, at = head.span()
        line_start = text.rfind("\n", before, start) + 1
        is_first = line_start > 0 or before == 0
        opens_line = is_first and _RESERVE.fullmatch(text, line_start, start) is not None
        before = at
        if opening := _OPENING.match(text, at):
            end = ahead.next(">>>", opening.end())
            if end >= ahead.next("->relay:", opening.end()):
                continue
            fenced, at = text[opening.end() : end], end + len(">>>")
            command = _command(head, f"{opening[1]} {fenced}".strip(), fenced, opens_line)
        elif (end := ahead.next("\n", at)) <= ahead.next("<<<", at):
            command, at = _command(head, text[at:end].strip(), None, opens_line), end
        else:
            continue
        if command and bisect_right(code, start) % 2 == 0:
            yield command, text[start:at].strip()


def _command(
    found: re.Match[str], body: str, fenced: str | None, opens_line: bool
) -> Command | None:
    target = found["target"]
    if found["family"] == "continuity":
        complete = target == "load" or (target in ("save", "uncertain") and body)
        return Continuity(target, body) if complete and (opens_line or fenced) else None
    if target == "spawn":
        if (parts := _SPAWN.fullmatch(body)) and (opens_line or fenced or parts[3]):
            return Spawn(parts[1], parts[2], (parts[3] or parts[4] or parts[5] or "").strip())
        return None
    if target == "release":
        return Release(name[0]) if (name := re.match(r"[\w-]+", body)) else None
    if not body or (fenced is None and not opens_line):
        return None
    tags = {key.lower(): value.strip() for key, value in _TAG.findall(found["tags"])}
    return Send(target, body, tags.get("thread") or None, wait_for(tags.get("await")))


class Reader:
    """Follows one agent's output."""

    def __init__(self) -> None:
        self._shown: Counter[str] = Counter()
        self._counted: Counter[str] = Counter()
        self._said: Counter[str] = Counter()
        self._early: Counter[str] = Counter()
        self._typed: deque[tuple[str, bool]] = deque(maxlen=2000)

    def typed(self, text: str) -> None:
        """Note a prompt that the agent was given. It may then repeat what has left its screen."""
        self._counted = self._shown.copy()
        for mark in _MARK.finditer(text):
            rest = text[mark.start() : mark.start() + 4000]
            self._typed.append((_letters(rest), "<<<" in rest or len(rest) == 4000))

    def said(self, text: str) -> list[Found]:
        """Return the new commands in a text that the agent said during its turn."""
        new = _without(self._own(text), self._early)
        self._said.update(_letters(raw) for _, raw in new)
        return new

    def concluded(self, text: str) -> list[Found]:
        """Return the new commands in a turn's final text, which `said` may get before or after."""
        new = _without(self._own(text), self._said)
        self._said, self._early = Counter(), Counter(_letters(raw) for _, raw in new)
        return new

    def _own(self, text: str) -> list[Found]:
        quotes_us = "Relay message from" in text
        return [item for item in find(text) if not (quotes_us and self._is_echo(_letters(item[1])))]

    def shown(self, screen: str) -> list[Found]:
        """Return the new commands on the agent's screen."""
        new = []
        self._shown = Counter()
        for command, raw in find(screen):
            key = _letters(raw)
            self._shown[key] += 1
            if self._shown[key] > self._counted[key] and not self._is_echo(key):
                new.append((command, raw))
        self._counted |= self._shown
        return new

    def _is_echo(self, key: str) -> bool:
        """Return whether a command only echoes a prompt.

        An echo may be cut short or, if it leaves a fence open, run on into other output.
        """
        return any(
            typed.startswith(key) or (runs_on and key.startswith(typed))
            for typed, runs_on in self._typed
        )


def _without(found: list[Found], done: Counter[str]) -> list[Found]:
    """Return the commands that are not in `done`. Each entry cancels one, and is used up."""
    new = []
    for item in found:
        if done[key := _letters(item[1])]:
            done[key] -= 1
        else:
            new.append(item)
    return new


def _letters(text: str) -> str:
    """Return the part of a text that stays the same however a screen wraps and frames it."""
    return re.sub(r"[\W_]+", "", text)
