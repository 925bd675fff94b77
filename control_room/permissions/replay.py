"""Judges a file of recorded tool calls, without running them and without a room."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator

import msgspec

from control_room.base.paths import RoomPaths
from control_room.config.permissions import Permissions
from control_room.model import Json
from control_room.permissions import policy
from control_room.permissions.confinement import side_of
from control_room.rules.judge import Verdict
from control_room.vendors import tool_spec


class RecordedCall(msgspec.Struct, frozen=True):
    """Holds one line of a file of calls. Other keys on the line are ignored."""

    tool: str
    input: Json
    cwd: str | None = None
    cli: str | None = None


def read_calls(text: str) -> list[RecordedCall]:
    """Return the call on each line that is not blank. Raise ValueError for the first wrong one."""
    calls = []
    for number, line in enumerate(text.split("\n"), start=1):
        if not line.strip():
            continue
        try:
            calls.append(msgspec.convert(json.loads(line), RecordedCall))
        except (ValueError, RecursionError) as error:
            raise ValueError(
                f"line {number} is no call: {error}. Write one JSON object on each line, such as "
                '{"tool": "Bash", "input": {"command": "ls"}}.'
            ) from None
    return calls


def replay(
    calls: Iterable[RecordedCall],
    permissions: Permissions,
    paths: RoomPaths,
    folder: str,
    *,
    learn: bool = False,
    confined: bool = False,
    cli: str | None = None,
) -> Iterator[Verdict]:
    """Yield the verdict on each call.

    With `learn`, each call that no rule decides adds the default "always" offer to the rules.
    With `confined`, the calls are those of an agent in a sandbox.
    `cli` made the calls that do not name their own.
    """
    for recorded in calls:
        tool, input = recorded.tool, recorded.input
        side = side_of(tool, input) if confined else None
        call = policy.call_of(
            paths, folder, tool, input, recorded.cwd or "", side, recorded.cli or cli
        )
        verdict = policy.compiled(permissions).judge(call)
        yield verdict
        undecided = verdict.decision == "ask" and verdict.rule is None
        if learn and undecided and tool_spec(call.tool, call.cli).kind != "question":
            offers = policy.offers_for(call, permissions, permissions)
            permissions += Permissions(allow=offers[-1] if offers else ())
