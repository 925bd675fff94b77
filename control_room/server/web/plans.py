"""Turns a plan's Markdown into a tree of elements, which the page builds without parsing HTML.

An element is `[selector, *children]`. It has no attributes, so it can neither load nor link to
anything. HTML, entities and link definitions are not interpreted, and show as they were written.
"""

from __future__ import annotations

import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from control_room.base.text import visible

MOST_FORMATTED = 50_000
"""In characters. A longer plan is shown as it was written."""

_MARKUP = re.compile(r"""[\s#*_`~>|:+=\\.()\[\]<"'•-]""")
_HEADINGS = {"h1": "h4", "h2": "h5"}
"""A card's own title is an h3, so a plan's headings rank below that."""


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        """Return the address as it was written, since it is only ever shown."""
        return url


_PARSER = _Parser("commonmark", {"html": False})
_PARSER.enable("table").disable(["image", "autolink", "reference", "entity"])


def visible_but_tabs(text: str) -> str:
    """Spell out each invisible character but the newline and the tab."""
    return "\t".join(map(visible, text.split("\t")))


def document(plan: str) -> list[Any] | None:
    """Return a plan's elements, or None if it is too long or formatting would hide any of it.

    Markdown drops some text, such as the cells that a table's heading has no column for.
    """
    if len(plan) > MOST_FORMATTED:
        return None
    source = visible_but_tabs(plan.replace("\r\n", "\n"))
    try:
        tree = _children(SyntaxTreeNode(_PARSER.parse(source)))
        shown = _text(tree)
    except RecursionError:  # The parser sets no limit on how deeply emphasis is nested.
        return None
    return tree if _MARKUP.sub("", shown) == _MARKUP.sub("", source) else None


def _children(node: SyntaxTreeNode) -> list[Any]:
    return [_element(child) for child in node.children]


def _element(node: SyntaxTreeNode) -> Any:
    match node.type:
        case "text":
            return node.content
        case "softbreak" | "hardbreak":
            return ["br"]
        case "code_inline":
            return ["code", node.content]
        case "fence" | "code_block":
            language = [["small", node.info, ["br"]]] if node.info.strip() else []
            return ["div.code", *language, node.content.removesuffix("\n")]
        case "link":
            target = " ".join(str(value) for value in node.attrs.values())
            return ["span", *_children(node), ["span.muted", f" ({target})"]]
        case "list_item":
            marker = node.info + node.markup if node.info else "•"
            return ["li", ["span.marker", marker], ["div", *_children(node)]]
        case "heading":
            return [_HEADINGS.get(node.tag, "h6"), *_children(node)]
    return [node.tag or "span", *_children(node)]


def _text(parts: list[Any]) -> str:
    return "".join(part if isinstance(part, str) else _text(part[1:]) for part in parts)
