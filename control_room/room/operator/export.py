"""Writes a thread or a channel as Markdown, for a person to read or pass on."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from sqlite3 import Connection
from typing import TypeVar

from control_room.base.errors import RoomError, explain
from control_room.base.text import excerpt, suggestion
from control_room.relay.export import markdown
from control_room.relay.relay import Relay
from control_room.store import listings
from control_room.store.store import Store

T = TypeVar("T")
_SUGGESTED_FROM = 100


async def as_markdown(
    store: Store, relay: Relay, thread: str, write: Callable[[Iterator[str]], T]
) -> T:
    """Give the document to `write` piece by piece, in a thread, and return what that returns."""
    waiting = {message.id: message for message in relay.waiting()}
    known = [found.thread for found in await store.conversations(_SUGGESTED_FROM)]

    def work(db: Connection) -> T:
        found = (waiting.get(m.id, m) for m in listings.conversation(db, thread))
        first = next(found, None)
        if first is None:
            raise RoomError(
                f"There are no messages in {excerpt(thread)!r}.{suggestion(thread, known)} "
                "Name a THREAD or a #channel."
            )
        return write(markdown(thread, chain([first], found)))

    return await store.read(work)


async def to_file(store: Store, relay: Relay, thread: str, folder: Path) -> Path:
    """Write the document into a folder, and return its path."""
    name = re.sub(r"[^\w-]+", "-", thread).strip("-")[:60] or "thread"
    path = folder / f"{name}.md"

    def write(pieces: Iterator[str]) -> None:
        try:
            folder.mkdir(exist_ok=True)
            path.unlink(missing_ok=True)  # An agent could have left a link there.
            with path.open("w", encoding="utf-8") as file:
                file.writelines(pieces)
        except OSError as error:
            raise RoomError(explain(error, path)) from None

    await as_markdown(store, relay, thread, write)
    return path
