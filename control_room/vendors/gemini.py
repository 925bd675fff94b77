"""Describes Gemini CLI."""

from control_room.vendors.spec import (
    EDIT,
    GLOB,
    READ,
    REMARKS,
    SEARCH,
    SHELL,
    WRITE,
    CliSpec,
    ToolSpec,
)

SPEC = CliSpec(
    name="gemini",
    title="Gemini CLI",
    program="gemini",
    tested="0.72.0",
    install="npm install -g @google/gemini-cli",
    profile="control_room.agents.gemini.profile:Gemini",
    headless="control_room.agents.gemini.headless:GeminiRun",
    transcript="control_room.agents.gemini.record:GeminiRecord",
    extension="control_room.agents.gemini.extension",
    headless_env=("GEMINI_*", "GOOGLE_*"),
    protected=(".gemini",),
    added_arguments=("wait_for_previous",),
    tools={
        "run_shell_command": SHELL,
        "read_file": READ,
        "read_many_files": ToolSpec("search", globs=("include", "paths")),
        "glob": GLOB,
        "grep_search": SEARCH,
        "search_file_content": SEARCH,
        "list_directory": SEARCH,
        "write_file": WRITE._replace(remarks=REMARKS),
        "replace": EDIT._replace(remarks=REMARKS),
        "web_fetch": ToolSpec("fetch"),
        "ask_user": ToolSpec("question"),
        "google_web_search": ToolSpec("other", rule="WebSearch"),
        "write_todos": ToolSpec("other", rule="TodoWrite"),
        "activate_skill": ToolSpec("other", rule="Skill"),
    },
)
