"""A thread or a channel as Markdown, for a person to read or pass on."""

from __future__ import annotations

import asyncio
import re
from pathlib import Path
from typing import TYPE_CHECKING

from control_room.errors import RoomError, explain
from control_room.relay.export import markdown
from control_room.text import excerpt, suggestion

if TYPE_CHECKING:
    from control_room.room.operator import Operator


async def as_markdown(operator: Operator, thread: str) -> str:
    found = await operator.messages(0, thread=thread)
    if not found and thread.startswith("#"):
        found = await operator.messages(0, channel=thread[1:].casefold())
    if not found:
        known = [conversation.thread for conversation in await operator.conversations()]
        raise RoomError(
            f"There are no messages in {excerpt(thread)!r}.{suggestion(thread, known)} "
            "Name a THREAD or a #channel."
        )
    return await asyncio.to_thread(markdown, thread, found)


async def to_file(operator: Operator, thread: str, folder: Path) -> Path:
    text = await as_markdown(operator, thread)
    name = re.sub(r"[^\w-]+", "-", thread).strip("-")[:60] or "thread"
    path = folder / f"{name}.md"

    def write() -> None:
        folder.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)  # An agent could have left a link there.
        path.write_text(text, encoding="utf-8")

    try:
        await asyncio.to_thread(write)
    except OSError as error:
        raise RoomError(explain(error, path)) from None
    return path
