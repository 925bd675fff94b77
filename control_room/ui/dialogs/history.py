"""Shows messages and their threads in full, searches them and exports them."""

from __future__ import annotations

import asyncio
from functools import partial

from control_room.actions.subjects.upkeep import ExportToFile
from control_room.model.events import Event, MessageChanged, Notice
from control_room.ui import post_list
from control_room.ui.context import ScreenContext
from control_room.ui.dialogs.finder import Finder
from control_room.ui.dialogs.reader import Reader, laid_out
from control_room.ui.lines import Line
from control_room.ui.post_list import Post, PostList


async def read_post(ui: ScreenContext, post: Post) -> None:
    await Reader(
        ui,
        "Message",
        laid_out(lambda width: post_list.in_full(dict(post), width)),
        follows=lambda event: isinstance(event, MessageChanged) and event.message.id in post,
        reply=lambda: post_list.reply_action(post),
    ).open()


async def read_thread(ui: ScreenContext, thread: str) -> None:
    posts: list[Post] = []

    def lay_out(width: int) -> list[Line]:
        return [row for post in posts for row in (*post_list.in_full(post, width), [])][:-1]

    async def source(width: int) -> list[Line]:
        posts[:] = PostList(await ui.room.history.messages(1000, thread=thread)).posts.values()
        return await asyncio.to_thread(lay_out, width)

    def follows(event: Event) -> bool:
        return isinstance(event, MessageChanged) and event.message.thread == thread

    def reply() -> str:
        return post_list.reply_action(posts[-1]) if posts else "message"

    await Reader(ui, f"Thread {thread}", source, follows=follows, from_end=True, reply=reply).open()


async def search_messages(ui: ScreenContext) -> None:
    async def find(query: str) -> dict[str, Post]:
        room = ui.room
        found = await (
            room.history.search(query, 500) if query.strip() else room.history.messages(500)
        )
        return dict(reversed(PostList(found).posts.items()))

    read = partial(read_post, ui)
    await Finder(ui, "Search the messages", find=find, show=post_list.entry, choose=read).open()


async def export(ui: ScreenContext, thread: str) -> None:
    """Write a thread or a channel to a Markdown file, and say where it is."""
    path = await ui.do(ExportToFile(thread))
    ui.say(Notice(f"Exported to {path}"))
