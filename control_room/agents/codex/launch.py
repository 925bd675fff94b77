"""Builds the flags that give Codex our hooks for one launch. The user's settings stay unchanged.

Codex runs a hook only if it is trusted, by a hash that only Codex can compute. So we first ask its
app server for the hashes of our own hooks, and then trust exactly those on the command line.
"""

from __future__ import annotations

import asyncio
import contextlib
import json
import os
import signal
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, field

from control_room import __version__
from control_room.agents import mcp_server
from control_room.agents.hooked import WEEK, hooks_with_requests
from control_room.model import Json

_ANSWERS_WITHIN = 20
_HOOKS = hooks_with_requests("UserPromptSubmit", "PostToolUse", "Stop")


class HookListing(Struct, frozen=True):
    """Holds what Codex's app server said of our hooks and of the user's instructions."""

    hashes: dict[str, str] = field(default_factory=dict)
    instructions: str = ""
    """The user's own `developer_instructions`, which ours would otherwise replace."""
    problem: str | None = None
    """Why our hooks may not run."""

    def trust_flags(self) -> list[str]:
        state = {key: {"trusted_hash": value} for key, value in self.hashes.items()}
        return setting("hooks.state", state) if state else []


def setting(key: str, value: object) -> list[str]:
    """Return the flags that override one of Codex's settings."""
    return ["-c", f"{key}={_toml(value)}"]


def hook_flags() -> list[str]:
    return [word for event, hooks in _HOOKS.items() for word in setting(f"hooks.{event}", hooks)]


def mcp_flags() -> list[str]:
    server = {
        **mcp_server.ENTRY,
        "env_vars": mcp_server.VARIABLES,
        "default_tools_approval_mode": "approve",
        "tool_timeout_sec": WEEK,
    }
    return setting(f"mcp_servers.{mcp_server.NAME}", server)


def app_server_arguments() -> list[str]:
    return ["app-server", *hook_flags()]


async def list_hooks(argv: list[str], env: Mapping[str, str], cwd: Path) -> HookListing:
    """Ask Codex's app server about our hooks. `argv` ends with `app_server_arguments`."""
    try:
        async with asyncio.timeout(_ANSWERS_WITHIN):
            listed, config = await _query_app_server(argv, env, cwd)
        ours = [hook for hook in listed["data"][0]["hooks"] if hook["source"] == "sessionFlags"]
        hashes = {hook["key"]: hook["currentHash"] for hook in ours if hook.get("enabled", True)}
        instructions = str(config.get("config", {}).get("developer_instructions") or "")
    except (OSError, ValueError, LookupError, TypeError) as error:
        cause = str(error) or "no answer in time"
        return HookListing(problem=f"`codex app-server` did not list them ({cause}).")
    if len(hashes) < len(_HOOKS):
        problem = "Codex has them turned off. Look for `hooks = false` in its config.toml."
        return HookListing(hashes, instructions, problem)
    return HookListing(hashes, instructions)


async def _query_app_server(
    argv: list[str], env: Mapping[str, str], cwd: Path
) -> tuple[Json, Json]:
    client = {"name": "control-room", "version": __version__}
    pipe = asyncio.subprocess.PIPE
    server = await asyncio.create_subprocess_exec(
        *argv, env=env, cwd=cwd, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL,
        start_new_session=True, limit=1 << 24,
    )  # fmt: skip

    async def call(id: int, method: str, params: Json) -> Json:
        assert server.stdin
        assert server.stdout
        server.stdin.write(json.dumps({"id": id, "method": method, "params": params}).encode())
        server.stdin.write(b"\n")
        async for line in server.stdout:
            if line.startswith(b"{") and (answer := json.loads(line)).get("id") == id:
                return dict(answer.get("result") or {})
        raise ConnectionError("it exited")

    try:
        await call(1, "initialize", {"clientInfo": client})
        listed = await call(2, "hooks/list", {"cwds": [str(cwd)]})
        return listed, await call(3, "config/read", {"cwd": str(cwd)})
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(server.pid, signal.SIGKILL)  # The npm command is a wrapper with a child.
        await server.communicate()


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    # TOML has no surrogate pairs, and takes no bare DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
