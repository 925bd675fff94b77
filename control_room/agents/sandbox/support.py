"""Says whether an agent's CLI can confine it on this machine, and if not, how to fix that."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol, cast

from control_room.base import system
from control_room.base.text import excerpt
from control_room.config.settings import AgentSettings
from control_room.vendors import CLIS

_PACKAGES = {"bwrap": "bubblewrap", "socat": "socat"}
_TRIAL = ("--unshare-user", "--unshare-net", "--unshare-pid", "--ro-bind", "/", "/", "true")


class CliSandbox(Protocol):
    """Describes the module that `CliSpec.sandbox` names. Its functions may read files."""

    LINUX_PROGRAMS: tuple[str, ...]

    def conflict(self, agent: AgentSettings, env: Mapping[str, str], folder: Path) -> str | None:
        """Return the setting that would override our sandbox, with its fix, or None."""

    def exemptions(self, env: Mapping[str, str], folder: Path) -> list[str]:
        """Return the start of each command that the user's own settings run unconfined."""


def cli_sandbox(cli: str | None) -> CliSandbox | None:
    """Return the module that confines a CLI, or None if it cannot be confined."""
    module = CLIS[cli].sandbox if cli in CLIS else None
    return cast(CliSandbox, resolve_name(module)) if module else None


def why_unconfined(agent: AgentSettings, env: Mapping[str, str], folder: Path) -> str | None:
    """Return why an agent cannot be confined, with the fix, or None if it can. This blocks."""
    sandbox = cli_sandbox(agent.cli)
    if sandbox is None:
        title = CLIS[agent.cli].title if agent.cli in CLIS else "Its program"
        able = " or ".join(cli.name for cli in CLIS.values() if cli.sandbox)
        return (
            f"{title} has no sandbox that gives the room's guarantees. "
            f"Use {able}, or give the agent `sandbox: false`."
        )
    return sandbox.conflict(agent, env, folder) or machine_problem(sandbox.LINUX_PROGRAMS, env)


def machine_problem(programs: tuple[str, ...], env: Mapping[str, str]) -> str | None:
    """Return what this machine lacks for a sandbox, with the fix, or None. This blocks."""
    if system.MACOS:
        return None  # Seatbelt is part of macOS.
    missing = [_PACKAGES[name] for name in programs if not shutil.which(name, path=env.get("PATH"))]
    if missing:
        return (
            f"The sandbox needs {' and '.join(missing)}. "
            f"On Debian or Ubuntu, run: sudo apt install {' '.join(missing)}"
        )
    try:
        trial = subprocess.run(
            ["bwrap", *_TRIAL], env=env, stdin=subprocess.DEVNULL, capture_output=True,
            text=True, errors="replace", timeout=30, check=False,
        )  # fmt: skip
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap did not run ({error}). Reinstall it."
    if trial.returncode:
        return (
            f"bubblewrap cannot make a sandbox here ({excerpt(trial.stderr, 120)}). Allow it user "
            "namespaces: on Ubuntu with an AppArmor profile, or else in the container's settings."
        )
    return None


def own_arguments(agent: AgentSettings) -> list[str]:
    """Return the words of an agent's `command` and `args`."""
    command = agent.command or ()
    return [*(command.split() if isinstance(command, str) else command), *agent.args]
