"""Knows who is in the room and in each channel, and so who gets a message."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from msgspec import Struct

from control_room.base.errors import RoomError
from control_room.base.text import excerpt, suggestion
from control_room.model import GENERAL, OPERATOR, SYSTEM
from control_room.model.linked_teams import MEMBER_NAME, LinkedTeam
from control_room.model.links import split_room

_TO_SYSTEM = "system is the room itself and reads no messages. Do not reply."


class Undeliverable(RoomError):
    """Nobody can be given this message. The text says how to fix it."""


class Route(Struct, frozen=True):
    """Lists the recipients of one post."""

    recipients: tuple[str, ...]
    channel: str | None = None
    broadcast: str | None = None
    """`*` or `@users`, if the post was addressed that way. The protocol's clients are told."""
    only: str | None = None
    """The one member to whom a message from outside was addressed."""


class Directory:
    def __init__(self, channels: Iterable[str] = ()) -> None:
        self.channels: dict[str, list[str]] = {name: [] for name in (GENERAL, *channels)}
        self.topics: dict[str, list[str]] = {}
        self.outside: set[str] = set()
        """The clients that have no pane."""
        self.people: set[str] = set()
        self.away: set[str] = set()
        """Disconnected clients. Their direct mail is kept, but posts to many pass them by."""
        self.transport_queues: set[str] = set()
        """The names of the channels' outbound and inbound queues, which are nobody's teammates."""
        self.linked: dict[str, LinkedTeam] = {}
        """The linked rooms, by name."""
        self._names: dict[str, str] = {}
        self._plain_panes: set[str] = set()

    def add(self, name: str, channels: Iterable[str] = (), *, listens: bool = True) -> None:
        self._names[name.casefold()] = name
        if not listens:
            self._plain_panes.add(name)
            return
        for channel in (GENERAL, *channels):
            self.join(name, channel)

    def add_feed(self, name: str) -> None:
        """Register a name whose mail is not typed, which even a plain pane may have."""
        self._names[name.casefold()] = name
        self._plain_panes.discard(name)

    def join(self, name: str, channel: str) -> bool:
        """Add a name to a channel, and return whether it was new there."""
        if name in self._plain_panes:
            raise Undeliverable(_plain_pane(name))
        return _add_member(self.channels.setdefault(channel, []), name)

    def leave(self, name: str, channel: str) -> bool:
        """Remove a name from a channel, and return whether it was there."""
        return _remove_member(self.channels.get(channel, []), name)

    def drop_empty_channels(self, configured: Collection[str]) -> None:
        for name, members in list(self.channels.items()):
            has_transport = not self.transport_queues.isdisjoint(
                (f"#{name}", inbound_queue_name(name))
            )
            if not (members or has_transport or name == GENERAL or name in configured):
                del self.channels[name]

    def subscribe(self, name: str, topic: str) -> None:
        if name in self._plain_panes:
            raise Undeliverable(_plain_pane(name))
        _add_member(self.topics.setdefault(topic, []), name)

    def unsubscribe(self, name: str, topic: str) -> None:
        if _remove_member(self.topics.get(topic, []), name) and not self.topics[topic]:
            del self.topics[topic]

    def remove(self, name: str) -> None:
        del self._names[name.casefold()]
        for group in (self._plain_panes, self.outside, self.people, self.away):
            group.discard(name)
        for members in self.channels.values():
            _remove_member(members, name)
        for topic in list(self.topics):
            self.unsubscribe(name, topic)

    def find(self, name: str) -> str | None:
        """Return a name as it was registered, whatever its case, or None."""
        if team := self.team_of(name):
            return team.address(split_room(name)[0])
        return name if name in self.transport_queues else self._names.get(name.casefold())

    def team_of(self, address: str) -> LinkedTeam | None:
        """Return the linked room that `NAME@ROOM` is in, or None.

        A client of that very name comes first, and so does a channel of the room's name.
        """
        room = split_room(address)[1] or ""
        team = self.linked.get(room)
        if team and (address.casefold() in self._names or f"#{room}" in self.transport_queues):
            return None
        return team

    def listeners(self) -> list[str]:
        """Return the names in this room that can be sent messages."""
        return [name for name in self._names.values() if name not in self._plain_panes]

    def linked_addresses(self, *, far_only: bool = False) -> list[str]:
        """Return each `NAME@ROOM`, or only those in the rooms that this one links."""
        teams = (team for team in self.linked.values() if team.is_far or not far_only)
        return [address for team in teams for address in team.addresses]

    def members(self, channel: str) -> tuple[str, ...]:
        return self._present(self.channels.get(channel, ()), "")

    def inbound_route(self, channel: str, only: str | None = None) -> Route:
        """Return the route of a message from outside, which must not go out again."""
        members = self.members(channel)
        if only is None:
            return Route(members or (inbound_queue_name(channel),), channel)
        if (name := self.find(bare(only))) is None or name not in members:
            listed = ", ".join(members) or "none"
            raise Undeliverable(f"{excerpt(only)} is not in #{channel}. Its members: {listed}.")
        return Route((name,), channel, only=name)

    def outbound_route(self, channel: str) -> Route:
        """Return the route of a message that is only for whoever is outside."""
        return Route(
            (f"#{channel}" if f"#{channel}" in self.transport_queues else OPERATOR,), channel
        )

    def route(self, sender: str, to: str, topic: str | None = None) -> Route:
        """Return who gets a message that is addressed to `to`. Raises Undeliverable."""
        if to == "@users":
            return Route((OPERATOR, *self._present(sorted(self.people), sender)), broadcast=to)
        target = bare(to)
        if target == "*" and topic:
            listening = self._present(self.topics.get(topic, ()), sender)
            return Route(listening or (OPERATOR,), broadcast="*")
        if target == "*":
            return Route(self._to_channel(sender, GENERAL).recipients, GENERAL, broadcast="*")
        if target.startswith("#"):
            return self._to_channel(sender, target[1:].casefold())
        if target.casefold() == OPERATOR:
            return Route((OPERATOR,))
        if target.casefold() == SYSTEM:
            raise Undeliverable(_TO_SYSTEM)
        via = target.rpartition("@")[2].casefold()
        if "@" in target and f"#{via}" in self.transport_queues:
            return self.outbound_route(via)
        if team := self.team_of(target):
            return Route((_linked_recipient(team, sender, split_room(target)[0]),))
        name = self.find(target)
        if name in self._plain_panes:
            raise Undeliverable(_plain_pane(name))
        if name:
            return Route((name,))
        raise Undeliverable(f"{self._unknown(target, sender)} {self._choices(sender)}")

    def _to_channel(self, sender: str, channel: str) -> Route:
        if channel not in self.channels:
            hint = suggestion(f"#{channel}", (f"#{name}" for name in self.channels))
            raise Undeliverable(
                f"There is no channel #{excerpt(channel)}.{hint} {self._choices(sender)}"
            )
        others = self._present(self.channels[channel], sender)
        if f"#{channel}" in self.transport_queues:
            others += (f"#{channel}",)
        if not others and sender == OPERATOR:
            raise Undeliverable(f"No agent is in #{channel}, so nobody would read this.")
        return Route(others or (OPERATOR,), channel)

    def _present(self, names: Iterable[str], sender: str) -> tuple[str, ...]:
        return tuple(name for name in names if name != sender and name not in self.away)

    def _unknown(self, target: str, sender: str) -> str:
        if "," in target or " and " in target:
            return f"{excerpt(target)!r} names several. Send one message to each, or use a channel."
        return f"Nobody is called {excerpt(target)!r}.{suggestion(target, self._targets(sender))}"

    def _targets(self, sender: str) -> list[str]:
        silent = {sender, *self._plain_panes, *self.away}
        names = [n for n in (*self._names.values(), OPERATOR) if n not in silent]
        # Mail does not pass through this room to a third, so no linked room learns of another.
        linked = [] if self.team_of(sender) else self.linked_addresses()
        return [*names, *linked, *(f"#{channel}" for channel in self.channels)]

    def _choices(self, sender: str) -> str:
        return f"You can write to: {', '.join(self._targets(sender))}, or * for everyone."


