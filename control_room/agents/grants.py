"""Keeps approvals that a CLI has yet to use. No I/O.

Several CLIs pass one call to the room twice: to apply the rules, and to ask about it. Only one of
those steps can rewrite the call, so an edit made at the other has to be sent back to the
model as a call to make. A grant carries the one recorded decision across those steps. It is for
one exact call, is used once, and lapses with the turn.
"""

from __future__ import annotations

import json
from dataclasses import dataclass

from control_room.model import Json
from control_room.vendors import tool_spec


@dataclass(frozen=True)
class _Grant:
    tool: str
    input: Json
    instead_of: Json | None


class Grants:
    """Holds the unused approvals of one turn."""

    def __init__(self, cli: str | None = None) -> None:
        self._cli = cli
        self._open: list[_Grant] = []

    def add(self, tool: str, input: Json, instead_of: Json | None = None) -> None:
        self._open.append(_Grant(tool, input, instead_of))

    def take(self, tool: str, input: Json) -> bool:
        """Use up the grant for this call. Return False if there is none."""
        for grant in self._open:
            if grant.tool == tool and same_effect(tool, grant.input, input, self._cli):
                self._open.remove(grant)
                return True
        return False

    def replacement(self, tool: str, input: Json) -> Json | None:
        """Return the operator's version if the model retries a call that was edited, or None."""
        for grant in self._open:
            original = grant.instead_of
            if (
                grant.tool == tool
                and original is not None
                and same_effect(tool, original, input, self._cli)
            ):
                return grant.input
        return None

    def clear(self) -> None:
        self._open.clear()


def same_effect(tool: str, a: Json, b: Json, cli: str | None = None) -> bool:
    """Return whether two inputs differ only in remarks. In an MCP tool, any key may matter."""
    ignored = tool_spec(tool, cli).remarks
    return all(a.get(key) == b.get(key) for key in {*a, *b} if key not in ignored)


def redo_request(tool: str, edited: Json) -> str:
    """Return what the model is told about an edit that the CLI cannot apply."""
    return (
        f"The operator edited your {tool} call, so your version was not run. Make the call again "
        f"with exactly this input, which is already approved: {_shown(edited)}"
    )


def edit_report(edited: Json) -> str:
    """Return what the model is told about an edit that was applied."""
    return (
        "The operator edited this call before approving it. "
        f"It ran with this input instead of yours: {_shown(edited)}"
    )


def _shown(input: Json) -> str:
    # An `@` would be escaped on its way into Gemini CLI, and the model would copy the backslash.
    return json.dumps(input).replace("@", "\\u0040")
