"""Holds the options that one MCP server was started with."""

from __future__ import annotations

from typing import NamedTuple


class Options(NamedTuple):
    address: str = ""
    """The room's address file. In a pane, the environment names the socket."""
    name: str = ""
    """What it is called in the room, if it runs outside any pane."""
    channel: str = ""
    pull: str = ""
    """Set if the client asks for the channel's messages, and is not to be sent them."""
    instructions: str = ""
    """A file with the room's instructions, for a CLI that keeps them by no other means."""

    @property
    def bridges(self) -> bool:
        return bool(self.channel) and not self.pull
