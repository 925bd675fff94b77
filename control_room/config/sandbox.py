"""Defines the `sandbox:` setting, and combines the room's with an agent's."""

from __future__ import annotations

import re
from typing import Annotated

from msgspec import Struct

from control_room.config.markers import Check, TakesTilde

_HOST = re.compile(r"(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*")


def is_host(text: str) -> bool:
    """Return whether a text is a host's name or IPv4 address, perhaps with `*.` in front."""
    return bool(_HOST.fullmatch(text))


def _host(text: str) -> str:
    host = text.strip().lower()
    if not is_host(host):
        raise ValueError(
            f"{text!r} is not a host. Write its name without a scheme, port or path, "
            'as in example.com or "*.example.com".'
        )
    return host


def _path(text: str) -> str:
    if not text.strip():
        raise ValueError("this path is empty. Example: ~/notes")
    if re.search(r"[*?\[\]]", text):
        raise ValueError(f"{text!r} is a pattern. Name one file or folder, as in ~/notes.")
    return text


_Paths = Annotated[tuple[Annotated[str, Check(_path)], ...], TakesTilde]


class SandboxSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Holds additions to the sandbox's built-in lists."""

    hosts: tuple[Annotated[str, Check(_host)], ...] = ()
    """The hosts that confined commands may reach, such as example.com or "*.example.com"."""
    write: _Paths = ()
    """More files and folders that they may change, relative to this file."""
    hide: _Paths = ()
    """More files and folders that they may not read, relative to this file."""


Sandbox = bool | SandboxSettings | None
"""The setting as it is written. None means that it is not there."""


def combined(room: Sandbox, own: Sandbox) -> SandboxSettings | None:
    """Return an agent's sandbox, or None if it has none. Its own lists add to the room's."""
    if own is False or not (room or own):
        return None
    parts = [part for part in (room, own) if isinstance(part, SandboxSettings)]
    return SandboxSettings(
        hosts=tuple(dict.fromkeys(host for part in parts for host in part.hosts)),
        write=tuple(dict.fromkeys(path for part in parts for path in part.write)),
        hide=tuple(dict.fromkeys(path for part in parts for path in part.hide)),
    )
