"""Looks at the files that a request names: where links lead, and what a write would replace."""

from __future__ import annotations

import os
import stat
from pathlib import Path
from typing import NamedTuple

from control_room.model import Request
from control_room.model.links import LinkedRequest
from control_room.vendors import tool_spec
from control_room.vendors.calls import parse_call

MOST_READ = 1 << 20
"""In bytes. A larger file is not compared with what replaces it."""


class OnDisk(NamedTuple):
    """Holds what the disk says about a request's files."""

    old_text: str = ""
    """The text that a write would replace."""
    effect: str = ""
    """What a write would do, as a sentence."""
    links: tuple[tuple[str, str], ...] = ()
    """Each path that passes through a link, with the real path that it ends at."""


def names_files(request: Request) -> bool:
    """Return whether a request's card depends on the disk."""
    return tool_spec(request.tool, request.cli).kind in ("read", "search", "write", "edit", "patch")


def keep_disk(request: LinkedRequest, on_disk: OnDisk) -> LinkedRequest:
    """Attach what a linked room's own disk says to its request. It stays out of the JSON."""
    vars(request)["on_disk"] = on_disk
    return request


def look_at_disk(request: Request, *, read_text: bool = True) -> OnDisk:
    """Return what the disk says about a request's files. This blocks."""
    if isinstance(request, LinkedRequest):
        there: OnDisk = vars(request)["on_disk"]
        return there if read_text else there._replace(old_text="")
    if not names_files(request):
        return OnDisk()
    call = parse_call(request.tool, request.input, request.cwd, request.cli)
    links = _links(call.subjects, request.cwd)
    path = request.input.get(call.spec.path)
    if call.kind != "write" or not isinstance(path, str):
        return OnDisk(links=links)
    return _replaced(Path(request.cwd, path), read_text)._replace(links=links)


def _links(paths: tuple[str, ...], cwd: str) -> tuple[tuple[str, str], ...]:
    """Resolve every part of each path, so that chains and linked folders are followed."""
    found = []
    for path in paths:
        whole = Path(cwd, path)
        try:
            real = os.path.realpath(whole)
        except (OSError, ValueError, RecursionError):
            real = "a place that could not be found"
        if real != os.path.normpath(whole.absolute()):
            found.append((path, real))
    return tuple(found)


def _replaced(path: Path, read_text: bool) -> OnDisk:
    """Describe a file. Only a regular file is opened, since opening a device can have effects."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode):
            return OnDisk(effect="This exists, and is not a regular file.")
        data = b""
        if read_text:
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY), "rb") as file:
                data = file.read(MOST_READ + 1) or b""
    except FileNotFoundError:
        return OnDisk(effect="A new file.")
    except (OSError, ValueError) as error:
        why = getattr(error, "strerror", error)
        return OnDisk(effect=f"What this replaces cannot be read: {why}.")
    if len(data) > MOST_READ or b"\0" in data:
        return OnDisk(effect=f"Replaces a large or binary file of {found.st_size:,} bytes.")
    effect = f"Replaces all {found.st_size:,} bytes of the file."
    return OnDisk(data.decode(errors="surrogateescape"), effect)
