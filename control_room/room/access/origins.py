"""Keeps other web sites from using the person's browser to reach the room. No I/O.

A site can point a name of its own at this machine, so a Host must be a known name or a bare
address. Ports are not compared with ours, since a tunnel changes them.
"""

from __future__ import annotations

import ipaddress
from urllib.parse import urlsplit

from control_room.base.text import excerpt
from control_room.config.relay import HttpSettings


def objection(settings: HttpSettings, host: str, origin: str | None) -> str | None:
    names = {name.casefold() for name in settings.names}
    name = _name(f"//{host}")
    if name not in {"localhost", settings.host.casefold(), *names} and not _fits(name, settings):
        return f"The room is not known as {excerpt(host)!r}. Add the name to http.names."
    if origin is None or origin.casefold().partition("://")[2] == host.casefold():
        return None
    if _name(origin) in names and name not in names:  # A proxy has put its own Host in.
        return None
    return f"Pages from {excerpt(origin)!r} may not use the room."


def _name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _fits(address: str, settings: HttpSettings) -> bool:
    try:
        return ipaddress.ip_address(address).is_loopback or settings.host in ("0.0.0.0", "::")
    except ValueError:
        return False
