import json
from dataclasses import replace

from tests.conformance.row import Row, hooks_for
from tests.support.clis import use_claude


def add_hooks(site, command):
    settings = {"hooks": hooks_for(command, "UserPromptSubmit", "Stop")}
    (site.home / ".claude").mkdir()
    (site.home / ".claude/settings.json").write_text(json.dumps(settings))


PANE = Row(
    name="claude",
    title="Claude Code",
    agent={"cli": "claude"},
    use=use_claude,
    shell=lambda command: {"tool": "Bash", "input": {"command": command}},
    write=lambda path, text: {"tool": "Write", "input": {"file_path": str(path), "content": text}},
    dialog=("Do you want to proceed?", "1", "\x1b"),
    purposes={
        "CRITICAL: Respond with TEXT ONLY": "compaction",
        "You are an agent for Claude Code": "subagent",
        "You are naming a coding session": "aside",
    },
    add_hooks=add_hooks,
    delegate=lambda task: [{"tool": "Agent", "input": {"description": "Help", "prompt": task}}],
    background=True,
    compact="/compact",
    clear="/clear",
)
HEADLESS = replace(
    PANE,
    name="claude_headless",
    title="Claude Code, headless",
    agent={"cli": "claude", "headless": True, "cwd": "."},
    screen=False,
    dialog=None,
    delegate=None,
)
ROWS = [PANE, HEADLESS]
