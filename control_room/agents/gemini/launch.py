"""Writes the files for one launch of Gemini CLI: scripts for our hooks and server, and a policy."""

from __future__ import annotations

import json
import re
import shlex

from control_room.agents import mcp_server
from control_room.agents.gemini import extension
from control_room.agents.hooked import GUARD_COMMAND
from control_room.agents.profile import HOOK_COMMAND, Launch, LaunchSetup
from control_room.agents.settings_file import read_settings

# GEMINI_CLI marks a copy that the agent started from its shell, whose turns are not the agent's.
_SCRIPT = """\
export CONTROL_ROOM_SOCKET={socket}
if [ "$1" = BeforeTool ]; then {guard}
elif [ -z "$GEMINI_CLI" ]; then exec {hook}
fi
"""
_POLICY = """\
[[rule]]
toolName = "write_file"
argsPattern = {pattern}
decision = "allow"
priority = 100

[[rule]]
mcpName = "{server}"
toolName = "*"
decision = "allow"
priority = 100
"""
_SERVER = """\
#!/bin/sh
export CONTROL_ROOM_SOCKET={socket}
exec {command}
"""


def write_launch_files(setup: LaunchSetup) -> Launch:
    """Write the launch files, and return the flags and variables that load them."""
    script, policy = setup.files / "hook.sh", setup.files / "outbox.toml"
    socket = shlex.quote(setup.env["CONTROL_ROOM_SOCKET"])
    script.write_text(_SCRIPT.format(socket=socket, hook=HOOK_COMMAND, guard=GUARD_COMMAND))
    # Gemini CLI matches against the arguments as JSON, with a NUL around each top-level pair.
    start = json.dumps(f"{setup.outbox}/", ensure_ascii=False)[:-1]
    pattern = rf'\x00"file_path":{_literal(start)}\w[\w.-]*"\x00'
    quoted = json.dumps(pattern, ensure_ascii=False)
    policy.write_text(_POLICY.format(pattern=quoted, server=mcp_server.NAME))
    server = setup.files / "mcp.sh"
    # What a hook adds to the conversation is lost when it is compressed or cleared. A server's
    # instructions are put back each time.
    command = shlex.join([*mcp_server.COMMAND, f"instructions={setup.files / 'instructions.md'}"])
    server.write_text(_SERVER.format(socket=socket, command=command))
    server.chmod(0o700)
    flags = [f"--policy={path}" for path in (*_users_policies(setup), policy)]
    if not setup.outbox.is_relative_to(setup.cwd):
        flags.append(f"--include-directories={setup.outbox}")
    scripts = {extension.VARIABLE: str(script), extension.SERVER_VARIABLE: str(server)}
    return Launch(flags, scripts | {"GEMINI_CLI": ""})


def _users_policies(setup: LaunchSetup) -> list[str]:
    """Return the paths of the user's own policies.

    `--policy` replaces them, denials included, so they have to be named again.
    """
    home = extension.home(setup.env)
    named = read_settings(home / "settings.json").get("policyPaths")
    return (
        [str(path) for path in named] if named and isinstance(named, list) else [f"{home}/policies"]
    )


def _literal(text: str) -> str:
    """Escape text for a JavaScript pattern, in a form that Gemini CLI does not think slow."""
    return re.sub(r"[\\^$.*+?()\[\]{}|]", lambda found: f"\\x{ord(found[0]):02x}", text)
