"""What the configuration files may hold."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr

from control_room.config.day import AlertSettings, Budget, Price, WorktreeSettings
from control_room.config.marks import Check, Literally, Pattern
from control_room.config.permissions import Permissions
from control_room.config.profiles import BUILT_IN, ProfileName, ProfileSettings
from control_room.config.relay import ChannelSettings, HttpSettings, RelaySettings, duration
from control_room.model import OPERATOR, SYSTEM
from control_room.threads import Mode

MAX_AGENTS = 256
TURN_TIMEOUT = "30m"


def agent_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w-]{0,31}", name):
        raise ValueError(
            f"{name!r} cannot be an agent's name. Use up to 32 letters, digits, _ and -, "
            "such as Reviewer-2."
        )
    if name.casefold() in (OPERATOR, SYSTEM):
        raise ValueError(f"the name {name} is reserved. Choose another.")
    return name


def channel_name(name: str) -> str:
    bare = name.removeprefix("#").casefold()
    if not re.fullmatch(r"\w[\w.-]{0,63}", bare):
        raise ValueError(
            f"{name!r} cannot be a channel's name. Use letters, digits, _ and -, "
            "and a list for several: [dev, ops]."
        )
    return bare


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, flags=re.ASCII):
        raise ValueError(f"{name!r} cannot be a variable's name. Use letters, digits and _.")
    return name


AgentName = Annotated[str, Check(agent_name)]
ChannelName = Annotated[str, Check(channel_name)]
Theme = Literal["auto", "dark", "light", "terminal"]
Layout = Literal["grid", "main", "single"]


class AgentSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    cli: str | None = None
    command: Annotated[str | tuple[str, ...] | None, Literally] = None
    args: tuple[str, ...] = ()
    model: str | None = None
    permission_mode: str | None = None
    role: Annotated[str | None, Literally] = None
    task: Annotated[str | None, Literally] = None
    channels: tuple[ChannelName, ...] = ()
    cwd: str | None = None
    env: dict[Annotated[str, Check(_variable)], str] = field(default_factory=dict)
    ready: Pattern | None = None
    inline: bool = False
    deliver: Literal["idle", "mid-turn"] = "idle"
    headless: bool = False
    mode: Mode = "single-threaded"
    timeout: Annotated[str, Check(duration)] = TURN_TIMEOUT
    worktree: bool = False
    base: str | None = None
    budget: Budget | None = None
    permissions: Permissions = field(default_factory=Permissions)

    def __post_init__(self) -> None:
        # Where file names ignore case, `Claude` would run the program without its profile.
        if self.cli and self.cli.lower() in (*BUILT_IN, "generic"):
            force_setattr(self, "cli", self.cli.lower())

    def folder(self, root: Path) -> Path:
        """Where the program runs."""
        return root / os.path.expanduser(self.cwd or ".")  # noqa: PTH111 (never raises)

    def problems(self, root: Path) -> dict[str, str]:
        """The keys that do not fit the others, each with the reason."""
        found = {}
        if not self.cli and not self.command:
            found["cli"] = (
                f"give a cli ({', '.join(BUILT_IN)}, or any program's name), or a command."
            )
        elif self.cli == "generic" and not self.command:
            found["command"] = "a generic agent needs one, such as [python, bot.py]."
        elif not self.cli:
            for key in ("task", "role", "channels", "ready"):
                if getattr(self, key):
                    found[key] = (
                        "a pane without a cli is never typed into, so this has no effect. "
                        "Add `cli: generic` if the program is an agent."
                    )
        for key in ("model", "permission_mode"):
            if getattr(self, key) and self.cli not in BUILT_IN:
                found[key] = f"only {', '.join(BUILT_IN)} take this. Pass the flag in args."
        if self.headless and self.cli not in BUILT_IN:
            found["headless"] = f"only {', '.join(BUILT_IN)} can run headless. Set one as cli."
        for key, usual in (("mode", "single-threaded"), ("timeout", TURN_TIMEOUT)):
            if getattr(self, key) != usual and not self.headless:
                found[key] = "only a headless agent takes this. Add `headless: true`."
        if self.base and not self.worktree:
            found["base"] = "this is where a worktree starts. Add `worktree: true`."
        if self.worktree and not self.folder(root).resolve().is_relative_to(root):
            found["cwd"] = "with a worktree, this must be a folder inside the project."
        if self.cwd and not self.folder(root).is_dir():
            found["cwd"] = f"{self.folder(root)} is not a folder. Create it, or correct the path."
        return found


class UserSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What the user's own file sets for all rooms. A room's file overrides it."""

    keys: Annotated[dict[str, str], Literally] = field(default_factory=dict)
    theme: Theme = "auto"
    layout: Layout = "grid"
    scrollback: Annotated[int, Meta(ge=0, le=1_000_000)] = 10_000
    record: bool = False
    prices: dict[str, Price] = field(default_factory=dict)
    alerts: AlertSettings = field(default_factory=AlertSettings)
    profiles: dict[ProfileName, ProfileSettings] = field(default_factory=dict)
    permissions: Permissions = field(default_factory=Permissions)


class Settings(UserSettings, frozen=True, kw_only=True, omit_defaults=True):
    agents: dict[AgentName, AgentSettings] = field(default_factory=dict)
    channels: dict[ChannelName, ChannelSettings] = field(default_factory=dict)
    relay: RelaySettings = field(default_factory=RelaySettings)
    http: HttpSettings | None = None
    worktrees: WorktreeSettings = field(default_factory=WorktreeSettings)
    budget: Budget | None = None

    def port(self) -> HttpSettings | None:
        """An http-ui channel is of no use without the port, so it asks for one too."""
        needed = any(channel.transport == "http-ui" for channel in self.channels.values())
        return self.http or (HttpSettings() if needed else None)
