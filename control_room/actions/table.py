"""Collects the rows of every module in `subjects/` into the table of actions."""

from __future__ import annotations

import pkgutil
from importlib import import_module
from typing import Any

from control_room.actions import subjects
from control_room.actions.action import Action, RoomState, Row

ROWS: tuple[Row, ...] = tuple(
    row
    for module in pkgutil.iter_modules(subjects.__path__)
    for row in import_module(f"{subjects.__name__}.{module.name}").ROWS
)
BY_NAME = {row.name: row for row in ROWS}
_BY_ACTION = {row.action: row for row in ROWS}


def row_of(action: Action[Any]) -> Row:
    return _BY_ACTION[type(action)]


def row_for_key(id: str, state: RoomState) -> Row | None:
    """Return the row that a key stands for at present, or None if the key is not the table's."""
    return next((row for row in ROWS if row.key and row.key.id == id and row.offered(state)), None)
