"""Parses a shell text with tree-sitter, which is imported by the first line that needs it."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_TIME_LIMIT = 0.25
"""In seconds of this thread's own processor time."""
_PIECE = 256
_BEFORE_BODY = ("for_statement", "c_style_for_statement", "function_definition")
_UP_TO_TOKEN = {"case_statement": "in", "case_item": ")"}


@dataclass
class Outline:
    """Holds what tree-sitter found in a shell text."""

    valid: bool = True
    names: set[int] = field(default_factory=set)
    """The offset of each command's name."""
    inert: dict[int, int] = field(default_factory=dict)
    """From start to end, each stretch of syntax that is no command, such as `for x in a b;`."""


class _TimedSource:
    """Hands over the text in pieces, and ends it early once the parser has taken too long.

    Recovery from errors is quadratic: 30,000 characters of nonsense can take 12 s. A line that is
    valid takes milliseconds. Even what was read before is withheld, as the parser goes back to it.
    """

    def __init__(self, source: bytes) -> None:
        self.cut = False
        self._source = source
        self._deadline = time.thread_time() + _TIME_LIMIT

    def read(self, at: int, _: object) -> bytes:
        self.cut = self.cut or time.thread_time() > self._deadline
        return b"" if self.cut else self._source[at : at + _PIECE]


def outline(text: str) -> Outline:
    """Return where a text's commands start, and which stretches of it are not commands."""
    from tree_sitter import Parser

    # One byte for each character, so that the tree's offsets are the text's.
    source = re.sub(r"[^\x01-\x7f]", "x", text).encode()
    feed = _TimedSource(source + b"\n")
    root = Parser(_bash()).parse(feed.read).root_node
    if feed.cut:
        return Outline(valid=False)
    found = Outline(valid=not root.has_error)
    nodes = [root]
    while nodes:
        node = nodes.pop()
        if node.type == "command_name":
            found.names.add(node.start_byte)
        elif (end := _inert_end(node, source)) > node.start_byte:
            found.inert[node.start_byte] = min(end, len(text))
        nodes += node.named_children
    return found


def _inert_end(node: Node, source: bytes) -> int:
    kind = node.type
    if kind in _BEFORE_BODY:
        body = node.child_by_field_name("body")
        return body.start_byte if body else 0
    if kind in _UP_TO_TOKEN:
        return next((c.end_byte for c in node.children if c.type == _UP_TO_TOKEN[kind]), 0)
    if kind in ("test_command", "compound_statement"):
        return node.end_byte if source.startswith((b"[[", b"(("), node.start_byte) else 0
    return node.end_byte if kind == "array" else 0


@cache
def _bash() -> Language:
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
