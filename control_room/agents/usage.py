"""Reads the tokens of each model request from the files in which a CLI records a conversation.

A record spans resumes, and may repeat a line as a reply grows. So a request is known by its id, and
only what it has grown by is new. Everything here blocks, so it is called on a thread.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from control_room.model import Json
from control_room.model.spending import ContextUse, Tokens


class ModelCall(Struct, frozen=True):
    """Describes one request to a model."""

    id: str
    time: float
    model: str | None
    tokens: Tokens
    size: int | None = None
    """All the input that it took, which decides its price tier. By default, that in `tokens`."""


class Totals(Struct, frozen=True):
    """Holds a CLI's own sums for a conversation, including requests that it does not list."""

    tokens: Tokens = Tokens()
    dollars: float = 0.0


class ReadPosition(Struct, frozen=True):
    """Says how far a conversation has been charged. It is stored together with the charge."""

    cli: str
    path: str
    since: float
    """Requests from before this time were not made in this launch, and are not charged."""
    offsets: dict[str, int] = {}
    totals_before: Totals | None = None
    """The CLI's sums at `since`. None until the record has been read."""


class Record:
    """Reads the files of one conversation. Each CLI has a subclass that knows its format."""

    keywords: ClassVar[tuple[bytes, ...]]
    """A line that holds none of these is not worth parsing."""

    def __init__(self, place: ReadPosition) -> None:
        self.path = Path(place.path)
        self.since = place.since
        self.totals = Totals()
        """The sums that the CLI last wrote down, which Claude Code does as it exits."""
        self.context: ContextUse | None = None
        """How full the conversation's context was after its latest reply."""
        self.window: int | None = None
        """The size of that context, if the CLI says."""
        self._stored = place
        self._offsets: dict[str, int] = {}

    def side_files(self) -> Iterable[Path]:
        """Return the files of the conversation's subagents, and of the CLI's own requests."""
        return ()

    def call_in(self, line: Json, file: Path) -> ModelCall | None:
        """Return the request that a line reports, if it reports one."""
        raise NotImplementedError

    def place(self) -> ReadPosition:
        return replace(self._stored, offsets=self._stored.offsets | self._offsets)

    def read(self, known: dict[str, Tokens]) -> list[ModelCall]:
        """Return what has not been charged yet, and bring `known` up to date with every request."""
        new_calls = []
        for file in (self.path, *self.side_files()):
            for call, charged in self._new_calls(file):
                size = call.tokens.total - call.tokens.output if call.size is None else call.size
                if file == self.path and size:
                    self.context = ContextUse(tokens=size, model=call.model)
                before = known.get(call.id, Tokens())
                grown = call.tokens.beyond(before)
                known[call.id] = before + grown
                if grown and not charged and call.time >= self.since:
                    new_calls.append(replace(call, tokens=grown, size=size))
        if self.context and self.window:
            self.context = replace(self.context, window=self.window)
        if self._stored.totals_before is None:
            self._stored = replace(self._stored, totals_before=self.totals)
        return new_calls

    @property
    def totals_before(self) -> Totals:
        return self._stored.totals_before or Totals()

    def _new_calls(self, file: Path) -> Iterator[tuple[ModelCall, bool]]:
        """Yield each request that was added to a file, and whether an earlier room charged it."""
        key = str(file)
        # A CLI creates its record late, and may delete it.
        with contextlib.suppress(OSError):
            status, offset = file.stat(), self._offsets.get(key, 0)
            # A file's time may lag the clock by as much as its file system rounds.
            finished_earlier = file != self.path and status.st_mtime < self.since - 2
            if finished_earlier or status.st_size == offset:
                return
            if status.st_size < offset:
                offset = 0  # It was rewritten.
            with file.open("rb") as opened:
                opened.seek(offset)
                for text in opened:
                    if not text.endswith(b"\n"):
                        break  # The rest of the line is still to be written.
                    offset += len(text)
                    self._offsets[key] = offset
                    if call := self._parse(text, file):
                        yield call, offset <= self._stored.offsets.get(key, 0)

    def _parse(self, text: bytes, file: Path) -> ModelCall | None:
        if not any(keyword in text for keyword in self.keywords):
            return None
        try:
            return self.call_in(json.loads(text), file)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None  # The formats are the CLIs' own, and may change.


def time_of(line: Json) -> float:
    """Return the time at which a line was written."""
    return datetime.fromisoformat(line["timestamp"]).timestamp()


def count(fields: Json, key: str) -> int:
    """Return a number of tokens, which is 0 if it is left out."""
    return int(fields.get(key) or 0)
