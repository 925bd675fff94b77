"""Reads the public names of whichever version of Control Room is on the import path."""

import atexit
import contextlib
import inspect
import io
import json
import re
import subprocess
import sys
from unittest import mock

from control_room import cli, transports


def _output(*words):
    """Return what the command prints. It runs in this process, which is far quicker."""
    printed = io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["control-room", *words]),
        mock.patch.object(atexit, "register"),
        contextlib.redirect_stdout(printed),
        contextlib.suppress(SystemExit),
    ):
        cli.main()
    return printed.getvalue()


def commands(*words):
    """Return each command and its flags, as `--help` lists them."""
    options, _, listed = _output(*words, "--help").partition("\nOptions:\n")[2].partition("\n\n")
    spellings = re.findall(r"(?m)^  (-\S+(?: \S+)*)", options)
    found = {" ".join(words): re.findall(r"(?<![\w-])--?[\w-]+", " ".join(spellings))}
    for name in re.findall(r"(?m)^  ([a-z][\w-]*)", listed):
        found |= commands(*words, name)
    return found


def settings():
    """Return the keys of each section of agents.yaml. The section `keys` has the key ids."""
    found = {}

    def visit(node, path):
        if isinstance(node, list):
            for item in node:
                visit(item, path)
        elif isinstance(node, dict):
            for key, inner in node.get("properties", {}).items():
                found.setdefault(path, set()).add(key)
                visit(inner, f"{path}.{key}".removeprefix("."))
            for keyword in ("additionalProperties", "items"):
                visit(node.get(keyword), f"{path}.*")
            for keyword in ("allOf", "anyOf", "oneOf", "then", "else"):
                visit(node.get(keyword), path)

    visit(json.loads(_output("schema")), "")
    return {path: sorted(keys) for path, keys in found.items()}


def transport_api():
    """Return each name in `control_room.transports`, with its class's fields and methods."""
    found = {}
    for name in transports.__all__:
        value, members = getattr(transports, name), set()
        for base in getattr(value, "__mro__", ()):
            if base.__module__.startswith("control_room"):
                members |= {*vars(base), *inspect.get_annotations(base)}
        found[name] = sorted(member for member in members if not member.startswith("_"))
    return found


def event_fields(base):
    """Return the JSON fields of each kind of event, by its tag."""
    return {
        kind.__struct_config__.tag: list(kind.__struct_encode_fields__)
        for kind in base.__subclasses__()
    }


def mcp_tools(site):
    """Return the tools that `control-room mcp` lists, each with its arguments."""
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    calls = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    with subprocess.Popen(
        [*site.command, "mcp", "--channel", "general", "--pull"],
        env=site.env,
        cwd=site.project,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        for call in calls:
            print(json.dumps({"jsonrpc": "2.0"} | call), file=server.stdin, flush=True)
        answer = next(line for line in map(json.loads, server.stdout) if line.get("id") == 2)
    tools = answer["result"]["tools"]
    return {tool["name"]: list(tool["inputSchema"].get("properties", ())) for tool in tools}
