"""The `control-room` command: a thin client of the room's socket."""


def main() -> None:
    from control_room.cli.commands import (
        agents,
        clis,
        day,
        messages,
        requests,
        rooms,
        rules,
        setup,
        threads,
        tokens,
        tools,
    )
    from control_room.cli.group import root

    for module in (
        rooms,
        setup,
        clis,
        agents,
        messages,
        threads,
        requests,
        rules,
        day,
        tokens,
        tools,
    ):
        for command in module.COMMANDS:
            root.add_command(command)
    root(prog_name="control-room")
