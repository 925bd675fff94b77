"""Finds a transport by name: ours first, so that no package can take their place."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from control_room.base.text import excerpt, suggestion
from control_room.transports.interface import Transport
from control_room.transports.records import ChannelConfigError

GROUP = "control_room.transports"
BUILT_IN = {
    "http-ui": "control_room.transports.http_ui:HttpUi",
    "telegram": "control_room.transports.telegram.transport:Telegram",
    "vault": "control_room.transports.vault.transport:Vault",
}


def find(kind: str) -> type[Transport]:
    """Return a transport's class by name. This imports it, so keep it off the loop."""
    from importlib.metadata import EntryPoint, entry_points

    points = {name: EntryPoint(name, target, GROUP) for name, target in BUILT_IN.items()}
    if kind not in points:
        points = {point.name: point for point in entry_points(group=GROUP)} | points
    if kind not in points:
        raise ChannelConfigError(
            f"No transport is called {excerpt(kind)!r}.{suggestion(kind, points)} "
            f"Installed: {', '.join(sorted(points))}."
        )
    try:
        found = points[kind].load()
    except Exception as error:
        raise ChannelConfigError(f"Cannot load {kind} ({error!r}). Reinstall it.") from None
    if not (isinstance(found, type) and issubclass(found, Transport)):
        raise ChannelConfigError(f"{points[kind].value} is no Transport. Tell its author.")
    return found


def create(kind: str, options: Mapping[str, Any]) -> Transport:
    return find(kind)(options)
