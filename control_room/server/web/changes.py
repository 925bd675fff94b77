"""Turns an agent's changes and the preview of their merge into plain data for the page. No I/O."""

from __future__ import annotations

from collections.abc import Sequence

from control_room.base.text import clean, count, visible
from control_room.git.patches import DiffLine, numbered
from control_room.model import FileChange, Json
from control_room.model.branches import MergePreview
from control_room.model.review import ReviewComment, ReviewNotes, version_of
from control_room.room.worktrees import comments

_MOST_LINES_OF_FILE = 3000
_MOST_LINES = 30_000
_LONGEST_LINE = 2000
_MOST_COMMITS = 20


def review(files: Sequence[FileChange], notes: ReviewNotes, branch: str | None) -> Json:
    """Return the files with their lines and comments. Whatever is cut says so."""
    shown, space = [], _MOST_LINES
    for file in files:
        shown.append(_file(file, notes, min(space, _MOST_LINES_OF_FILE)))
        space -= len(shown[-1]["lines"])
    lost = comments.without_file(notes.comments, {file.path for file in files})
    return {
        "branch": branch and visible(branch),
        "files": shown,
        "unsent": len(notes.unsent),
        "elsewhere": [_comment(comment, None) for comment in lost],
    }


def _file(file: FileChange, notes: ReviewNotes, most_lines: int) -> Json:
    lines = numbered(file.patch)
    placed = comments.by_line(notes.comments, file.path, lines)
    name = f"{file.renamed_from} → {file.path}" if file.renamed_from else file.path
    return {
        "path": file.path,
        "name": visible(name),
        "added": file.added,
        "removed": file.removed,
        "version": version_of(file),
        "seen": notes.has_seen(file),
        "lines": [
            _line(line, placed.get(index, [])) for index, line in enumerate(lines[:most_lines])
        ],
        "leftOut": max(0, len(lines) - most_lines),
    }


def _line(line: DiffLine, under: Sequence[ReviewComment]) -> Json:
    text = visible(line.text[:_LONGEST_LINE].expandtabs(4))
    if len(line.text) > _LONGEST_LINE:
        text += f" ⋯ {count(len(line.text) - _LONGEST_LINE, 'more character')}"
    return {
        "number": line.number,
        "text": text,
        "quoted": line.text,
        "comments": [_comment(comment, line) for comment in under],
    }


def _comment(comment: ReviewComment, line: DiffLine | None) -> Json:
    return {"label": visible(comments.label(comment, line)), "comment": comment}


def merge_preview(preview: MergePreview) -> Json:
    """Return what the person confirms: the target, the commits, the check and the conflicts."""
    commits = [visible(commit) for commit in preview.commits[-_MOST_COMMITS:]]
    if len(preview.commits) > _MOST_COMMITS:
        commits.insert(0, count(len(preview.commits) - _MOST_COMMITS, "earlier commit"))
    if preview.command is None:
        check = "No check is set, so nothing tests the result."
    else:
        check = f"The check `{preview.command}` must pass on the merged result."
        if preview.check:
            check += f" In {preview.agent}'s own folder: {preview.check}."
    if preview.conflicts is None:
        conflicts = "Git cannot tell beforehand whether it conflicts. A conflict changes nothing."
    elif preview.conflicts:
        conflicts = f"It conflicts in {', '.join(preview.conflicts)}."
    else:
        conflicts = "No conflicts."
    return {
        "title": visible(f"Merge {preview.source} into {preview.target}?"),
        "tip": preview.tip,
        "total": count(len(preview.commits), "commit"),
        "commits": commits,
        "check": visible(check),
        "conflicts": visible(conflicts),
        "obstacle": preview.obstacle and clean(preview.obstacle),
        "possible": not (preview.obstacle or preview.conflicts),
        "job": preview.job,
    }
