"""Writes messages as a Markdown document."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from itertools import groupby

from control_room.base.text import clean, excerpt
from control_room.model import Message
from control_room.relay.posts import by_text, version_label


def markdown(title: str, messages: Iterable[Message]) -> Iterator[str]:
    """Yield the title, then a section for each post.

    Bodies are fenced, so that none can pass for another's heading.
    """
    yield f"# {_plain(title)}\n"
    for _, group in groupby(messages, lambda m: m.post):
        post = list(group)
        first = post[0]
        to = f"#{first.channel}" if first.channel else ", ".join(m.to for m in post)
        sender = f"{first.sender} (unverified)" if first.unverified else first.sender
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(first.created))
        parts = [f"## {_plain(sender)} → {_plain(to)}, {when}", *_texts(post)]
        parts += [
            f"*{_plain(m.to)}: {m.status}{f' ({_plain(m.reason)})' if m.reason else ''}*"
            for m in post
            if m.status not in ("delivered", "answered")
        ]
        yield "\n" + "\n\n".join(parts) + "\n"


def _texts(post: list[Message]) -> list[str]:
    """Return each text of a post, with who has it if there are several."""
    versions = by_text(post)
    parts = []
    for version in versions:
        if len(versions) > 1:
            parts.append(f"{_plain(version_label(version))}:")
        parts.append(_fenced(version[0].body))
    original = versions[-1][0].original  # None if anybody has the text as it was written.
    if original is not None:
        parts += ["The operator edited this. The sender wrote:", _fenced(original)]
    return parts


def _plain(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&]", r"\\\g<0>", excerpt(text, 500))


def _fenced(text: str) -> str:
    text = clean(text)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{text}\n{fence}"
