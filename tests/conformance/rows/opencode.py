from dataclasses import replace

from tests.conformance.row import Row
from tests.support.opencode import use_opencode


def delegate(task):
    input = {"description": "Help", "prompt": task, "subagent_type": "explore"}
    return [{"tool": "task", "input": input}]


PANE = Row(
    name="opencode",
    title="OpenCode",
    agent={"cli": "opencode"},
    use=use_opencode,
    shell=lambda command: {"tool": "bash", "input": {"command": command}},
    write=lambda path, text: {"tool": "write", "input": {"filePath": str(path), "content": text}},
    purposes={
        "You are a title generator": "aside",
        "You are a context summarization agent": "compaction",
        "You are a file search specialist": "subagent",
    },
    delegate=delegate,
    compact="/compact",
    clear="/new",
)
HEADLESS = replace(
    PANE,
    name="opencode_headless",
    title="OpenCode, headless",
    agent={"cli": "opencode", "headless": True, "cwd": "."},
    screen=False,
)
ROWS = [PANE, HEADLESS]
