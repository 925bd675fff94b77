"""Telling a message in the outbox from any other patch."""

from __future__ import annotations

from pathlib import Path

_ADD = "*** Add File: "


def only_adds_to(folder: Path, patch: object) -> bool:
    """Whether a patch does nothing but create files directly in a folder. It follows links."""
    lines = patch.strip().split("\n") if isinstance(patch, str) and "\0" not in patch else []
    if lines[:1] != ["*** Begin Patch"] or lines[-1] != "*** End Patch":
        return False
    headers = [line for line in lines[1:-1] if not line.startswith("+")]
    return bool(headers) and all(
        line.startswith(_ADD) and _is_in(folder, line.removeprefix(_ADD)) for line in headers
    )


def _is_in(folder: Path, name: str) -> bool:
    # A relative path starts from the call's own folder, which the hook is not told.
    return (
        name == name.strip() and Path(name).is_absolute() and Path(name).resolve().parent == folder
    )
