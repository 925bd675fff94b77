"""Defines the `alerts:` section."""

from __future__ import annotations

from typing import Annotated, Literal, get_args

from msgspec import Struct

from control_room.config.markers import Literally
from control_room.config.names import ChannelName

AlertKind = Literal["approval", "finished", "exited", "loop", "budget", "stalled", "inbox"]


class AlertSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    on: tuple[AlertKind, ...] = get_args(AlertKind)
    """What you are alerted to."""
    bell: bool = True
    """Rings the terminal's bell."""
    terminal: bool = True
    """Asks the terminal to show a notification."""
    desktop: bool = True
    """Shows a notification on the desktop."""
    command: Annotated[str | None, Literally] = None
    """A shell command to run for each alert."""
    channel: ChannelName | None = None
    """A channel with a transport, which gets the alerts too."""
