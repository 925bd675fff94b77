"""Describes each built-in agent CLI as data, and parses tool calls from any of them.

Each name in `BUILT_IN` is a module of this package that defines `SPEC`. What a CLI does at run
time is in the folder of the same name under `agents`.
"""

from importlib import import_module

from control_room.vendors.spec import CliSpec, ToolSpec

BUILT_IN = ("claude", "codex", "gemini", "opencode", "qwen", "copilot", "acp")

CLIS: dict[str, CliSpec] = {name: import_module(f"{__name__}.{name}").SPEC for name in BUILT_IN}
TOOLS: dict[str, ToolSpec] = {
    name: tool for cli in reversed(CLIS.values()) for name, tool in cli.tools.items()
}
"""The tools of every CLI, each as the first CLI that has its name describes it."""


def tool_spec(name: str, cli: str | None = None) -> ToolSpec:
    """Return what is known of a tool. A tool that no CLI lists has the kind `other`.

    CLIs may give one name different input keys, so whoever reads a key must pass `cli`.
    """
    own = CLIS[cli].tools if cli in CLIS else {}
    return own.get(name) or TOOLS.get(name, ToolSpec("other"))
