"""What tree-sitter makes of a shell text. It is imported by the first line that needs it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_BEFORE_BODY = ("for_statement", "c_style_for_statement", "function_definition")
_UP_TO_TOKEN = {"case_statement": "in", "case_item": ")"}


@dataclass
class Outline:
    valid: bool = True
    names: set[int] = field(default_factory=set)
    """The offset of each command's name."""
    inert: dict[int, int] = field(default_factory=dict)
    """From start to end, each stretch of syntax that is no command, such as `for x in a b;`."""


def outline(text: str) -> Outline:
    from tree_sitter import Parser

    # One byte for each character, so that the tree's offsets are the text's.
    source = re.sub(r"[^\x01-\x7f]", "x", text).encode()
    root = Parser(_bash()).parse(source + b"\n").root_node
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
