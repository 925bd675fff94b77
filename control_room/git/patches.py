"""Reads the text of a diff."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import IO, NamedTuple

from control_room.model import FileChange

MOST_PER_FILE = 1 << 18
"""Bytes that are kept of one file's diff."""
MOST_IN_ALL = 1 << 24
"""After this many bytes, only the first `_SHORT_LIMIT` of each further file are kept."""
_SHORT_LIMIT = 1 << 10
_BLOCK = 1 << 16
_HEADING = b"diff --git "
_HUNK = re.compile(r"@@ -(\d{1,18})(?:,\d+)? \+(\d{1,18})")


class DiffLine(NamedTuple):
    text: str
    number: int | None
    """In the new file, or for a removed line in the old one. None for a heading."""


@dataclass
class _Patch:
    """Holds the start of one file's diff, and the size of the rest."""

    heading: bytes
    limit: int
    kept: bytearray = field(default_factory=bytearray)
    left_out: int = 0

    def add(self, piece: bytes) -> None:
        space = self.limit - len(self.kept)
        self.kept += piece[:space]
        self.left_out += max(0, len(piece) - space)

    def text(self) -> str:
        text = self.kept.decode(errors="replace")
        return f"{text}\n\\ {self.left_out:,} more bytes are not shown\n" if self.left_out else text


def read(output: IO[bytes]) -> list[FileChange]:
    """Return the files in the output of `git diff --numstat --patch -z`, cut as they are read."""
    blocks = _blocks(output)
    start = bytearray()
    for block in blocks:
        start += block
        if b"\0\0" in start[-len(block) - 1 :]:
            break
    counts, _, rest = bytes(start).partition(b"\0\0")
    fields = iter(counts.decode(errors="replace").split("\0"))
    found = []
    for patch in _patches(chain([rest], blocks)):
        added, removed, path = next(fields).split("\t", 2)
        renamed_from = None
        if not path:
            renamed_from, path = next(fields), next(fields)
        found.append(FileChange(path, _count(added), _count(removed), patch.text(), renamed_from))
    return found


def of_new_file(path: str, content: IO[bytes]) -> FileChange:
    """Return the cut diff of a new file that is too large to show whole."""
    heading = f"diff --git a/{path} b/{path}\nnew file mode 100644\n"
    start = content.read(MOST_PER_FILE)
    if b"\0" in start[:8000]:  # This is git's own test.
        return FileChange(path, 0, 0, f"{heading}Binary files /dev/null and b/{path} differ\n")
    lines, size, last = start.count(b"\n"), len(start), start
    while block := content.read(_BLOCK):
        lines, size, last = lines + block.count(b"\n"), size + len(block), block
    if not last.endswith(b"\n"):
        lines += 1
    heading += f"--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{lines} @@\n"
    patch = _Patch(heading.encode(), MOST_PER_FILE)
    patch.add(patch.heading + b"+" + start.replace(b"\n", b"\n+"))
    patch.left_out = len(patch.heading) + size + lines - len(patch.kept)
    return FileChange(path, lines, 0, patch.text())


def _count(lines: str) -> int:
    return 0 if lines == "-" else int(lines)  # A binary file has a dash.


def _blocks(output: IO[bytes]) -> Iterator[bytes]:
    """Yield blocks that end with a line, unless the line is longer than any heading."""
    while block := output.read(_BLOCK):
        yield block + output.readline(_BLOCK)


def _patches(blocks: Iterable[bytes]) -> list[_Patch]:
    patches: list[_Patch] = []
    total, at_line_start = 0, True
    for block in filter(None, blocks):
        for position, piece in _split_before_headings(block):
            if piece.startswith(_HEADING) and (position or at_line_start):
                heading = piece.partition(b"\n")[0]
                # A file that became a link has two sections under the same heading.
                if not patches or patches[-1].heading != heading:
                    total += len(patches[-1].kept) if patches else 0
                    limit = MOST_PER_FILE if total < MOST_IN_ALL else _SHORT_LIMIT
                    patches.append(_Patch(heading, limit))
            if patches:
                patches[-1].add(piece)
        at_line_start = block.endswith(b"\n")
    return patches


def _split_before_headings(block: bytes) -> Iterator[tuple[int, bytes]]:
    start = 0
    while start < len(block):
        newline = block.find(b"\n" + _HEADING, start)
        end = len(block) if newline < 0 else newline + 1
        yield start, block[start:end]
        start = end


def numbered(patch: str) -> list[DiffLine]:
    """Return the lines of a file's diff that are worth showing, each with its line number."""
    found, old, new, in_hunk = [], 0, 0, False
    for line in patch.removesuffix("\n").split("\n"):
        hunk = _HUNK.match(line)
        if hunk:
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
        elif line.startswith("diff "):
            in_hunk = False
        if in_hunk and line[:1] in ("+", "-", " "):
            found.append(DiffLine(line, old if line[0] == "-" else new))
            if line[0] != "+":
                old += 1
            if line[0] != "-":
                new += 1
        elif in_hunk or not line.startswith(("diff ", "index ", "--- ", "+++ ")):
            found.append(DiffLine(line, None))
    return found
