"""One script for all three CLIs, in each one's own tools, and the steps that tests share."""

from tests.conformance.rows import ROWS
from tests.support.clis import slow, turns, use_claude, use_codex, use_gemini

USE = {"claude": use_claude, "codex": use_codex, "gemini": use_gemini}
EACH_CLI = ["claude", slow("codex"), slow("gemini")]
"""The cases of a test for all three. `make check` runs it with the quickest."""
SHELL = {"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command"}


def shell(cli, command, asks=True):
    """Codex asks only before it leaves its sandbox."""
    if cli == "codex" and not asks:
        return {"tool": "exec_command", "input": {"cmd": command}}
    return ROWS[cli].shell(command)


def write(cli, path, text):
    return ROWS[cli].write(path, text)


def room_tool(cli, tool, **input):
    """A call to the room's own MCP server."""
    if cli == "codex":
        return {"namespace": "mcp__control_room", "tool": tool, "input": input}
    if cli == "gemini":  # It adds this argument to every tool that it shows its model.
        return {"tool": f"mcp_control-room_{tool}", "input": input | {"wait_for_previous": True}}
    return {"tool": f"mcp__control-room__{tool}", "input": input}


def rule(match, *steps):
    return {"match": match, "steps": list(steps)}


def common(cli):
    """`run COMMAND` runs it, and a model that is told to make an edited call does."""
    return [
        rule(r'already approved: .*?"command": "([^"]*)"', shell(cli, "$1"), {"text": "Redone."}),
        rule(r"\]: run (.*\S)", shell(cli, "$1"), {"text": "Ran it."}),
    ]


def request_of(site, agent):
    return site.until(lambda: [r for r in site.call("pending") if r["agent"] == agent])[0]


def warnings(site):
    return str(site.call("status")["warnings"])


def finish(site, agent, text):
    """Wait until the agent's last turn has ended with this text."""
    site.until(lambda: turns(site, agent)[-1:] == [("ok", text)])


def type_into_pane(site, shows, keys):
    """Attach, wait for a text, and press keys in the focused pane."""
    outer = site.open("attach")
    outer.until(shows)
    outer.send(keys)
    return outer


def turn_for(site, text):
    """Send Bob a message, and return the status and the text of the turn that it leads to."""
    before = len(turns(site, "Bob"))
    site.call("send", to="Bob", text=text)
    return ended(site, before)


def ended(site, index):
    """Wait for the end of one of Bob's turns, and return its status and its text."""
    return site.until(lambda: [t for t in turns(site, "Bob")[index:] if t[0] != "working"], 90)[0]
