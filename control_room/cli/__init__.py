"""Runs the `control-room` command, which is a thin client of the room's socket."""

from __future__ import annotations

import atexit
import gc
import io
import sys
from importlib import import_module

from control_room.cli import polled

TYPE_CHECKING = False  # Importing `typing` for this would take an eighth of `status --json`.
if TYPE_CHECKING:
    from click import Group

_SUBJECTS = (
    "agents", "setup", "rooms", "trying", "checking", "clis", "inbox", "tasks", "messages",
    "threads", "history", "requests", "new_rules", "rules", "worktrees", "merges", "checkpoints",
    "spending", "summary", "replay", "web", "pairing", "tokens",
    "tools", "shell", "serve_link",
)  # fmt: skip
"""The modules of commands, in the order of loading. `new_rules` adds to a group of `rules`."""


def root_command() -> Group:
    """Return the root with every command, those from the action table too."""
    root = _lazy_root()
    _load_commands(root, None)
    return root


def _lazy_root() -> Group:
    from control_room.cli.group import root

    root.load_commands = _load_commands
    return root


def _load_commands(root: Group, wanted: str | None) -> None:
    """Add commands until the wanted one is there. With None, add them all."""
    for subject in _SUBJECTS:
        for command in import_module(f"control_room.cli.commands.{subject}").COMMANDS:
            root.add_command(command)
        if wanted in root.commands:
            return
    from control_room.cli.generated import add_commands

    add_commands(root)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may lack a character.
    atexit.register(gc.freeze)  # Spares the interpreter a last collection.
    gc.disable()  # Modules never become garbage.
    if polled.print_listing(sys.argv[1:]):
        return
    root = _lazy_root()
    gc.freeze()
    gc.enable()
    root(prog_name="control-room")
