"""Completes the running room's names and ids when Tab is pressed in a shell."""

from __future__ import annotations

from typing import Any

import click

from control_room.base.errors import RoomError
from control_room.cli import finding
from control_room.cli.client import Client


def agents(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
    names = [agent["name"] for agent in (_ask(ctx, "status") or {}).get("agents", ())]
    return [name for name in names if name.casefold().startswith(typed.casefold())]


def clis(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from control_room.vendors import BUILT_IN

    return [cli for cli in BUILT_IN if cli.startswith(typed)]


def requests(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
    return [r["id"] for r in _ask(ctx, "pending") or () if r["id"].startswith(typed)]


def _ask(ctx: click.Context, op: str) -> Any:
    try:
        return Client(finding.running_room(ctx.meta.get("file"))).call(op)
    except (RoomError, OSError):
        return None
