"""Places review comments in a diff, and words them as a message. No I/O."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence

from control_room.base.text import excerpt
from control_room.git.patches import DiffLine
from control_room.model.review import ReviewComment


def message(comments: Sequence[ReviewComment]) -> str:
    """Return the text of one message that holds all these comments."""
    parts = [_worded(comment) for comment in sorted(comments, key=lambda c: (c.file, c.line))]
    if len(parts) > 1:
        parts.insert(0, f"A review of your changes, with {len(parts)} comments.")
    return "\n\n".join(parts)


def _worded(comment: ReviewComment) -> str:
    heading = f"Review comment on {comment.file}:{comment.line}"
    if comment.quoted.startswith("-"):
        heading += " (a line that you removed)"
    if comment.quoted[1:].strip():
        heading += f"\n> {excerpt(comment.quoted[1:], 200)}"
    # Without the empty line, Markdown makes the comment a part of the quote.
    return f"{heading}\n\n{comment.text}"


def by_line(
    comments: Iterable[ReviewComment], path: str, lines: Sequence[DiffLine]
) -> dict[int, list[ReviewComment]]:
    """Return a file's comments by the index of the line that each is shown under.

    A comment follows its line when that moves. If the line has changed, it goes under the first.
    """
    found: dict[int, list[ReviewComment]] = {}
    for comment in comments:
        if comment.file == path:
            same = [
                (abs(line.number - comment.line), index)
                for index, line in enumerate(lines)
                if line.number and line.text == comment.quoted
            ]
            found.setdefault(min(same)[1] if same else 0, []).append(comment)
    return found


def without_file(comments: Iterable[ReviewComment], paths: Container[str]) -> list[ReviewComment]:
    """Return the unsent comments on files that the diff has lost."""
    return [comment for comment in comments if not comment.sent and comment.file not in paths]


def label(comment: ReviewComment, line: DiffLine | None) -> str:
    """Return whether a comment was sent, and where it was made if that is not this line."""
    state = "sent" if comment.sent else "not sent"
    if not comment.quoted or (line and line.text == comment.quoted):
        return state
    return f"{state} · on {comment.file}:{comment.line}, which has changed"
