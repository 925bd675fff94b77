"""Turns YAML into typed settings, and collects what is wrong with its line and key.

It works on YAML's nodes, not on loaded values. So a scalar is read as the type that its key wants:
`No` is a name, `1.10` is a version, and a repeated key is seen instead of replacing the first.
"""

from __future__ import annotations

import contextlib
import re
import types
from collections.abc import Mapping
from typing import Annotated, Any, Union, get_args, get_origin

from msgspec import Meta, Struct
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from control_room.base.text import suggestion
from control_room.config.document import (
    MAX_DEPTH,
    MAX_VALUES,
    NO_BREAK,
    NO_BREAK_ADVICE,
    TOO_DEEP,
    Document,
    Malformed,
    comment_advice,
    is_null,
)
from control_room.config.markers import Check, Literally, TakesHash, TakesTilde, keys_of, rest_of

Where = tuple[str, ...]
Markers = tuple[object, ...]

MAX_CHARACTERS = 16 << 20
MAX_PROBLEMS = 20
MAX_BAD_RULES = 500
"""Rules are counted apart, since a list that was pasted in may be long and wrong throughout."""
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_VARIABLE = re.compile(r"\$(\$)(?=\{)|\$\{(\w+)\}")


class Problem(Struct, frozen=True):
    line: int
    where: Where
    text: str


def shown(problems: list[Problem]) -> list[Problem]:
    """Return as many of the problems as one run reports, in the order of their lines."""
    ordered = sorted(problems, key=lambda problem: problem.line)
    rules = [problem for problem in ordered if "permissions" in problem.where]
    others = [problem for problem in ordered if "permissions" not in problem.where]
    return sorted(others[:MAX_PROBLEMS] + rules[:MAX_BAD_RULES], key=lambda problem: problem.line)


class _Invalid(Exception):
    """This value cannot be used. Its siblings are still read, to report all faults at once."""


class _StopReading(Exception):
    """Stops the reading, once too much has been read or reported."""


