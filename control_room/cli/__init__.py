"""The `control-room` command: a thin client of the room's socket."""

_SUBJECTS = (
    "rooms", "setup", "clis", "agents", "messages", "threads", "history", "requests", "rules",
    "worktrees", "spending", "replay", "web", "pairing", "tokens", "tools",
)  # fmt: skip


def main() -> None:
    import atexit
    import gc
    from importlib import import_module

    from control_room.cli.group import root

    atexit.register(gc.freeze)  # Spares the interpreter a last collection.
    for subject in _SUBJECTS:
        for command in import_module(f"control_room.cli.commands.{subject}").COMMANDS:
            root.add_command(command)
    root(prog_name="control-room")
