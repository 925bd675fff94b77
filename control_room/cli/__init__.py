"""Runs the `control-room` command, which is a thin client of the room's socket."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from click import Group

_SUBJECTS = (
    "setup", "rooms", "trying", "checking", "clis", "agents", "inbox", "tasks", "messages",
    "threads", "history", "requests", "rules", "new_rules", "worktrees", "merges", "checkpoints",
    "spending", "summary", "replay", "web", "pairing", "tokens",
    "tools", "shell", "serve_link",
)  # fmt: skip


def root_command() -> Group:
    """Return the root with every command, those from the action table too."""
    root = _lazy_root()
    _add_generated_commands(root)
    return root


def _add_generated_commands(root: Group) -> None:
    from control_room.cli.generated import add_commands

    add_commands(root)


def _lazy_root() -> Group:
    from importlib import import_module

    from control_room.cli.group import root

    for subject in _SUBJECTS:
        for command in import_module(f"control_room.cli.commands.{subject}").COMMANDS:
            root.add_command(command)
    root.add_late_commands = _add_generated_commands
    return root


def main() -> None:
    import atexit
    import gc
    import io
    import sys

    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may lack a character.
    atexit.register(gc.freeze)  # Spares the interpreter a last collection.
    _lazy_root()(prog_name="control-room")
