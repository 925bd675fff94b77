"""Defines the actions that keep the operator's notes on an agent's changes."""

from __future__ import annotations

from control_room.actions.action import Action, How, Row
from control_room.base.text import count
from control_room.model.review import ReviewComment, ReviewNotes


class ReadReview(Action[ReviewNotes]):
    """Return the comments on an agent's changes, and the files that were marked as seen."""

    agent: str


class SaveComment(Action[None]):
    """Keep a comment until the review is sent. One without text is deleted."""

    agent: str
    comment: ReviewComment


class SendComments(Action[int]):
    """Send an agent all the unsent comments on its changes, as one message."""

    agent: str

    def report(self, result: int, how: How) -> str:
        return f"Sent {self.agent} {count(result, 'comment')}, in one message."


class MarkSeen(Action[None]):
    """Mark a file as seen for as long as its diff has this version. None removes the mark."""

    agent: str
    file: str
    version: str | None


class LocateFile(Action[str]):
    """Return the full path of a file in an agent's changes."""

    agent: str
    file: str


ROWS = (
    Row("reviewnotes", ReadReview),
    Row("savecomment", SaveComment),
    Row("sendcomments", SendComments),
    Row("markseen", MarkSeen),
    Row("locatefile", LocateFile),
)
