"""Says whether a confined agent's command stays in its sandbox, or leaves it. No I/O."""

from __future__ import annotations

import re
from collections.abc import Iterable

from control_room.model import Json, Side
from control_room.vendors.calls import parse_call

_QUOTING = re.compile(r"""['"\\]""")


def side_of(tool: str, input: Json, exemptions: Iterable[str] = ()) -> Side | None:
    """Return where a confined agent's call runs, or None for a tool that no sandbox covers.

    `exemptions` holds the start of each command that the CLI's own settings run unconfined.
    """
    call = parse_call(tool, input, "")
    if call.kind != "shell":
        return None
    if not call.subjects or _asks_to_leave(input):
        return "outside"
    line = _QUOTING.sub("", call.subjects[0])
    return "outside" if any(_mentions(line, start) for start in exemptions) else "inside"


def _asks_to_leave(input: Json) -> bool:
    """Return whether a shell call's input asks for more than the sandbox gives, in any CLI."""
    if input.get("sandbox_permissions") not in (None, "use_default"):
        return True
    # In its auto mode, Claude Code opens `allowed_domains` to that one command.
    return bool(input.get("dangerouslyDisableSandbox") or input.get("allowed_domains"))


def _mentions(line: str, start: str) -> bool:
    """Return whether a line holds these words anywhere, since a CLI may exempt all of it."""
    words = map(re.escape, _QUOTING.sub("", start).split())
    return re.search(r"(?<![\w-])" + r"\s+".join(words), line) is not None
