"""Describes any agent that speaks the Agent Client Protocol."""

from control_room.vendors.spec import EDIT, READ, SHELL, WRITE, CliSpec, ToolSpec

SPEC = CliSpec(
    name="acp",
    title="An ACP agent",
    program="",
    tested="",
    install="",
    profile="control_room.agents.acp.profile:Acp",
    has_screen=False,
    # The protocol has kinds of call, and no tool names. `agents/acp/calls.py` gives them these.
    tools={
        "Bash": SHELL,
        "Read": READ,
        "Write": WRITE,
        "Edit": EDIT,
        "MultiEdit": ToolSpec("edit", path="file_path"),
        "WebFetch": ToolSpec("fetch"),
    },
)
