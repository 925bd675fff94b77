"""Builds a JSON Schema for the settings, from the types that the reader follows.

msgspec's own schema describes the settings once read. This one describes the file, in which a list
may be one value, a section may be empty, and a number may be a name or come from a variable.
A keyword such as `pattern` binds only values of its type, so these forms are one list of types.
"""

from __future__ import annotations

import ast
import inspect
import re
import types
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Annotated, Any, Union, get_args, get_origin

from msgspec import NODEFAULT, Meta, Struct

from control_room.config import keys
from control_room.config.markers import Check, Literally, keys_of
from control_room.config.profiles import RESERVED
from control_room.config.reader import BOOLEANS, Markers
from control_room.config.settings import MAX_AGENTS, Settings
from control_room.model import Json

_NUMERALS = {int: r"^\s*[+-]?[0-9_]+\s*$", float: r"^\s*[+-]?[0-9_.]+([eE][+-]?[0-9]+)?\s*$"}


def schema(transports: Mapping[str, type[Struct]]) -> Json:
    """Return the schema. `transports` has the settings of each transport whose keys are known."""
    root = _struct(Settings)
    sections = root["properties"]
    sections["agents"]["maxProperties"] = MAX_AGENTS
    agent = sections["agents"]["additionalProperties"]
    agent |= {"type": ["object"], "anyOf": [{"required": ["cli"]}, {"required": ["command"]}]}
    agent["properties"]["cli"]["examples"] = list(RESERVED)
    sections["keys"] |= {"properties": _actions(), "additionalProperties": False}
    _add_transports(sections["channels"]["additionalProperties"], transports)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Control Room's agents.yaml",
        **root,
    }


def _actions() -> Json:
    return {
        id: _schema_of(str, (Literally,))
        | {
            "description": f"{binding.heading}: {binding.description}.",
            "default": ", ".join(binding.keys) or "none",
        }
        for id, binding in keys.BINDINGS.items()
    }


def _add_transports(channel: Json, transports: Mapping[str, type[Struct]]) -> None:
    """Add each transport's own keys to a channel's schema. An unknown one takes any."""

    def with_transport(kind: Json) -> Json:
        return {"type": "object", "required": ["transport"], "properties": {"transport": kind}}

    del channel["additionalProperties"]
    channel["properties"]["transport"]["examples"] = list(transports)
    common: Json = {name: {} for name in channel["properties"]}
    bare = {"properties": common, "additionalProperties": False}
    channel["allOf"] = [{"if": with_transport({"type": "string"}), "else": bare}]
    for kind, shape in transports.items():
        own = _struct(shape)
        own["properties"] |= common
        channel["allOf"].append({"if": with_transport({"const": kind}), "then": own})


def _schema_of(shape: Any, markers: Markers) -> Json:
    origin, args = get_origin(shape), get_args(shape)
    if origin is Annotated:
        return _marked(args[0], (*markers, *args[1:]), args[1:])
    if origin in (types.UnionType, Union) and args[0] is bool and args[1] is not types.NoneType:
        switch, section = _schema_of(bool, markers), _schema_of(args[1], markers)
        return switch | section | {"type": [*switch["type"], *section["type"]]}
    if origin in (types.UnionType, Union):
        return _schema_of(next((arg for arg in args if get_origin(arg) is tuple), args[0]), markers)
    if origin is tuple:
        item = _schema_of(args[0], markers)
        return item | {"type": ["array", *item["type"]], "items": item}
    if origin is dict:
        named = {"propertyNames": _schema_of(args[0], (Literally,))}
        return {"type": ["object"], **named, "additionalProperties": _schema_of(args[1], markers)}
    if isinstance(shape, type) and issubclass(shape, Struct):
        return _struct(shape)
    if shape is str:
        return {"type": ["string", "number", "boolean", "null"]}
    if shape in _NUMERALS:
        number = "integer" if shape is int else "number"
        return {"type": [number, "string"], **_pattern(_NUMERALS[shape], markers)}
    if shape is bool:
        return {"type": ["boolean", "string"], **_pattern(_in_any_case(BOOLEANS), markers)}
    # An editor offers the first, and accepts the second.
    return {
        "type": ["string"],
        "anyOf": [{"enum": list(args)}, _pattern(_in_any_case(args), markers)],
    }


def _marked(shape: Any, markers: Markers, own: Markers) -> Json:
    found = _schema_of(shape, markers)
    for marker in own:
        if isinstance(marker, Meta):
            found |= {"minimum": marker.ge, "maximum": marker.le}
        elif isinstance(marker, Check) and marker.outline:
            found |= _pattern(marker.outline, markers)
    return found


def _struct(shape: type[Struct]) -> Json:
    descriptions, properties = _descriptions(shape), {}
    for name, field in keys_of(shape).items():
        properties[name] = found = _schema_of(field.type, ())
        if "null" not in found["type"] and not field.required:
            found["type"] = [*found["type"], "null"]
        if name in descriptions:
            found["description"] = descriptions[name]
        if field.default not in (NODEFAULT, None, (), ""):
            found["default"] = field.default
    whole = {"type": ["object", "null"], "properties": properties, "additionalProperties": False}
    required = [name for name, field in keys_of(shape).items() if field.required]
    return whole | {"type": ["object"], "required": required} if required else whole


def _descriptions(shape: type[Struct]) -> dict[str, str]:
    """Return the text under each field, which Python keeps only in the source."""
    found = {}
    for base in reversed(shape.__mro__[: shape.__mro__.index(Struct)]):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = text
    return found


def _pattern(expression: str, markers: Markers) -> Json:
    return {"pattern": expression if Literally in markers else rf"{expression}|\$\{{\w+\}}"}


def _in_any_case(words: Iterable[str]) -> str:
    """Return a pattern for the words in any case, since a schema's patterns have no flags."""
    either = re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", "|".join(words))
    return rf"^\s*({either})\s*$"
