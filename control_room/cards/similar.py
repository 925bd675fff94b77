"""Groups the waiting requests that ask for the same kind of thing. No I/O."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable

from control_room.cards.summary import card_kind, relative_path, without_cd
from control_room.model import Request
from control_room.model.links import is_stale
from control_room.vendors import tool_spec
from control_room.vendors.calls import rule_name

_PROGRAM_AND_VERB = re.compile(r"\s*(\S*)( run)?( [a-z][a-z:-]*(?=\s|$))?")
_MOST_SEARCHED = 1000


def similar_groups(requests: Iterable[Request]) -> list[list[Request]]:
    """Return the requests in groups of similar ones. Groups and their members keep their order."""
    groups: dict[tuple[str, str], list[Request]] = {}
    for request in requests:
        groups.setdefault(_likeness(request), []).append(request)
    return list(groups.values())


def similar_together(requests: Iterable[Request]) -> list[Request]:
    """Return the requests, with each one's similar requests straight after it, and stale last."""
    together = [request for group in similar_groups(requests) for request in group]
    return sorted(together, key=is_stale)


def _likeness(request: Request) -> tuple[str, str]:
    """Return a request's tool, with its program and subcommand or with its file's folder."""
    if card_kind(request) != "call" or is_stale(request):
        return "", request.id
    spec = tool_spec(request.tool, request.cli)
    subject = str(request.input.get(spec.path or spec.editable, ""))[:_MOST_SEARCHED]
    if spec.kind == "shell":
        start = _PROGRAM_AND_VERB.match(without_cd(subject, request.cwd))
        return "Bash", start[0].strip() if start else ""
    folder = posixpath.dirname(relative_path(subject, request.cwd)) if spec.path else ""
    return rule_name(request.tool, request.cli), folder
