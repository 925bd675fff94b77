"""Remembers the files that a room last ran, to compare the next ones with."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

import msgspec

from control_room.base.errors import UsageError
from control_room.base.paths import RoomPaths
from control_room.config.load import Sources, parse
from control_room.config.rooms import LinkSettings
from control_room.model.access import Review


def review(
    paths: RoomPaths, sources: Sources, environ: Mapping[str, str], *, own_file: bool = False
) -> Review:
    """Compare the files with those last run, and return the diff and what needs consent.

    `own_file` means that the room's file has just been written at the person's command.
    """
    before = _last_run(paths)
    if before is not None and own_file:
        before = Sources(sources.room, before.user)
    if before is None or before == sources:
        return Review(digest=sources.digest)
    from control_room.config import changes

    new = parse(paths, sources, environ)
    concerns = ["the earlier settings can no longer be read, so they cannot be compared"]
    with contextlib.suppress(UsageError):
        concerns = changes.concerns(parse(paths, before, environ, check_team=False), new)
    return Review(changes.diff(before, sources), tuple(concerns), sources.digest)


def accepted_links(paths: RoomPaths, environ: Mapping[str, str]) -> dict[str, LinkSettings]:
    """Return the links of the files that the room last ran."""
    with contextlib.suppress(UsageError):
        if before := _last_run(paths):
            return parse(paths, before, environ, check_team=False).rooms
    return {}


def remember(paths: RoomPaths, sources: Sources) -> None:
    """Save the files as the ones that the room last ran."""
    draft = paths.accepted.with_suffix(".tmp")
    draft.write_bytes(msgspec.json.encode(sources))
    draft.replace(paths.accepted)


def _last_run(paths: RoomPaths) -> Sources | None:
    try:
        return msgspec.json.decode(paths.accepted.read_bytes(), type=Sources)
    except FileNotFoundError:
        return None
    except ValueError:
        return Sources("", "")
