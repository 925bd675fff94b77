"""Describes GitHub Copilot CLI."""

from control_room.vendors.spec import GLOB, SEARCH, SHELL, CliSpec, ToolSpec, edit_tool, write_tool

SPEC = CliSpec(
    name="copilot",
    title="Copilot CLI",
    program="copilot",
    tested="1.0.102",
    install="npm install -g @github/copilot",
    profile="control_room.agents.copilot.profile:Copilot",
    checks="control_room.agents.copilot.checks:CopilotChecks",
    transcript="control_room.agents.copilot.record:CopilotRecord",
    protected=(".copilot", ".github/copilot", ".github/hooks", ".github/extensions"),
    logins=(".copilot/config.json", "$COPILOT_HOME/config.json"),
    tools={
        "bash": SHELL._replace(remarks=("description", "initial_wait")),
        "view": ToolSpec("read", path="path"),
        "glob": GLOB._replace(folder="paths"),
        "grep": SEARCH._replace(folder="paths"),
        "rg": SEARCH._replace(folder="paths"),
        "create": write_tool(path="path", text="file_text"),
        "edit": edit_tool(path="path", old="old_str", new="new_str"),
        "apply_patch": ToolSpec("patch", editable="input", required=("input",)),
        "web_fetch": ToolSpec("fetch"),
        "ask_user": ToolSpec("question"),
        "exit_plan_mode": ToolSpec("plan"),
        "task": ToolSpec("other", rule="Agent", subagent="agent_type"),
    },
)
