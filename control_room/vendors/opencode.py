"""Describes OpenCode."""

from control_room.vendors.spec import GLOB, SEARCH, SHELL, CliSpec, ToolSpec, edit_tool, write_tool

_LOAD_PLUGINS = ("opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc")

SPEC = CliSpec(
    name="opencode",
    title="OpenCode",
    program="opencode",
    tested="1.19.5",
    lowest="1.19.0",
    install="npm install -g opencode-ai",
    profile="control_room.agents.opencode.profile:OpenCode",
    checks="control_room.agents.opencode.checks:OpenCodeChecks",
    asking_modes=("default",),
    mode_flags=("--auto",),
    headless="control_room.agents.opencode.headless:OpenCodeRun",
    transcript="control_room.agents.opencode.record:OpenCodeRecord",
    headless_env=("OPENCODE_*",),
    session_env=("OPENCODE_PID",),
    protected=(".opencode", ".config/opencode", *_LOAD_PLUGINS),
    project_files=_LOAD_PLUGINS,
    logins=(".local/share/opencode/auth.json", "$XDG_DATA_HOME/opencode/auth.json"),
    tools={
        "bash": SHELL._replace(folder="workdir"),
        "read": ToolSpec("read", path="filePath"),
        "lsp": ToolSpec("read", path="filePath"),
        "glob": GLOB,
        "grep": SEARCH,
        "write": write_tool(path="filePath", text="content"),
        "edit": edit_tool(path="filePath", old="oldString", new="newString"),
        "apply_patch": ToolSpec("patch", editable="patchText", required=("patchText",)),
        "webfetch": ToolSpec("fetch"),
        "websearch": ToolSpec("other", rule="WebSearch"),
        "question": ToolSpec("question", answers="answers", required=("questions",)),
        "todowrite": ToolSpec("other", rule="TodoWrite"),
        "task": ToolSpec("other", rule="Agent"),
    },
)
