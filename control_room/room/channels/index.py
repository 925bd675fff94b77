"""Finds a channel, and the runner of its transport, by name."""

from __future__ import annotations

from control_room.base.text import excerpt, suggestion
from control_room.model import TransportStatus
from control_room.relay.directory import Directory
from control_room.room.channels.runner import TransportRunner
from control_room.transports import Refused


class ChannelIndex:
    def __init__(self, directory: Directory) -> None:
        self.runners: dict[str, TransportRunner] = {}
        """By channel, for those that have a transport. The manager keeps this up to date."""
        self._directory = directory

    def statuses(self) -> list[TransportStatus]:
        return [runner.status for runner in self.runners.values()]

    def known(self, channel: str) -> str:
        """Return a channel's name as the room spells it. Raise Refused if there is none."""
        name, channels = channel.removeprefix("#").casefold(), self._directory.channels
        if name not in channels:
            raise Refused(
                f"There is no channel {excerpt(channel)!r}.{suggestion(name, channels)} "
                f"The channels are: {', '.join(channels)}."
            )
        return name

    def runner(self, channel: str) -> TransportRunner:
        """Return the runner of a channel's transport. Raise Refused if it has none."""
        name = self.known(channel)
        if name not in self.runners:
            raise Refused(f"#{name} has no transport. Give it one under `channels:`, and reload.")
        return self.runners[name]
