"""Defines the `profiles:` section, in which a user describes another CLI."""

from __future__ import annotations

import re
from typing import Annotated

from msgspec import Meta, Struct

from control_room.config.markers import Check, Literally, Pattern
from control_room.vendors import BUILT_IN

RESERVED = (*BUILT_IN, "generic")

_KEYS = {
    "enter": "\r", "esc": "\x1b", "escape": "\x1b", "tab": "\t", "space": " ",
    "up": "\x1b[A", "down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D",
}  # fmt: skip


def key_bytes(key: str) -> bytes:
    """Return the bytes that a named key sends. Any other word is typed as it stands."""
    if control := re.fullmatch(r"ctrl\+([a-z])", key.lower()):
        return bytes([ord(control[1]) & 0x1F])
    return _KEYS.get(key.lower(), key).encode()


def _profile_name(name: str) -> str:
    if name in RESERVED:
        raise ValueError(f"{name} is built in. Give your profile another name, such as my-{name}.")
    return name


ProfileName = Annotated[str, Check(_profile_name)]
Keys = Annotated[tuple[str, ...], Literally]


class DialogSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    match: Pattern
    """A regular expression for the dialog. Its named groups become the request's input."""
    tool: str = "Dialog"
    """The request's tool. With Bash and a group named `command`, the Bash rules apply."""
    approve: Keys = ()
    """The keys that approve, such as [y, enter]."""
    deny: Keys = ()
    """The keys that deny, such as [n, enter]."""


class ProfileSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    command: Annotated[str | tuple[str, ...] | None, Literally] = None
    """The program. The default is the profile's name."""
    ready: Pattern | None = None
    """A regular expression for its prompt, such as '^> $'."""
    limit: Pattern | None = None
    """A regular expression for what it prints when it has hit its usage limit."""
    enter_delay: Annotated[float, Meta(ge=0, le=10)] | None = None
    """Seconds between a message and its Enter."""
    dialogs: tuple[DialogSettings, ...] = ()
    """The questions that it asks, which become requests."""

    def problems(self) -> list[str]:
        """Return a line for each fault in the dialogs."""
        found = []
        for number, dialog in enumerate(self.dialogs, 1):
            if bool(dialog.approve) != bool(dialog.deny):
                found.append(
                    f"dialog {number} needs both approve and deny, such as [y, enter] and "
                    "[n, enter]. Give neither to leave it to the person."
                )
            elif dialog.approve and dialog.approve == dialog.deny:
                found.append(f"dialog {number} has the same keys for approve and deny.")
            if re.search(dialog.match, ""):
                found.append(f"dialog {number} matches an empty screen. Name words that it shows.")
        return found
