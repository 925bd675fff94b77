"""Parses a settings file into YAML nodes, and finds where YAML reads it other than meant."""

from __future__ import annotations

import re

import yaml
from yaml import Node, ScalarNode

from control_room.base.text import excerpt

MAX_DEPTH = 32
MAX_VALUES = 100_000
TOO_DEEP = f"this nests over {MAX_DEPTH} levels deep. Flatten it."
NO_BREAK = "\xa0"
NO_BREAK_ADVICE = "This line holds a no-break space. Type a plain one."

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TAGS = {
    f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "map", "seq")
}
# YAML forbids most of these, and takes the rest for line breaks that no editor shows.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_HASHED = re.compile(r"#\w[\w.-]*")
_HASHED_NEXT = re.compile(rf"(?:[ \t]*,)?[ \t]*({_HASHED.pattern})")
_HASHED_KEY = re.compile(rf" +({_HASHED.pattern}):(?!\S)")
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")


class Malformed(ValueError):
    """The text cannot be read any further."""

    def __init__(self, row: int, text: str) -> None:
        super().__init__(text)
        self.line = row + 1


class Document:
    """Holds a file's YAML nodes, and the text that they came from."""

    def __init__(self, text: str) -> None:
        """Parse the text. Raises Malformed if it is not usable YAML."""
        self.text = text.lstrip("\ufeff")
        self._rows = self.text.split("\n")
        if found := _UNPRINTABLE.search(self.text):
            row = self.text.count("\n", 0, found.start())
            raise Malformed(row, f"this line holds the control character {found[0]}. Remove it.")
        try:
            self._check_limits()
            self.root: Node | None = yaml.compose(self.text, _LOADER)
        except yaml.MarkedYAMLError as error:
            raise self._explained(error) from None

    def hashed_after(self, node: Node) -> str | None:
        """Return a word such as `#dev` that follows an unquoted value, or stands in for one."""
        if not isinstance(node, ScalarNode) or node.style:
            return None
        found = _HASHED_NEXT.match(self.text, node.end_mark.index)
        return found[1] if found else None

    def hashed_key(self, line: int) -> tuple[int, str] | None:
        """Return the first comment such as `#dev:` among the keys of the section at a line."""
        section = {}
        for number, row in enumerate(self._rows[line:], line + 1):
            if row[:1] not in ("", " ", "#"):
                break
            if row.startswith(" ") and row.strip():
                section[number] = row
        level = min(map(_indent, section.values()), default=0)
        for number, row in section.items():
            if _indent(row) == level and (found := _HASHED_KEY.match(row)):
                return number, found[1]
        return None

    def _check_limits(self) -> None:
        """Check depth, size and tags before building nodes, which takes stack and memory."""
        depth = documents = 0
        for count, event in enumerate(yaml.parse(self.text, _LOADER)):
            row = event.start_mark.line if event.start_mark else 0
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            elif isinstance(event, yaml.DocumentStartEvent):
                documents += 1
            if depth > MAX_DEPTH:
                raise Malformed(row, TOO_DEEP)
            if count > MAX_VALUES:
                raise Malformed(row, f"the file holds over {MAX_VALUES:,} values. Shorten it.")
            if documents > 1:
                raise Malformed(row, "--- starts a second document here. Remove this line.")
            tag = getattr(event, "tag", None)
            if tag and tag not in _TAGS:
                raise Malformed(row, "text that starts with ! must be in quotes.")

    def _explained(self, error: yaml.MarkedYAMLError) -> Malformed:
        last = min(error.problem_mark.line if error.problem_mark else 0, len(self._rows) - 1)
        first = min(error.context_mark.line if error.context_mark else last, last)
        if "nesting depth" in (error.problem or ""):  # libyaml reads ahead, to a limit of its own.
            return Malformed(last, TOO_DEEP)
        for row in range(last + 1):
            if "#" in self._rows[row] and (word := _hashed_in_brackets(self._rows[row])):
                return Malformed(row, comment_advice(word))
        pasted = [n for n in range(max(0, first - 1), last + 1) if NO_BREAK in self._rows[n]]
        advice = "Check the indentation, and put text that holds `: ` or starts with * in quotes."
        if re.match(r" *\t", self._rows[last]):
            advice = "Indent with spaces, not tabs."
        elif self._rows[last].startswith("```"):
            advice = "Remove the ``` lines."
        elif "Unicode" in (error.problem or ""):
            advice = "Type the character itself."
        elif "escape" in (error.problem or ""):
            advice = "Put text that holds a backslash in single quotes."
        elif pasted:
            last, advice = pasted[0], NO_BREAK_ADVICE
        return Malformed(last, f"this is not valid YAML: {error.problem}. {advice}")


def is_null(node: Node) -> bool:
    return bool(node.tag == "tag:yaml.org,2002:null")


def comment_advice(word: str) -> str:
    word = excerpt(word)
    return (
        f'YAML takes {word} for a comment. Put the whole value in quotes, as in "{word}". '
        "If it is a comment, put a space after the #."
    )


def _indent(row: str) -> int:
    return len(row) - len(row.lstrip(" "))


def _hashed_in_brackets(row: str) -> str | None:
    """Return a word such as `#dev` that stands inside brackets, or None.

    In `[#dev]` the closing bracket is part of the comment, so YAML fails further down.
    """
    code, mark, comment = _QUOTED.sub("", row).partition("#")
    is_open = sum(map(code.count, "[{")) > sum(map(code.count, "]}"))
    found = _HASHED.match(mark + comment)
    return found[0] if found and is_open and ("]" in comment or "}" in comment) else None