def inbound_queue_name(channel: str) -> str:
    return f"anyone in #{channel}"


def bare(name: str) -> str:
    """Return a name without the quotes or the `@` that it may be written with."""
    return name.strip().strip("\"'`<>").removeprefix("@").strip()


def _linked_recipient(team: LinkedTeam, sender: str, name: str) -> str:
    """Return the address of a name in a linked room. While the link is down, any name may be."""
    if not re.match(MEMBER_NAME, sender):
        raise Undeliverable(f"{sender} is not in this room, so it cannot write to {team.room}.")
    if name.casefold() == SYSTEM:
        raise Undeliverable(_TO_SYSTEM)
    if name.casefold() == OPERATOR:
        return team.address(OPERATOR)
    choices = ", ".join([*team.addresses, team.address(OPERATOR)])
    if not re.match(MEMBER_NAME, name):
        raise Undeliverable(
            f"A message to {team.room} goes to one name there, and not to a channel, to everyone "
            f"or to a third room. You can write to: {choices}."
        )
    if team.up and team.member(name) is None:
        hint = suggestion(team.address(name), team.addresses)
        raise Undeliverable(
            f"Nobody in {team.room} is called {name!r}.{hint} You can write to: {choices}."
        )
    return team.address(name)


def _plain_pane(name: str) -> str:
    return f"{name} is a plain pane, which is never typed into: a shell would run the text."


def _add_member(members: list[str], name: str) -> bool:
    if new := name not in members:
        members.append(name)
    return new


def _remove_member(members: list[str], name: str) -> bool:
    if there := name in members:
        members.remove(name)
    return there
