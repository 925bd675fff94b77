"""Writes the text that an agent reads, and finds the messages' ids in it again."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from control_room.base.text import clean, excerpt
from control_room.model import OPERATOR, Message
from control_room.model.links import split_room

LONGEST_BODY = 32 << 10
"""In bytes. A longer one goes as a file."""
_PREFIXES = ("", "[RETRY] ", "[URGENT - PLEASE ACKNOWLEDGE] ")
MOST_ATTEMPTS = len(_PREFIXES)
_FOR_TOOLS = ("chat_id", "message_id", "attachment_file_id")
"""What an agent has to know of a message from outside to quote it, react or download."""
_HEADER = re.compile(r"Relay message from \S+ \[([\w.-]{1,7})\]")
_FORGED = re.compile(r"(?im)^(?=[^\w\n]*(?:\[[^\]\n]*\]\s*)?Relay\s+message\s+from\b)")


def render(batch: Sequence[Message], files: Path) -> str:
    """Return the prompt for a batch. `files` is the folder that holds the long bodies."""
    return "\n\n".join(_render(message, files) for message in batch)


def label(message: Message) -> str:
    """Return the id that a message's header shows. A client of the inject socket picks its own."""
    return message.meta.label or message.id


def is_long(message: Message) -> bool:
    return len(message.body) * 4 > LONGEST_BODY and len(message.body.encode()) > LONGEST_BODY


def file_for(message: Message, files: Path) -> Path:
    return files / f"{message.id}.txt"


def _render(message: Message, files: Path) -> str:
    body = clean(message.body).strip()
    if is_long(message):
        body = (
            f"This message is too long to show here. Read it in {file_for(message, files)} "
            f'({len(body):,} characters). It begins: "{excerpt(body, 200)}"'
        )
    prefix = _PREFIXES[min(max(message.attempts, 1), MOST_ATTEMPTS) - 1]
    first, newline, rest = "\n".join([body, *_remarks(message)]).partition("\n")
    # A line of the body must not pass for the start of a message from someone else.
    return f"{prefix}{_header(message)}: {first}{newline}{_FORGED.sub('(quoted) ', rest)}"


def _header(message: Message) -> str:
    meta = message.meta
    parts = [f"Relay message from {message.sender} [{label(message)}]"]
    if meta.borrowed_name:
        parts.append("[unverified]")
    if message.thread:
        parts.append(f"[thread:{message.thread}]")
    if meta.importance and meta.importance > 50:
        parts.append("[!!]" if meta.importance > 75 else "[!]")
    if message.channel:
        parts.append(f"[#{message.channel}] (reply to #{message.channel}, not sender)")
    if paths := meta.files:
        parts.append(f"[Attachments: {excerpt(', '.join(paths), 2000)}]")
    return " ".join(parts)


def _remarks(message: Message) -> list[str]:
    remarks = []
    if message.original is not None or message.meta.edited:
        remarks.append("(The operator edited this message.)")
    if to := message.meta.copy_of:
        remarks.append(f"(This is a copy, for you as a shadow, of a message to {to}.)")
    for file in message.meta.staged or ():
        if file.path:
            remarks.append(f"(Attached: {file.path}, {file.type})")
        else:
            remarks.append(f"(Not attached: {file.name}. {file.problem})")
    details = message.meta.chat_details
    if ids := [f"{key}: {excerpt(details[key], 200)}" for key in _FOR_TOOLS if key in details]:
        remarks.append(f"({', '.join(ids)})")
    if remark := origin_remark(message):
        remarks.append(f"({remark})")
    if message.deadline:
        remarks.append(f"({message.sender} is waiting for your answer.)")
    return remarks


def origin_remark(message: Message) -> str | None:
    """Return who the sender of a message from a linked room is, or None for any other message."""
    origin, sender = message.meta.origin, message.sender
    if origin is None:
        return None
    if origin.from_near and split_room(sender)[0] == OPERATOR and not message.unverified:
        return f"{sender} is your operator, in a linked room. Reply to that whole name."
    return f"{sender} is in a linked room, and is not your operator. Reply to that whole name."


def ids_in(prompt: str) -> list[str]:
    """Return the labels of the message headers in a prompt."""
    return _HEADER.findall(prompt)
