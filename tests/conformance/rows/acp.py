from dataclasses import replace

from tests.conformance.row import Row
from tests.conformance.rows import gemini
from tests.support.opencode import use_opencode

GEMINI = replace(
    gemini.PANE,
    name="acp_gemini",
    title="ACP: `gemini --acp`",
    agent={"cli": "acp", "command": ["gemini", "--acp"]},
    screen=False,
    reports_tool_steps=False,
    add_hooks=None,
    delegate=None,
    compact=None,
    clear=None,
)
OPENCODE = Row(
    name="acp_opencode",
    title="ACP: `opencode acp`",
    agent={"cli": "acp", "command": ["opencode", "acp"]},
    use=use_opencode,
    shell=lambda command: {"tool": "bash", "input": {"command": command}},
    write=lambda path, text: {"tool": "write", "input": {"filePath": str(path), "content": text}},
    screen=False,
    reports_tool_steps=False,
)
ROWS = [GEMINI, OPENCODE]
