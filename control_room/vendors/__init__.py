"""Describes each built-in agent CLI as data, and parses tool calls from any of them.

Each name in `BUILT_IN` is a module of this package that defines `SPEC`. What a CLI does at run
time is in the folder of the same name under `agents`.
"""

from importlib import import_module

from control_room.vendors.spec import CliSpec, ToolSpec

BUILT_IN = ("claude", "codex", "gemini")

CLIS: dict[str, CliSpec] = {name: import_module(f"{__name__}.{name}").SPEC for name in BUILT_IN}
TOOLS: dict[str, ToolSpec] = {
    name: tool for cli in CLIS.values() for name, tool in cli.tools.items()
}
"""The tools of every CLI, since a rule holds for all agents. CLIs that share a name must agree."""


def tool_spec(name: str) -> ToolSpec:
    """Return what is known of a tool. A tool that no CLI lists has the kind `other`."""
    return TOOLS.get(name, ToolSpec("other"))
