"""Describes Qwen Code."""

from control_room.vendors.spec import EDIT, GLOB, READ, SEARCH, SHELL, WRITE, CliSpec, ToolSpec

SPEC = CliSpec(
    name="qwen",
    title="Qwen Code",
    program="qwen",
    tested="0.24.4",
    lowest="0.24.0",
    install="npm install -g @qwen-code/qwen-code",
    profile="control_room.agents.qwen.profile:Qwen",
    checks="control_room.agents.qwen.checks:QwenChecks",
    asking_modes=("default",),
    mode_flags=("--approval-mode", "--yolo", "-y"),
    transcript="control_room.agents.qwen.record:QwenRecord",
    session_env=("QWEN_CODE_SESSION_ID",),
    protected=(".qwen",),
    logins=(".qwen/oauth_creds.json", ".qwen/.env", "$QWEN_HOME/oauth_creds.json"),
    tools={
        "run_shell_command": SHELL._replace(folder="directory"),
        "monitor": SHELL._replace(folder="directory"),
        "read_file": READ,
        "zoom_image": READ,
        "display_image": READ,
        "glob": GLOB,
        "grep_search": SEARCH,
        "list_directory": SEARCH,
        "write_file": WRITE,
        "edit": EDIT,
        "notebook_edit": ToolSpec("edit", path="notebook_path"),
        "web_fetch": ToolSpec("fetch"),
        "ask_user_question": ToolSpec("question"),
        "exit_plan_mode": ToolSpec("plan"),
    },
)
