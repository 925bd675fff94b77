"""Turns YAML into typed settings, and collects what is wrong with its line and key.

It works on YAML's nodes, not on loaded values. So a scalar is read as the type that its key wants:
`No` is a name, `1.10` is a version, and a repeated key is seen instead of replacing the first.
"""

from __future__ import annotations

import re
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from control_room.config.marks import Check, Literally, Rest
from control_room.text import suggestion

Where = tuple[str, ...]

MAX_DEPTH = 32
MAX_VALUES = 100_000
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_VARIABLE = re.compile(r"\$(\$)(?=\{)|\$\{(\w+)\}")
_HASH_AS_VALUE = re.compile(r"""^[^#'"]*?(?:[:-][ \t]+|[\[,][ \t]*)(#\w[\w.-]*)[ \t]*($|[,\]}])""")


@dataclass(frozen=True)
class Problem:
    line: int
    where: Where
    text: str


class _Invalid(Exception):
    """This value cannot be used. Its siblings are still read, to report all faults at once."""


class Reader:
    def __init__(self, text: str, environ: Mapping[str, str]) -> None:
        self._text = text
        self._rows = text.split("\n")
        self._environ = environ
        self._values = 0
        self.problems: list[Problem] = []
        self.lines: dict[Where, int] = {(): 1}
        """The line of each key that was read."""

    def read(self, shape: type[msgspec.Struct]) -> dict[str, Any]:
        """The top-level fields that the text sets."""
        try:
            root = self._compose()
            return {} if root is None or _is_null(root) else self._fields(root, shape, (), False)
        except _Invalid:
            return {}

    def report(self, where: Where, text: str) -> None:
        """Add a problem at a key, or at the nearest one above it that the file has."""
        known = next(where[:n] for n in range(len(where), -1, -1) if where[:n] in self.lines)
        self.problems.append(Problem(self.lines[known], where, text))

    def _invalid(self, node: Node, where: Where, text: str) -> _Invalid:
        self.problems.append(Problem(node.start_mark.line + 1, where, text))
        return _Invalid()

    def _compose(self) -> Node | None:
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        try:
            depth = 0
            for event in yaml.parse(self._text, loader):
                depth += isinstance(event, yaml.CollectionStartEvent)
                depth -= isinstance(event, yaml.CollectionEndEvent)
                if depth > MAX_DEPTH:
                    raise yaml.MarkedYAMLError(
                        problem=f"it nests over {MAX_DEPTH} levels deep",
                        problem_mark=typing.cast(yaml.Mark, event.start_mark),
                    )
            return yaml.compose(self._text, loader)
        except yaml.YAMLError as error:
            self.problems.append(self._syntax_problem(error))
            raise _Invalid from None

    def _syntax_problem(self, error: yaml.YAMLError) -> Problem:
        if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
            found = re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", self._text)
            line = self._text.count("\n", 0, found.start() if found else 0) + 1
            return Problem(line, (), "this line holds a control character. Remove it.")
        last = min(error.problem_mark.line, len(self._rows) - 1)
        first = min((error.context_mark or error.problem_mark).line, last)
        for row in range(first, last + 1):
            if found := _HASH_AS_VALUE.search(self._rows[row]):
                return Problem(row + 1, (), _comment_advice(found[1]))
        advice = "Check the indentation, and put text that holds `: ` or starts with * in quotes."
        if re.match(r" *\t", self._rows[last]):
            advice = "Indent with spaces, not tabs."
        elif self._rows[last].startswith("```"):
            advice = "Remove the ``` lines."
        elif row := next(
            (n for n in range(max(0, first - 1), last + 1) if "\xa0" in self._rows[n]), 0
        ):
            last, advice = row, "This line holds a no-break space. Type a plain one."
        return Problem(last + 1, (), f"this is not valid YAML: {error.problem}. {advice}")

    def _value(self, node: Node, shape: Any, where: Where, literal: bool) -> Any:
        self._values += 1
        if self._values > MAX_VALUES:
            if self._values == MAX_VALUES + 1:
                self._invalid(node, where, f"the file expands to over {MAX_VALUES:,} values.")
            raise _Invalid
        if shape is Any:
            by_node: dict[type, Any] = {MappingNode: dict[str, Any], SequenceNode: tuple[Any, ...]}
            shape = by_node.get(type(node), str) if len(where) < MAX_DEPTH else str
            if isinstance(node, SequenceNode):
                where = (*where, "-")  # So that a list that holds itself comes to an end.
        origin, args = typing.get_origin(shape), typing.get_args(shape)
        if origin is Annotated:
            return self._annotated(node, args, where, literal)
        if origin in (types.UnionType, typing.Union):
            options = [arg for arg in args if arg is not type(None)]
            listed = isinstance(node, SequenceNode)
            fitting = (o for o in options if (typing.get_origin(o) is tuple) == listed)
            return self._value(node, next(fitting, options[0]), where, literal)
        if origin is tuple:
            items = node.value if isinstance(node, SequenceNode) else [node]
            return tuple(self._value(item, args[0], where, literal) for item in items)
        if origin is dict:
            return self._mapping(node, args[0], args[1], where, literal)
        if isinstance(shape, type) and issubclass(shape, msgspec.Struct):
            return self._struct(node, shape, where, literal)
        return self._scalar(node, shape, where, literal)

    def _annotated(self, node: Node, args: tuple[Any, ...], where: Where, literal: bool) -> Any:
        value = self._value(node, args[0], where, literal or Literally in args)
        for mark in args[1:]:
            if isinstance(mark, Check):
                try:
                    value = mark.tidy(value)
                except ValueError as error:
                    raise self._invalid(node, where, str(error)) from None
            elif isinstance(mark, msgspec.Meta) and not mark.ge <= value <= mark.le:
                text = f"{value} is out of range. Accepted: {mark.ge} to {mark.le}."
                raise self._invalid(node, where, text)
        return value

    def _scalar(self, node: Node, shape: Any, where: Where, literal: bool) -> Any:
        if not isinstance(node, ScalarNode):
            found = "a list" if isinstance(node, SequenceNode) else "`key: value` pairs"
            text = f"expected one value, found {found}. If this is text, put it in quotes."
            raise self._invalid(node, where, text)
        self._refuse_lost_value(node, where)
        if node.tag.startswith("!"):
            raise self._invalid(node, where, "text that starts with ! must be in quotes.")
        value: str = node.value if literal else self._expand(node, where)
        if "\0" in value:
            raise self._invalid(node, where, "this value holds a NUL character. Remove it.")
        if shape is str:
            return value
        word = value.strip().lower()
        if shape in (int, float):
            try:
                return shape(word)
            except ValueError:
                kind = "whole number" if shape is int else "number"
                raise self._invalid(node, where, f"expected a {kind}, found {value!r}.") from None
        accepted = _BOOLEANS if shape is bool else {c: c for c in typing.get_args(shape)}
        assert shape is bool or typing.get_origin(shape) is Literal
        if word not in accepted:
            choices = "true, false" if shape is bool else ", ".join(accepted)
            raise self._invalid(node, where, f"{value!r} is not accepted. Accepted: {choices}.")
        return accepted[word]

    def _refuse_lost_value(self, node: Node, where: Where) -> None:
        """`channels: #dev` is an empty value and a comment, which is never what was meant."""
        row = self._rows[min(node.start_mark.line, len(self._rows) - 1)]
        if _is_null(node) and (found := _HASH_AS_VALUE.search(row)):
            raise self._invalid(node, where, _comment_advice(found[1]))

    def _expand(self, node: ScalarNode, where: Where) -> str:
        def lookup(found: re.Match[str]) -> str:
            if found[1]:
                return "$"
            if found[2] not in self._environ:
                text = (
                    f"{found[2]} is not set. Export it, or write ${found[0]} for the text itself."
                )
                raise self._invalid(node, where, text)
            return self._environ[found[2]]

        return _VARIABLE.sub(lookup, node.value)

    def _pairs(self, node: Node, where: Where, depth: int = 0) -> list[tuple[ScalarNode, Node]]:
        """A mapping's entries, with those that `<<` merges in and without repeats."""
        if _is_null(node):
            return []
        if not isinstance(node, MappingNode) or depth > MAX_DEPTH:
            text = "expected `key: value` pairs here, one to a line, with a space after each colon."
            raise self._invalid(node, where, text)
        own: dict[str, tuple[ScalarNode, Node]] = {}
        merged: dict[str, tuple[ScalarNode, Node]] = {}
        for key, value in node.value:
            self._values += 1
            if not isinstance(key, ScalarNode) or self._values > MAX_VALUES:
                raise self._invalid(key, where, "expected a plain name as the key.")
            if key.tag.endswith(":merge"):
                for source in value.value if isinstance(value, SequenceNode) else [value]:
                    for pair in self._pairs(source, where, depth + 1):
                        merged.setdefault(pair[0].value, pair)
            elif key.value in own:
                first = own[key.value][0].start_mark.line + 1
                text = f"this key is already on line {first}. Keep one of the two."
                self._invalid(key, (*where, key.value), text)
            else:
                own[key.value] = key, value
        return list((merged | own).values())

    def _mapping(
        self, node: Node, keys: Any, values: Any, where: Where, literal: bool
    ) -> dict[str, Any]:
        result = {}
        for key, value in self._pairs(node, where):
            inner = (*where, key.value)
            self.lines[inner] = key.start_mark.line + 1
            try:
                name = self._value(key, keys, inner, True)
                result[name] = self._value(value, values, inner, literal)
            except _Invalid:
                continue
        return result

    def _struct(self, node: Node, shape: type[msgspec.Struct], where: Where, literal: bool) -> Any:
        before = len(self.problems)
        values = self._fields(node, shape, where, literal)
        missing = [f.name for f in msgspec.structs.fields(shape) if f.required]
        missing = [name for name in missing if name not in values]
        if len(self.problems) > before:
            raise _Invalid
        if missing:
            raise self._invalid(node, where, f"this needs {' and '.join(missing)}.")
        return shape(**values)

    def _fields(
        self, node: Node, shape: type[msgspec.Struct], where: Where, literal: bool
    ) -> dict[str, Any]:
        known = {field.name: field.type for field in msgspec.structs.fields(shape)}
        pairs = self._pairs(node, where)
        rest = _rest(known, [key.value for key, _ in pairs])
        result: dict[str, Any] = {}
        for key, value in pairs:
            name, inner = key.value, (*where, key.value)
            self.lines[inner] = key.start_mark.line + 1
            try:
                if name not in known and rest:
                    if not _is_null(value):
                        result.setdefault(rest, {})[name] = self._value(value, Any, inner, literal)
                    continue
                if name not in known:
                    text = f"unknown key.{suggestion(name, known)} Accepted: {', '.join(known)}."
                    raise self._invalid(key, inner, text)
                self._refuse_lost_value(value, inner)
                if not _is_null(value):
                    result[name] = self._value(value, known[name], inner, literal)
            except _Invalid:
                continue
        return result


def _rest(known: dict[str, Any], keys: list[str]) -> str | None:
    """The field that takes the unknown keys. It is no key itself, so it leaves `known`."""
    for name, shape in known.items():
        for mark in typing.get_args(shape):
            if isinstance(mark, Rest):
                del known[name]
                return name if mark.given in keys else None
    return None


def _is_null(node: Node) -> bool:
    return bool(node.tag == "tag:yaml.org,2002:null")


def _comment_advice(word: str) -> str:
    return f'YAML takes {word} for a comment. Write {word[1:]} or "{word}".'
