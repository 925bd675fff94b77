"""Groups a post's records, which differ once the operator has edited only some of them. No I/O."""

from __future__ import annotations

from collections.abc import Iterable

from control_room.model import Message


def by_text(records: Iterable[Message]) -> list[list[Message]]:
    """Group a post's records by the text that they hold, with the edited texts first."""
    groups: dict[str, list[Message]] = {}
    for record in sorted(records, key=lambda record: record.original is None):
        groups.setdefault(record.body, []).append(record)
    return list(groups.values())


def recipient_names(records: Iterable[Message]) -> str:
    """Return the records' recipients, separated by commas."""
    return ", ".join(record.to for record in records)


def version_label(records: list[Message]) -> str:
    """Say who has one text of a post, and whether the operator edited it."""
    kind = "As written" if records[0].original is None else "Edited"
    return f"{kind} for {recipient_names(records)}"
