"""Who is in the room and in each channel, and so who gets a message."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from control_room.errors import RoomError
from control_room.model import GENERAL, OPERATOR, SYSTEM
from control_room.text import excerpt, suggestion


class Undeliverable(RoomError):
    """Nobody can be given this message. The text says how to fix it."""


@dataclass(frozen=True)
class Route:
    recipients: tuple[str, ...]
    channel: str | None = None


class Directory:
    def __init__(self) -> None:
        self.channels: dict[str, list[str]] = {GENERAL: []}
        self._names: dict[str, str] = {}
        self._deaf: set[str] = set()

    def add(self, name: str, channels: Iterable[str] = (), *, listens: bool = True) -> None:
        self._names[name.casefold()] = name
        if not listens:
            self._deaf.add(name)
            return
        for channel in (GENERAL, *channels):
            self.join(name, channel)

    def join(self, name: str, channel: str) -> None:
        members = self.channels.setdefault(channel, [])
        if name not in members:
            members.append(name)

    def remove(self, name: str) -> None:
        del self._names[name.casefold()]
        self._deaf.discard(name)
        for members in self.channels.values():
            if name in members:
                members.remove(name)

    def find(self, name: str) -> str | None:
        return self._names.get(name.casefold())

    def route(self, sender: str, to: str) -> Route:
        target = to.strip().strip("\"'`<>").removeprefix("@").strip()
        if target == "*" or target.startswith("#"):
            return self._to_channel(sender, GENERAL if target == "*" else target[1:].casefold())
        if target.casefold() == OPERATOR:
            return Route((OPERATOR,))
        if target.casefold() == SYSTEM:
            raise Undeliverable("system is the room itself and reads no messages. Do not reply.")
        name = self.find(target)
        if name in self._deaf:
            raise Undeliverable(
                f"{name} is a plain pane, which is never typed into: a shell would run the text."
            )
        if name:
            return Route((name,))
        raise Undeliverable(f"{self._unknown(target, sender)} {self._choices(sender)}")

    def _to_channel(self, sender: str, channel: str) -> Route:
        if channel not in self.channels:
            hint = suggestion(f"#{channel}", (f"#{name}" for name in self.channels))
            raise Undeliverable(
                f"There is no channel #{excerpt(channel)}.{hint} {self._choices(sender)}"
            )
        others = tuple(name for name in self.channels[channel] if name != sender)
        if not others and sender == OPERATOR:
            raise Undeliverable(f"No agent is in #{channel}, so nobody would read this.")
        return Route(others or (OPERATOR,), channel)

    def _unknown(self, target: str, sender: str) -> str:
        if "," in target or " and " in target:
            return f"{excerpt(target)!r} names several. Send one message to each, or use a channel."
        return f"Nobody is called {excerpt(target)!r}.{suggestion(target, self._targets(sender))}"

    def _targets(self, sender: str) -> list[str]:
        names = [n for n in (*self._names.values(), OPERATOR) if n not in {sender, *self._deaf}]
        return [*names, *(f"#{channel}" for channel in self.channels)]

    def _choices(self, sender: str) -> str:
        return f"You can write to: {', '.join(self._targets(sender))}, or * for everyone."
