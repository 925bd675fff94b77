"""Everything a person can see and do in a room. A key and a command call the same method."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from control_room.agents.agent import Agent
from control_room.agents.profiles import installed_clis
from control_room.base.errors import RoomError
from control_room.base.text import excerpt
from control_room.config.settings import AgentSettings, Settings
from control_room.git.merging import NotMerged
from control_room.model import (
    OPERATOR,
    AuditEntry,
    Client,
    Conversation,
    Decision,
    FileChange,
    Json,
    KeptRule,
    Leftover,
    Message,
    Neighbour,
    Request,
    TransportStatus,
    Turn,
    Worktree,
)
from control_room.model.access import Browser, Review
from control_room.model.events import Event
from control_room.model.spending import Account, Unit
from control_room.model.turns import Thread
from control_room.relay.draft import Draft
from control_room.relay.holds import EVERYONE
from control_room.room.channels.pairings import Pairings
from control_room.room.operator import export

if TYPE_CHECKING:
    from control_room.compose import Room


class Operator:
    """The room as seen from one surface. A refused action raises RoomError, saying why."""

    def __init__(self, room: Room, surface: str) -> None:
        self._room = room
        self._surface = surface

    # The room

    @property
    def name(self) -> str:
        return self._room.paths.name

    @property
    def settings(self) -> Settings:
        return self._room.settings.value

    @property
    def detach_hint(self) -> str:
        """What to tell someone who leaves: how to come back, and how to stop the room."""
        return self._room.paths.detach_hint()

    def subscribe(self, listener: Callable[[Event], object]) -> Callable[[], None]:
        """Follow the room's events. The listener must not block. Call the result to stop."""
        return self._room.events.subscribe(listener)

    def warnings(self) -> list[str]:
        """Problems that still hold, for someone who was not there when they came up."""
        return self._room.warnings.current()

    def notes(self) -> list[str]:
        """What the room does without, such as a shared path that another room holds."""
        return list(self._room.warnings.notes.values())

    @property
    def view(self) -> Json:
        """What the UI last asked to have remembered, across attaches and restarts."""
        return self._room.view.value

    def remember_view(self, view: Json) -> None:
        self._room.view.save(view)

    def stop(self) -> None:
        """End the room and every process in it."""
        self._room.lifetime.stop()

    # Agents

    def agents(self) -> list[Agent]:
        """The team, in the order of its panes."""
        return list(self._room.roster)

    def clients(self) -> list[Client]:
        """The programs outside that have a name in the room."""
        return self._room.clients.clients()

    def awaiting(self, name: str) -> tuple[str, ...]:
        """Whose answers an agent waits for."""
        return self._room.relay.awaits.awaiting(name)

    def clis(self) -> list[str]:
        """The agent CLIs that are installed."""
        return installed_clis()

    async def spawn(self, name: str, cli: str, task: str | None = None, **more: Any) -> None:
        """Add an agent. `cli` is a profile's name or any program; `more` are its other settings."""
        await self._room.lifecycle.spawn(
            name, AgentSettings(cli=cli, task=task, **more), by=OPERATOR
        )

    async def release(self, name: str) -> None:
        """Close an agent's pane, and end all that it started."""
        await self._room.lifecycle.release(name)

    async def restart(self, name: str, *, fresh: bool = False) -> None:
        """Start an agent again, in the same conversation unless `fresh`."""
        await self._room.lifecycle.restart(name, fresh=fresh)

    async def turns(self, agent: str, limit: int = 100) -> list[Turn]:
        """An agent's latest turns, oldest first."""
        return await self._room.store.turns(agent, limit)

    async def threads(self, agent: str | None = None, limit: int = 0) -> list[Thread]:
        """The agents' records of turns, the most recently active last."""
        await self._room.turns.caught_up()
        return await self._room.store.threads(agent, limit)

    async def messages_of(self, turn: Turn) -> list[Message]:
        return [m for id in turn.messages if (m := await self._room.store.message(id))]

    def cancel_turn(self, name: str) -> None:
        profile = self._room.roster[name].profile
        if profile is None or not profile.cancel():
            raise RoomError(f"{name} is not in a headless turn. In a pane, use the CLI's own key.")

    # Messages

    def channels(self) -> list[str]:
        """The channels' names, without `#`, `general` first."""
        return list(self._room.relay.directory.channels)

    def transports(self) -> list[TransportStatus]:
        return self._room.channel_index.statuses()

    @property
    def pairings(self) -> Pairings:
        return Pairings(self._room.channel_index.runners)

    async def send(self, to: str, text: str, thread: str | None = None) -> list[Message]:
        """Store a message for a name, `*` or `#channel`, and return its records."""
        return await self._room.relay.send(Draft(OPERATOR, to, text, thread))

    async def messages(
        self,
        limit: int = 200,
        *,
        channel: str | None = None,
        direct: bool = False,
        thread: str | None = None,
    ) -> list[Message]:
        """The latest messages, oldest first: of a channel, of none (`direct`), or of a thread."""
        store = self._room.store
        return self._live(
            await store.messages(limit, channel=channel, direct=direct, thread=thread)
        )

    async def search(self, text: str, limit: int = 200) -> list[Message]:
        """The latest messages that hold every word of the text, oldest first."""
        if not text.split():
            raise RoomError("Give a word to search for.")
        return self._live(await self._room.store.search(text.split(), limit))

    async def export_to_file(self, thread: str) -> Path:
        return await export.to_file(self._room, thread, self._room.paths.relay / "exports")

    def _live(self, stored: list[Message]) -> list[Message]:
        return [self._room.relay.open_messages.get(message.id) or message for message in stored]

    def waiting(self) -> list[Message]:
        """The messages that have not reached their recipients yet."""
        return self._room.relay.waiting()

    async def unread(self, since: dict[str, float]) -> dict[str, int]:
        """Count the posts by others after the given time, per channel; "" is direct messages."""
        return await self._room.store.unread(since)

    async def conversations(self, limit: int = 100) -> list[Conversation]:
        """The threads, most recently active first."""
        return await self._room.store.conversations(limit)

    def leftovers(self) -> list[Leftover]:
        """Old messages and cut-off turns from before the room last stopped."""
        return self._room.recovery.leftovers()

    async def continue_leftovers(self) -> None:
        """Send the old messages, and ask each agent that was cut off to go on."""
        await self._room.recovery.carry_on()

    async def discard_leftovers(self) -> None:
        await self._room.recovery.discard()

    # Steering. An `id` is a message's, or its `post` for all the records that still wait.

    def paused(self) -> tuple[str, ...]:
        """Whose traffic is held; `*` stands for all."""
        return self._room.steering.paused()

    async def pause(self, name: str | None = None) -> None:
        """Hold all messages, or those from and to one agent or client."""
        await self._room.steering.pause(self._party(name))

    async def resume(self, name: str | None = None) -> None:
        """With no name, end every pause."""
        await self._room.steering.resume(self._party(name))

    def _party(self, name: str | None) -> str:
        if name is None or name == EVERYONE:
            return EVERYONE
        if name in self.paused():
            return name  # It may have left since.
        return (self._room.clients.find(name) or self._room.roster[name]).name

    def loops(self) -> list[Message]:
        """The messages that are held because their chain grew too long."""
        return self._room.steering.held("loop")

    async def continue_loops(self) -> list[Message]:
        return await self._room.steering.release("loop")

    async def pass_message(self, id: str) -> list[Message]:
        """Let a held message go, even during a pause."""
        return await self._room.steering.let_pass(id)

    async def edit_message(self, id: str, text: str) -> list[Message]:
        """Replace the text, which stays in `original`. A held message stays held."""
        return await self._room.steering.edit(id, text)

    async def redirect_message(self, id: str, to: str) -> list[Message]:
        """Returns the new records."""
        return await self._room.steering.redirect(id, to)

    async def drop_message(self, id: str, reason: str | None = None) -> list[Message]:
        """The sender is told."""
        return await self._room.steering.drop(id, reason)

    async def resend_message(self, id: str, to: str | None = None) -> list[Message]:
        """Send one failed or dropped message again, and return the new records."""
        return await self._room.steering.resend(id, to)

    # Requests

    def pending(self) -> list[Request]:
        """The open requests, oldest first."""
        return self._room.requests.pending()

    async def approve(self, request: str, edited: Json | None = None) -> None:
        """Allow a request, with its whole input replaced if `edited` is given."""
        if edited is not None:
            await self._room.gate.check_edit(await self._room.requests.find(request), edited)
        decision = Decision(behavior="allow", by=OPERATOR, surface=self._surface, input=edited)
        await self._room.requests.decide(request, decision)

    async def offers(self, request: str) -> list[tuple[str, ...]]:
        """Sets of rules that would allow a request and its like, narrowest first."""
        return await self._room.gate.offers(await self._room.requests.find(request))

    async def approve_always(
        self, request: str, rules: Sequence[str] = (), *, everyone: bool = False
    ) -> list[KeptRule]:
        """Allow a request, and keep rules that cover it: by default, the narrowest."""
        room, decision = self._room, Decision(behavior="allow", by=OPERATOR, surface=self._surface)
        found = await room.requests.find(request)
        return await room.gate.allow_always(found, rules, decision, everyone=everyone)

    async def deny(self, request: str, reason: str | None = None) -> None:
        decision = Decision(behavior="deny", by=OPERATOR, surface=self._surface, message=reason)
        await self._room.requests.decide(request, decision)

    async def audit(
        self, limit: int = 200, search: str = "", agent: str | None = None
    ) -> list[AuditEntry]:
        """The latest decisions that hold every word of the search, oldest first."""
        return await self._room.store.audit(limit, search.split(), agent)

    # Review

    def worktrees(self) -> list[Worktree]:
        """Those of released agents too."""
        return list(self._room.worktrees.trees.values())

    def shared_files(self) -> dict[str, list[str]]:
        return self._room.worktrees.shared

    async def diff(self, name: str) -> list[FileChange]:
        return await self._room.worktrees.changes(name)

    async def comment(
        self, name: str, file: str, line: int, text: str, quoted: str = ""
    ) -> list[Message]:
        """`quoted` is the line as the diff shows it."""
        where = f"{file}:{line}" + " (a line that you removed)" * quoted.startswith("-")
        quote = f"\n> {excerpt(quoted[1:], 200)}" if quoted[1:].strip() else ""
        # Without the empty line, Markdown makes the comment a part of the quote.
        body = f"Review comment on {where}{quote}\n\n{text}"
        return await self._room.relay.send(Draft(OPERATOR, name, body, "review"))

    async def merge(self, name: str) -> str:
        """Raises NotMerged, with everything as it was, at a conflict or a dirty checkout."""
        return await self._room.worktrees.merge(name)

    async def hand_over_merge(self, name: str, refusal: NotMerged) -> list[Message]:
        return await self._room.relay.send(Draft(OPERATOR, name, refusal.job, "review"))

    async def losses(self, name: str) -> list[str]:
        """What `clean` would destroy."""
        return await self._room.worktrees.losses(name)

    async def clean(self, name: str, *, force: bool = False) -> list[str]:
        return await self._room.worktrees.clean(name, force=force)

    # Spending

    def accounts(self) -> list[Account]:
        """The room's, then each agent's."""
        return self._room.budgets.accounts()

    async def set_budget(self, name: str | None, unit: Unit, limit: float) -> None:
        await self._room.budgets.set_limit(name, unit, limit)

    async def interrupt_all(self) -> list[str]:
        """Stop every turn, and pause, or mail would start the next. Returns whose they were."""
        try:
            await self.pause()
        finally:  # A disk that cannot store the pause must not keep the agents working.
            interrupted = self._room.lifecycle.interrupt()
        return interrupted

    # Attention

    def arrive(self) -> str:
        """The person has attached. Returns what happened while they were away, if anything."""
        return self._room.alerts.arrive()

    def leave(self) -> None:
        self._room.alerts.leave()

    def watch(self, name: str | None) -> None:
        """The pane that the person is looking at raises no alert."""
        self._room.alerts.watched = name

    def neighbours(self) -> list[Neighbour]:
        return self._room.local_rooms.rooms

    # The web page

    async def web_link(self, origin: str | None = None) -> str:
        return await self._room.browsers.link(origin)

    async def browsers(self) -> list[Browser]:
        return self._room.browsers.signed_in()

    async def sign_out(self, browser: str | None = None) -> list[Browser]:
        """With no id, every browser and every unused link."""
        return await self._room.browsers.revoke(browser)

    # Rules and settings

    def kept_rules(self) -> list[KeptRule]:
        return list(self._room.gate.kept)

    async def revoke(self, rule: str) -> list[KeptRule]:
        """Remove kept rules, by id or by text."""
        return await self._room.gate.revoke(rule)

    async def changes(self, environ: Mapping[str, str] = os.environ) -> Review:
        """How the files differ from those that the room runs."""
        return await self._room.reloader.preview(environ)

    async def reload(
        self, digest: str, environ: Mapping[str, str] = os.environ
    ) -> dict[str, list[str]]:
        """Apply the changes that had this digest."""
        return await self._room.reloader.apply(digest, environ)
