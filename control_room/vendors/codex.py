"""Describes Codex CLI."""

from control_room.vendors.spec import SEARCH, SHELL, CliSpec, ToolSpec

SPEC = CliSpec(
    name="codex",
    title="Codex CLI",
    program="codex",
    tested="0.177.3",
    lowest="0.177.0",
    install="npm install -g @openai/codex",
    profile="control_room.agents.codex.profile:Codex",
    checks="control_room.agents.codex.checks:CodexChecks",
    asking_modes=("on-request",),
    mode_flags=(
        "-a",
        "--ask-for-approval",
        "--approve-for-me",
        "--yolo",
        "--dangerously-bypass-approvals-and-sandbox",
    ),
    headless="control_room.agents.codex.headless:CodexRun",
    sandbox="control_room.agents.codex.sandbox",
    transcript="control_room.agents.codex.record:CodexRecord",
    headless_env=("OPENAI_*", "CODEX_*"),
    logins=(".codex/auth.json", "$CODEX_HOME/auth.json"),
    protected=(".codex",),
    tools={
        # Its hooks give this name to each of the shell tools below.
        "Bash": SHELL._replace(folder="workdir"),
        "exec_command": ToolSpec("shell", editable="cmd", folder="workdir"),
        "shell": ToolSpec("shell", editable="command", folder="workdir"),
        "shell_command": ToolSpec("shell", editable="command", folder="workdir"),
        "local_shell": ToolSpec("shell", editable="command", folder="workdir"),
        "view_image": ToolSpec("read", path="path"),
        "list_dir": SEARCH._replace(folder="dir_path"),
        "grep_files": SEARCH,
        "apply_patch": ToolSpec("patch", editable="command", required=("command",)),
        "request_user_input": ToolSpec("question"),
        "update_plan": ToolSpec("other", rule="TodoWrite"),
        "spawn_agent": ToolSpec("other", rule="Agent"),
    },
)
