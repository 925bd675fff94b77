from dataclasses import replace

from tests.conformance.rows import gemini, opencode


def over_acp(pane, *command):
    """Return the row of a CLI when it runs as an ACP agent."""
    return replace(
        pane,
        name=f"acp_{pane.name}",
        title=f"ACP: `{' '.join(command)}`",
        agent={"cli": "acp", "command": list(command)},
        screen=False,
        dialog=None,
        add_hooks=None,
        delegate=None,
        reports_tool_steps=False,
    )


GEMINI = over_acp(gemini.PANE, "gemini", "--acp")
OPENCODE = over_acp(opencode.PANE, "opencode", "acp")
ROWS = [GEMINI, OPENCODE]
