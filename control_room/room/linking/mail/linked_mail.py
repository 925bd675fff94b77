"""Makes the names in linked rooms reachable, and carries mail whenever a link is up."""

from __future__ import annotations

import asyncio
import re
import uuid
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from control_room.base.background import Tasks, Warn
from control_room.base.text import excerpt
from control_room.config.settings import AgentSettings
from control_room.model.events import (
    ClientsChanged,
    Event,
    Events,
    LinkChanged,
    MessageChanged,
    SettingsChanged,
    TaskChanged,
    TeamChanged,
)
from control_room.model.linked_teams import LONGEST_ROLE, MEMBER_NAME, LinkedTeam, Member
from control_room.model.links import Peer
from control_room.relay.relay import Relay
from control_room.room.linking.frames import Frame
from control_room.room.linking.links import Links
from control_room.room.linking.mail import exchange
from control_room.room.linking.mail.frames import (
    MOST_MEMBERS,
    Mail,
    Outstanding,
    Report,
    TaskReport,
    Team,
)
from control_room.room.linking.mail.intake import Intake
from control_room.room.linking.mail.sender import Sender, mail_to
from control_room.room.linking.mail.task_access import TaskAccess
from control_room.store.store import Store

_FACT = "linked teams"


class _Session(NamedTuple):
    """Holds what carries one room's mail from an answered greeting until its link changes."""

    sender: Sender
    intake: Intake
    tasks: Tasks


class LinkedMail:
    """Keeps `Directory.linked`, and a `Sender` and an `Intake` for each room that is connected."""

    def __init__(
        self,
        links: Links,
        relay: Relay,
        board: TaskAccess,
        agents: Callable[[], dict[str, AgentSettings]],
        store: Store,
        events: Events,
        warn: Warn,
    ) -> None:
        self._links = links
        self._relay = relay
        self._teams = relay.directory.linked
        self._board = board
        self._agents = agents
        self._store = store
        self._events = events
        self._warn = warn
        self._greetings: dict[str, exchange.Greeting] = {}
        self._sessions: dict[str, _Session] = {}
        for side in ("near", "far"):
            links.receive(Team, side, self._take_team)
            for kind in (Mail, Report, Outstanding, TaskReport):
                links.receive(kind, side, partial(self._take, from_near=side == "near"))

    async def open(self) -> None:
        """Register the known rooms. Call this between restoring the clients and the mail."""
        members = await self._store.fact_as(dict[str, tuple[Member, ...]], _FACT, {})
        for peer in self._links.peers():
            self._add(peer, members.get(peer.name, ()))
        self._events.subscribe(self._follow)

    def close(self) -> None:
        for room in list(self._sessions):
            self._end_session(room)

    # What happens here

    def _follow(self, event: Event) -> None:
        if isinstance(event, LinkChanged):
            self._link_changed(event.room)
        elif isinstance(event, TeamChanged | ClientsChanged | SettingsChanged):
            for room in self._greetings:
                self._send_team(room)
        elif isinstance(event, MessageChanged | TaskChanged):
            for sender, intake, _ in self._sessions.values():
                intake.follow(event)
                if isinstance(event, TaskChanged):
                    sender.wakeup.wake()

    def _link_changed(self, peer: Peer) -> None:
        room, known = peer.name, self._teams.get(peer.name)
        self._end_session(room)
        self._greetings.pop(room, None)
        if peer not in self._links.peers():
            self._remove(room)
            return
        self._add(peer, known.members if known else ())
        self._wake(room)
        if peer.connected:
            self._greetings[room] = exchange.Greeting(uuid.uuid4().hex[:16])
            self._send_team(room)

    def _add(self, peer: Peer, members: tuple[Member, ...]) -> None:
        self._teams[peer.name] = LinkedTeam(room=peer.name, members=members, is_far=peer.linked)
        self._relay.add_link_queue(peer.name, partial(self._wake, peer.name))

    def _remove(self, room: str) -> None:
        waiting = mail_to(self._relay, room)
        self._teams.pop(room, None)
        for message in waiting:
            self._relay.fail([message], exchange.reason_when_unlinked(room, message))

    def _wake(self, room: str) -> None:
        if room in self._sessions:
            self._sessions[room].sender.wakeup.wake()
        else:
            reasons = exchange.reasons_while_down(room, mail_to(self._relay, room))
            self._relay.open_messages.explain(reasons)

    def _send_team(self, room: str) -> None:
        agents, members = self._agents(), []
        for name in self._relay.directory.listeners():
            if re.match(MEMBER_NAME, name):
                own = agents.get(name) or AgentSettings()
                members.append(Member(name, excerpt(own.role or "", LONGEST_ROLE), own.worktree))
        greeting, limit = self._greetings[room], self._relay.settings.relay.queue_limit
        team = Team(greeting.own, greeting.theirs, tuple(members[:MOST_MEMBERS]), limit)
        self._links.send(room, team)

    # What the other rooms send

    async def _take_team(self, peer: Peer, team: Team) -> None:
        room, greeting = peer.name, self._greetings.get(peer.name)
        if greeting is None:
            return
        if greeting.hear(team.token, team.heard):
            self._end_session(room)
            self._send_team(room)
        known = self._teams[room]
        self._teams[room] = replace(known, members=team.members, up=greeting.is_answered)
        if greeting.is_answered:
            if room not in self._sessions:
                self._start_session(peer)
            self._sessions[room].sender.queue_limit = team.queue_limit
        self._wake(room)
        if team.members != known.members:
            saving = self._store.set_fact(_FACT, {n: t.members for n, t in self._teams.items()})
            await asyncio.wait([saving])  # Else a flood of teams would pile up before the disk.

    async def _take(self, peer: Peer, frame: Frame, *, from_near: bool) -> None:
        """Act on a frame. One from before the greeting is answered is sent again after it."""
        if peer.name not in self._sessions:
            return
        sender, intake, _ = self._sessions[peer.name]
        until_stored = self._store.retry_until_stored
        match frame:
            case Mail():
                await until_stored(partial(intake.take_mail, frame, from_near=from_near))
            case Outstanding():
                await until_stored(partial(intake.take_outstanding, frame, from_near=from_near))
            case Report():
                sender.take_report(frame)
            case TaskReport():
                await until_stored(partial(self._board.follow, peer.name, frame))

    def _start_session(self, peer: Peer) -> None:
        parts = peer, self._links, self._relay, self._store, self._board
        sender, intake, tasks = Sender(*parts), Intake(*parts), Tasks()
        self._sessions[peer.name] = _Session(sender, intake, tasks)
        tasks.supervise(f"Mail to {peer.name}", sender.run, self._warn)
        tasks.supervise(f"Reporting to {peer.name}", intake.keep_reporting, self._warn)

    def _end_session(self, room: str) -> None:
        if session := self._sessions.pop(room, None):
            session.tasks.cancel()