class Reader:
    """Reads one file's text as settings, and collects its problems."""

    def __init__(self, text: str, environ: Mapping[str, str]) -> None:
        self._text = text
        self._environ = environ
        self._values = 0
        self._characters = 0
        self.problems: list[Problem] = []
        self.lines: dict[Where, int] = {(): 1}
        """The line of each key that was read."""

    def read(self, shape: type[Struct]) -> dict[str, Any]:
        """Return the top-level fields that the text sets."""
        try:
            self._document = Document(self._text)
        except Malformed as error:
            self.problems.append(Problem(error.line, (), str(error)))
            return {}
        with contextlib.suppress(_Invalid, _StopReading):
            if self._document.root:
                return self._fields(self._document.root, shape, (), ())
        return {}

    def report(self, where: Where, text: str) -> None:
        """Add a problem at a key, or at the nearest one above it that the file has."""
        known = next(where[:n] for n in range(len(where), -1, -1) if where[:n] in self.lines)
        self.problems.append(Problem(self.lines[known], where, text))

    def _invalid(self, node: Node, where: Where, text: str) -> _Invalid:
        self.problems.append(Problem(node.start_mark.line + 1, where, text))
        if len(shown(self.problems)) < len(self.problems):
            raise _StopReading
        return _Invalid()

    def _count_size(
        self, node: Node, where: Where, *, values: int = 0, characters: int = 0
    ) -> None:
        """Count values and characters, and stop at the limits.

        Aliases and variables let a small file stand for a huge one.
        """
        self._values += values
        self._characters += characters
        if self._values > MAX_VALUES or self._characters > MAX_CHARACTERS:
            most = f"{MAX_VALUES:,} values or {MAX_CHARACTERS >> 20} MB"
            self._invalid(node, where, f"the file expands to over {most}. Repeat less of it.")
            raise _StopReading

    # One value

    def _value(self, node: Node, shape: Any, where: Where, markers: Markers) -> Any:
        origin, args = get_origin(shape), get_args(shape)
        if origin is Annotated:
            value = self._value(node, args[0], where, (*markers, *args[1:]))
            return self._checked(value, args[1:], node, where)
        if origin in (types.UnionType, Union):
            fitting = (option for option in args if isinstance(node, _node_type(option)))
            return self._value(node, next(fitting, args[0]), where, markers)
        if shape is Any:
            return self._untyped_value(node, where, markers)
        self._count_size(node, where, values=1)
        if origin is tuple:
            items = node.value if isinstance(node, SequenceNode) else [node]
            return self._items(items, args[0], where, markers)
        if origin is dict:
            return self._mapping(node, args[0], args[1], where, markers)
        if isinstance(shape, type) and issubclass(shape, Struct):
            return self._struct(node, shape, where, markers)
        text = self._scalar(node, where, markers)
        try:
            return _converted(text, shape)
        except ValueError as error:
            raise self._invalid(node, where, str(error)) from None

    def _items(
        self, nodes: list[Node], shape: Any, where: Where, markers: Markers
    ) -> tuple[Any, ...]:
        """Read every item of a list, even after a wrong one, so that all are reported."""
        values = []
        for node in nodes:
            with contextlib.suppress(_Invalid):
                values.append(self._value(node, shape, where, markers))
        if len(values) < len(nodes):
            raise _Invalid
        return tuple(values)

    def _untyped_value(self, node: Node, where: Where, markers: Markers) -> Any:
        if len(where) > MAX_DEPTH:
            self._invalid(node, where, TOO_DEEP)
            raise _StopReading
        if isinstance(node, SequenceNode):  # The `-` counts its level.
            return self._value(node, tuple[Any, ...], (*where, "-"), markers)
        shape = dict[str, Any] if isinstance(node, MappingNode) else str
        return self._value(node, shape, where, markers)

    def _checked(self, value: Any, markers: Markers, node: Node, where: Where) -> Any:
        for marker in markers:
            if isinstance(marker, Check):
                try:
                    value = marker.tidy(value)
                except ValueError as error:
                    raise self._invalid(node, where, str(error)) from None
            elif isinstance(marker, Meta) and not marker.ge <= value <= marker.le:
                text = f"{value} is out of range. Accepted: {marker.ge} to {marker.le}."
                raise self._invalid(node, where, text)
        return value

    def _scalar(self, node: Node, where: Where, markers: Markers) -> str:
        if not isinstance(node, ScalarNode):
            found = "a list" if isinstance(node, SequenceNode) else "`key: value` pairs"
            text = f"expected one value, found {found}. If this is text, put it in quotes."
            raise self._invalid(node, where, text)
        self._count_size(node, where, characters=len(node.value))
        self._refuse_ambiguous(node, where, markers)
        text = node.value if node.style else node.value.strip(NO_BREAK + " ")
        if "\0" in text:
            raise self._invalid(node, where, "this value holds a NUL character. Remove it.")
        return text if Literally in markers else self._expand(text, node, where)

    def _refuse_ambiguous(self, node: Node, where: Where, markers: Markers) -> None:
        if not isinstance(node, ScalarNode) or node.style:
            return
        if TakesHash in markers or not node.value:
            word = self._document.hashed_after(node)
            if word:
                raise self._invalid(node, where, comment_advice(word))
        if TakesTilde in markers and node.value == "~":
            text = 'YAML takes ~ for no value. Write "~" for your home folder, or remove the line.'
            raise self._invalid(node, where, text)
        if TakesHash not in markers and re.fullmatch(r"[“„‘].*[”“’]", node.value):
            raise self._invalid(node, where, 'YAML knows no curly quotes. Type plain ones: "…"')

    def _expand(self, text: str, node: Node, where: Where) -> str:
        def lookup(found: re.Match[str]) -> str:
            if found[1]:
                return "$"
            if (value := self._environ.get(found[2])) is None:
                advice = f"Export it, or write ${found[0]} for the text itself."
                raise self._invalid(node, where, f"{found[2]} is not set. {advice}")
            self._count_size(node, where, characters=len(value))
            return value

        return _VARIABLE.sub(lookup, text)

    # Mappings

    def _pairs(self, node: Node, where: Where, depth: int = 0) -> list[tuple[ScalarNode, Node]]:
        """Return a mapping's entries, with those that `<<` merges in and without repeats."""
        self._count_size(node, where, values=1)
        if is_null(node):
            return []
        if not isinstance(node, MappingNode) or depth > MAX_DEPTH:
            text = "expected `key: value` pairs here, one to a line, with a space after each colon."
            raise self._invalid(node, where, text)
        own: dict[str, tuple[ScalarNode, Node]] = {}
        for key, value in node.value:
            self._count_size(key, where, values=1)
            if not isinstance(key, ScalarNode):
                raise self._invalid(key, where, "expected a plain name as the key.")
            if NO_BREAK in key.value:
                raise self._invalid(key, where, NO_BREAK_ADVICE)
            if key.value in own:
                self._invalid(key, (*where, key.value), _repeated(own[key.value][0]))
            own.setdefault(key.value, (key, value))
        merged: dict[str, tuple[ScalarNode, Node]] = {}
        if "<<" in own:
            _, sources = own.pop("<<")
            for source in sources.value if isinstance(sources, SequenceNode) else [sources]:
                for pair in self._pairs(source, where, depth + 1):
                    merged.setdefault(pair[0].value, pair)
        return list((merged | own).values())

    def _mapping(
        self, node: Node, keys: Any, values: Any, where: Where, markers: Markers
    ) -> dict[str, Any]:
        result: dict[str, Any] = {}
        firsts: dict[str, Node] = {}
        for key, value in self._pairs(node, where):
            inner = (*where, key.value)
            self.lines[inner] = key.start_mark.line + 1
            with contextlib.suppress(_Invalid):
                name = self._value(key, keys, inner, (Literally,))
                if firsts.setdefault(name, key) is not key:  # As `dev` and `"#dev"` are.
                    raise self._invalid(key, inner, _repeated(firsts[name]))
                result[name] = self._value(value, values, inner, markers)
        return result

    def _struct(self, node: Node, shape: type[Struct], where: Where, markers: Markers) -> Struct:
        before = len(self.problems)
        values = self._fields(node, shape, where, markers)
        if len(self.problems) > before:
            raise _Invalid
        needed = (name for name, field in keys_of(shape).items() if field.required)
        if missing := [name for name in needed if name not in values]:
            raise self._invalid(node, where, f"this needs {' and '.join(missing)}.")
        return shape(**values)

    def _fields(
        self, node: Node, shape: type[Struct], where: Where, markers: Markers
    ) -> dict[str, Any]:
        known, (rest, given) = keys_of(shape), rest_of(shape)
        pairs = self._pairs(node, where)
        takes_rest = any(key.value == given and not is_null(value) for key, value in pairs)
        result: dict[str, Any] = {}
        for key, value in pairs:
            name, inner = key.value, (*where, key.value)
            self.lines[inner] = key.start_mark.line + 1
            with contextlib.suppress(_Invalid):
                if name in known:
                    if self._is_set(key, value, known[name].type, inner):
                        result[name] = self._value(value, known[name].type, inner, markers)
                elif rest and takes_rest:
                    if self._is_set(key, value, Any, inner):
                        result.setdefault(rest, {})[name] = self._value(value, Any, inner, markers)
                else:
                    text = f"unknown key.{suggestion(name, known)} Accepted: {', '.join(known)}."
                    raise self._invalid(key, inner, text)
        return result

    def _is_set(self, key: Node, value: Node, shape: Any, where: Where) -> bool:
        """Return whether a key has a value.

        An empty section is the same as none, unless a `#` has emptied it.
        """
        named_by_hash = get_origin(shape) is dict and TakesHash in get_args(get_args(shape)[0])
        if named_by_hash and (found := self._document.hashed_key(key.start_mark.line + 1)):
            self.problems.append(Problem(found[0], where, comment_advice(found[1])))
            raise _Invalid
        if is_null(value):
            self._refuse_ambiguous(value, where, get_args(shape))
        return not is_null(value)


def _node_type(shape: Any) -> type[Node]:
    """Return the kind of YAML node in which a value of this type is written."""
    if get_origin(shape) is tuple:
        return SequenceNode
    return MappingNode if isinstance(shape, type) and issubclass(shape, Struct) else ScalarNode


def _converted(text: str, shape: Any) -> Any:
    if shape is str:
        return text
    word = text.strip().lower()
    if shape in (int, float):
        try:
            return shape(word)
        except ValueError:
            kind, example = ("whole number", "1500") if shape is int else ("number", "2.5")
            raise ValueError(f"expected a {kind}, such as {example}, found {text!r}.") from None
    accepted = BOOLEANS if shape is bool else {choice: choice for choice in get_args(shape)}
    if word not in accepted:
        choices = "true, false" if shape is bool else ", ".join(accepted)
        raise ValueError(f"{text!r} is not accepted. Accepted: {choices}.")
    return accepted[word]


def _repeated(first: Node) -> str:
    return f"this key is already on line {first.start_mark.line + 1}. Keep one of the two."
