"""Describes Claude Code."""

from control_room.vendors.spec import EDIT, GLOB, READ, SEARCH, SHELL, WRITE, CliSpec, ToolSpec

SPEC = CliSpec(
    name="claude",
    title="Claude Code",
    program="claude",
    tested="2.1.358",
    lowest="2.1.0",
    install="npm install -g @anthropic-ai/claude-code",
    profile="control_room.agents.claude.profile:Claude",
    asking_modes=("default", "manual"),
    mode_flags=("--permission-mode", "--dangerously-skip-permissions"),
    headless="control_room.agents.claude.headless:ClaudeRun",
    sandbox="control_room.agents.claude.sandbox",
    transcript="control_room.agents.claude.record:ClaudeRecord",
    reports_cost=True,
    headless_env=("ANTHROPIC_*", "CLAUDE_*", "DISABLE_*"),
    session_env=("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT"),
    logins=(
        ".claude.json",
        ".claude/.credentials.json",
        "$CLAUDE_CONFIG_DIR/.credentials.json",
    ),
    protected=(".claude", ".claude.json"),
    tools={
        "Bash": SHELL,
        "Monitor": ToolSpec("shell", editable="command"),
        "Read": READ,
        "NotebookRead": ToolSpec("read", path="notebook_path"),
        "Glob": GLOB,
        "Grep": SEARCH,
        "LS": SEARCH,
        "Write": WRITE,
        "Edit": EDIT,
        "MultiEdit": ToolSpec("edit", path="file_path"),
        "NotebookEdit": ToolSpec("edit", path="notebook_path"),
        "WebFetch": ToolSpec("fetch"),
        "AskUserQuestion": ToolSpec("question", answers="answers", required=("questions",)),
        "ExitPlanMode": ToolSpec("plan", editable="plan", required=("plan",)),
        "Task": ToolSpec("other", rule="Agent"),
    },
)
