"""Gathers the rules that bind an agent: the user's, the room's, its own and the kept ones."""

from __future__ import annotations

import functools
import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from control_room.base.paths import RoomPaths, user_config
from control_room.config.permissions import Permissions
from control_room.config.settings import AgentSettings, Settings
from control_room.model import Json, KeptRule, Side

if TYPE_CHECKING:
    from control_room.rules.calls import Call
    from control_room.rules.judge import Rules
    from control_room.rules.suggest import Offer


def permissions_of(
    name: str, own: AgentSettings | None, settings: Settings, kept: Iterable[KeptRule]
) -> Permissions:
    added = Permissions(allow=tuple(k.rule for k in kept if k.agent in (None, name)))
    return (own.permissions if own else Permissions()) + settings.permissions + added


@functools.lru_cache(maxsize=64)
def compiled(permissions: Permissions) -> Rules:
    from control_room.rules.judge import Rules

    return Rules(permissions.allow, permissions.ask, permissions.deny)


def offers_for(call: Call, own: Permissions, of_room: Permissions) -> list[Offer]:
    """Return the "always" offers for a call by an agent with these rules. The last is the default.

    An offer is for all agents, so only the room's ask and deny rules can make it safe.
    """
    from control_room.rules.suggest import InForce, offers

    return offers(call, InForce(own.allow, of_room.ask + of_room.deny))


def call_of(
    paths: RoomPaths,
    folder: str,
    tool: str,
    input: Json,
    cwd: str,
    sandbox: Side | None = None,
    cli: str | None = None,
) -> Call:
    from control_room.rules.calls import Call

    protected = (paths.config, paths.location_record, paths.state.parent, user_config())
    return Call(tool, input, cwd or folder, folder, tuple(map(str, protected)), sandbox, cli)


@functools.lru_cache(maxsize=64)
def for_file_tools(hidden: tuple[Path, ...], relay: Path) -> Permissions:
    """Return the deny rules that hold a confined agent's file tools, which no sandbox covers."""
    from control_room.rules.wildcards import escape

    rules = [f"Read(/{escape(str(path))})" for path in hidden]
    return Permissions(deny=(*rules, f"Edit(/{escape(str(relay))}/**)"))


@functools.lru_cache(maxsize=64)
def anchored(permissions: Permissions, place: Path) -> Permissions:
    """Return the deny and ask rules in a form that holds for `place` from any other folder."""
    from control_room.rules.files import restricting_patterns
    from control_room.rules.syntax import parse
    from control_room.rules.wildcards import escape

    folder = escape(str(place.resolve()))

    def both(texts: tuple[str, ...]) -> tuple[str, ...]:
        added = [
            f"{rule.tool}(/{posixpath.normpath(posixpath.join(folder, pattern))})"
            for rule in map(parse, texts)
            if rule.tool in ("Read", "Edit") and rule.pattern
            for pattern in restricting_patterns(rule.pattern)
            if not pattern.startswith(("/", "~", "**/"))
        ]
        return (*texts, *added)

    return Permissions(ask=both(permissions.ask), deny=both(permissions.deny))
