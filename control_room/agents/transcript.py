"""Reads what a CLI has added to its transcript, which is a file of JSON lines."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from pathlib import Path

from control_room.model import Json

ModelText = Callable[[Json], tuple[str, str] | None]
"""Returns the id and the text of a line if the model wrote it, or else None."""


class Transcript:
    """Follows one transcript, and returns each of the model's texts once."""

    def __init__(self, model_text: ModelText) -> None:
        self._model_text = model_text
        self._path: Path | None = None
        self._offset = 0
        self._seen: set[str] = set()
        self._lock = asyncio.Lock()

    async def follow(self, path: object) -> None:
        """Follow this file from its end, if it is a new one. Call this as a turn starts."""
        if isinstance(path, str) and path and Path(path) != self._path:
            async with self._lock:
                self._path, self._offset = Path(path), 0
            await self.read_new()

    async def read_new(self) -> list[str]:
        """Return the model's texts that have not been returned before."""
        async with self._lock:
            return await asyncio.to_thread(self._read, self._path) if self._path else []

    def _read(self, path: Path) -> list[str]:
        lines, self._offset = lines_after(path, self._offset)
        texts = {}
        for line in lines:
            try:
                found = self._model_text(json.loads(line))
            except (ValueError, LookupError, TypeError, AttributeError):
                continue  # The format is the CLI's own, and may change.
            if found and found[1].strip() and found[0] not in self._seen:
                texts[found[0]] = found[1]
        self._seen.update(texts)
        return list(texts.values())


def lines_after(path: Path, offset: int) -> tuple[list[bytes], int]:
    """Return the whole lines from an offset on, and the offset that follows them."""
    try:
        with path.open("rb") as file:
            if file.seek(0, 2) < offset:
                offset = 0  # It was rewritten.
            file.seek(offset)
            whole, newline, _ = file.read().rpartition(b"\n")
    except OSError:
        return [], offset
    return whole.split(b"\n"), offset + len(whole + newline)
