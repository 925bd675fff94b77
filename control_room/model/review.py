"""Defines the operator's notes on an agent's changes: comments, and the files marked as seen."""

from __future__ import annotations

import hashlib

from msgspec import Struct

from control_room.model import FileChange


class ReviewComment(Struct, frozen=True, kw_only=True):
    id: str
    """Chosen by whoever writes it, so that saving it again replaces it."""
    file: str
    line: int
    quoted: str = ""
    """The line as the diff shows it."""
    text: str
    sent: bool = False


class ReviewNotes(Struct, frozen=True):
    comments: tuple[ReviewComment, ...] = ()
    seen: dict[str, str] = {}
    """For each file that was marked as seen, the version of its diff at that moment."""

    @property
    def unsent(self) -> list[ReviewComment]:
        return [comment for comment in self.comments if not comment.sent]

    def has_seen(self, file: FileChange) -> bool:
        return file.path in self.seen and self.seen[file.path] == version_of(file)


def version_of(file: FileChange) -> str:
    """Return a digest of a file's diff. A cut diff still names the whole content by its hash."""
    return hashlib.sha256(file.patch.encode(errors="replace")).hexdigest()[:16]
