"""Defines the `rooms:` section, which links other rooms into this one."""

from __future__ import annotations

import re
from typing import Annotated

from msgspec import Struct

from control_room.config.markers import Check, Literally, TakesTilde


def _room_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,23}", name, flags=re.ASCII):
        raise ValueError(
            f"{name!r} cannot be a room's name. Use up to 24 of a-z, 0-9, _ and -, such as gpu."
        )
    return name.casefold()


def _destination(text: str) -> str:
    if not re.fullmatch(r"[^\s-]\S*", text) or not text.isprintable():
        raise ValueError(
            f"{text!r} is no destination for ssh. Write me@box, ssh://me@box:2222 or a Host from "
            "~/.ssh/config, and put options in that file."
        )
    return text


def _folder(text: str) -> str:
    if not text or not text.isprintable():
        raise ValueError(f"{text!r} is no folder. Name the one that holds the room's agents.yaml.")
    return text


RoomName = Annotated[str, Check(_room_name, r"^[A-Za-z0-9_-]{1,24}$")]
"""It is short, since it goes into the data of a Telegram button, which holds 64 bytes."""


class LinkSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    dir: Annotated[str, Check(_folder), TakesTilde]
    """The room's folder or file: relative to this file, or with `ssh` to the home folder there."""
    ssh: Annotated[str, Check(_destination, r"^[^\s-]\S*$")] | None = None
    """The machine that it runs on, as you would name it to ssh. By default, this one."""
    command: Annotated[str | None, Literally] = None
    """What the shell there runs for `control-room`, if that is not on its PATH."""

    @property
    def place(self) -> str:
        return f"{self.ssh}:{self.dir}" if self.ssh else self.dir
