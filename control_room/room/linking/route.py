"""Builds the command lines that reach a linked room, and explains how they failed. No I/O."""

from __future__ import annotations

import re
import shlex
import sys
from dataclasses import dataclass

from control_room.base.text import excerpt
from control_room.config.rooms import LinkSettings

_FORWARDS_NOTHING = ("ClearAllForwardings=yes", "ForwardAgent=no", "ForwardX11=no")
_OPTIONS = (
    *_FORWARDS_NOTHING,
    "ConnectTimeout=10",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
    "ControlMaster=no",  # The user's own sessions must not come to depend on this process.
    "RemoteCommand=none",
    "LogLevel=INFO",  # With QUIET, a refused login would be tried again and again, unexplained.
)
_SSH = ("ssh", *(f"-o{option}" for option in _OPTIONS))
UNATTENDED_SSH = (*_SSH, "-oBatchMode=yes", "-T")


@dataclass(frozen=True)
class Route:
    """Says how git, or any other program, reaches the project of a linked room."""

    ssh: tuple[str, ...]
    """The ssh command up to the destination. It is empty for a room on this machine."""
    destination: str | None
    folder: str
    """The project's absolute path on its own machine."""
    env: dict[str, str]
    """The whole environment to run the program in."""


def link_command(settings: LinkSettings, *flags: str, terminal: bool = False) -> list[str]:
    """Return the command that runs `serve-link` for a room, from this project's folder."""
    here = shlex.join([sys.executable, "-P", "-m", "control_room"])
    program = settings.command or ("control-room" if settings.ssh else f"exec {here}")
    line = f"{program} {shlex.join(['serve-link', *flags, '--', settings.dir])}"
    if settings.ssh is None:
        return ["/bin/sh", "-c", line]
    return [*((*_SSH, "-t") if terminal else UNATTENDED_SSH), "--", settings.ssh, line]


def refused_login(printed: str) -> bool:
    """Return whether ssh reached the machine and was not let in. Servers ban who repeats that."""
    return bool(re.search(r"Permission denied \(|Too many authentication failures", printed))


def explain_failure(settings: LinkSettings, printed: str) -> str:
    """Return why a link's command ended before it reached the room, from its standard error."""
    ssh, machine = f"`ssh {settings.ssh}`", settings.ssh or "this machine"
    if "REMOTE HOST IDENTIFICATION HAS CHANGED" in printed:
        return f"The host key of {machine} has changed. Run {ssh}, and read its warning."
    if "Host key verification failed" in printed:
        return f"The host key of {machine} is not known. Run {ssh} once, and check the key."
    if refused_login(printed):
        return (
            f"{machine} wants a password, or a key that is locked or missing, and a link cannot "
            f"ask for one. Use `ssh-copy-id {settings.ssh}` or `ssh-add`, then reload."
        )
    if "No such command 'serve-link'" in printed:
        return f"Control Room on {machine} is too old to be linked. Upgrade it there."
    last = excerpt(printed.strip().rpartition("\n")[2], 300).rstrip(".")
    if last.startswith("ssh: "):
        return f"{machine} cannot be reached ({last}). Check that {ssh} works."
    if re.search(r"(?i)not found|unknown command|no such file", last):
        return (
            f"The shell on {machine} did not find Control Room ({last}). Install it there, or "
            "give its full path as this room's `command`."
        )
    ended = f"The connection ended before it reached the room{f': {last}' if last else ''}."
    trial = f"ssh {settings.ssh} {settings.command or 'control-room'} --version"
    return f"{ended} Check that `{trial}` prints a version." if settings.ssh else ended
