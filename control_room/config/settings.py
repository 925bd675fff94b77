"""Defines what the configuration files may hold.

The text under a key describes it in the schema.
"""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr

from control_room.config.alerts import AlertSettings
from control_room.config.markers import Literally, Pattern, TakesHash, TakesTilde
from control_room.config.names import AgentName, ChannelName, VariableName
from control_room.config.permissions import Permissions
from control_room.config.profiles import RESERVED, ProfileName, ProfileSettings
from control_room.config.relay import ChannelSettings, Duration, HttpSettings, RelaySettings
from control_room.config.rooms import LinkSettings, RoomName
from control_room.config.sandbox import Sandbox, SandboxSettings, combined
from control_room.config.spending import Budget, Price
from control_room.config.worktrees import WorktreeSettings
from control_room.model.turns import Mode
from control_room.vendors import BUILT_IN, CLIS

MAX_AGENTS = 256
TURN_TIMEOUT = "30m"

Theme = Literal["auto", "dark", "light", "terminal"]
Layout = Literal["grid", "main", "single"]
Prose = Annotated[str | None, Literally, TakesHash]

INHERIT = "inherit"
"""The `permission_mode` that leaves the mode to the CLI's own settings."""


class AgentSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    cli: str | None = None
    """A built-in CLI, generic, a name under `profiles`, or any program."""
    command: Annotated[str | tuple[str, ...] | None, Literally] = None
    """Replaces the program. Text runs in a shell; a list does not. Without `cli`, a plain pane."""
    args: tuple[str, ...] = ()
    """More arguments for the program, one to an item."""
    model: str | None = None
    """The model of a built-in CLI."""
    permission_mode: str | None = None
    """A built-in CLI's own permission mode, or inherit for yours. By default it asks."""
    role: Prose = None
    """Added to the agent's instructions."""
    task: Prose = None
    """Its first message, sent once. A changed task is sent as a new one."""
    channels: tuple[ChannelName, ...] = ()
    """The channels that it is in, written dev or "#dev". Everyone is in #general."""
    cwd: Annotated[str | None, TakesTilde] = None
    """The folder that it runs in, relative to this file."""
    env: dict[VariableName, str] = field(default_factory=dict)
    """More environment variables."""
    ready: Pattern | None = None
    """A regular expression for a generic agent's prompt, such as '^> $'."""
    inline: bool = False
    """Whether `->relay:` commands are read from what it says."""
    deliver: Literal["idle", "mid-turn"] = "idle"
    """Whether messages wait until it is idle, or also go in while it works."""
    headless: bool = False
    """Runs a built-in CLI without a terminal, with one process for each message."""
    mode: Mode = "single-threaded"
    """Whether a headless agent keeps one session, or starts one for each message."""
    timeout: Duration = TURN_TIMEOUT
    """How long a headless agent's turn may take, such as 30m."""
    worktree: bool = False
    """Gives it a git checkout and branch of its own."""
    base: str | None = None
    """The branch or commit that its worktree starts from."""
    budget: Budget | None = None
    """What it may spend before you are asked."""
    permissions: Permissions = field(default_factory=Permissions)
    """Rules for this agent, on top of the room's."""
    sandbox: Sandbox = None
    """Confines its commands: true, false, or additions to the room's lists."""

    def __post_init__(self) -> None:
        # Where file names ignore case, `Claude` would run the program without its profile.
        if self.cli and self.cli.lower() in RESERVED:
            force_setattr(self, "cli", self.cli.lower())
        if self.cli in CLIS and not CLIS[self.cli].has_screen:
            # Nobody chose headless here, so it works on the project as an agent in a pane does.
            force_setattr(self, "headless", True)
            force_setattr(self, "cwd", self.cwd or ".")

    def folder(self, root: Path) -> Path:
        """Return the folder in which the program runs."""
        return root / os.path.expanduser(self.cwd or ".")  # noqa: PTH111 (never raises)

    def passes(self, *flags: str) -> bool:
        """Return whether its own `args` or `command` hold one of these flags."""
        words = self.command or ()
        own = (*(words.split() if isinstance(words, str) else words), *self.args)
        return any(word.partition("=")[0] in flags for word in own)

    def problems(self, root: Path) -> dict[str, str]:
        """Return the keys that do not fit the others, each with the reason."""
        found = {}
        if not self.cli and not self.command:
            found["cli"] = (
                f"give a cli ({', '.join(BUILT_IN)}, or any program's name), or a command."
            )
        elif self.cli == "generic" and not self.command:
            found["command"] = "a generic agent needs one, such as [python, bot.py]."
        elif self.cli in CLIS and not (self.command or CLIS[self.cli].program):
            found["command"] = (
                f"`cli: {self.cli}` needs one, such as [gemini, --acp]. Give both in agents.yaml."
            )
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
        headless_clis = [cli.name for cli in CLIS.values() if cli.headless or not cli.has_screen]
        if self.headless and self.cli not in headless_clis:
            found["headless"] = f"only {', '.join(headless_clis)} can run headless. Set one as cli."
        for key, usual in (("mode", "single-threaded"), ("timeout", TURN_TIMEOUT)):
            if getattr(self, key) != usual and not self.headless:
                found[key] = "only a headless agent takes this. Add `headless: true`."
        if self.base and not self.worktree:
            found["base"] = "this is where a worktree starts. Add `worktree: true`."
        folder = self.folder(root)
        if self.worktree and not Path(os.path.realpath(folder)).is_relative_to(root):
            found["cwd"] = "with a worktree, this must be a folder inside the project."
        if self.cwd and not os.path.isdir(folder):  # noqa: PTH112 (never raises)
            found["cwd"] = f"{folder} is not a folder. Create it, or correct the path."
        return found


class UserSettings(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Holds what the user's own file sets for all rooms. A room's file overrides it."""

    keys: Annotated[dict[str, str], Literally] = field(default_factory=dict)
    """Other keys for the screen's actions, such as `prefix: ctrl+g` or `zoom: f, z`."""
    theme: Theme = "auto"
    """The colours. `auto` follows the terminal's background; `terminal` uses its palette."""
    layout: Layout = "grid"
    """How the panes are arranged."""
    scrollback: Annotated[int, Meta(ge=0, le=1_000_000)] = 10_000
    """How many lines each pane keeps."""
    record: bool = False
    """Records the screens, for replay."""
    prices: dict[str, Price] = field(default_factory=dict)
    """What models cost, by name."""
    alerts: AlertSettings = field(default_factory=AlertSettings)
    """When and how the room calls for you."""
    profiles: dict[ProfileName, ProfileSettings] = field(default_factory=dict)
    """Descriptions of other CLIs, by the name that `cli` gives."""
    permissions: Permissions = field(default_factory=Permissions)
    """Rules for every agent. deny beats ask, which beats allow."""


class Settings(UserSettings, frozen=True, kw_only=True, omit_defaults=True):
    agents: dict[AgentName, AgentSettings] = field(default_factory=dict)
    """The team, by name. Each needs a `cli` or a `command`."""
    checkpoints: bool = True
    """Saves each agent's git checkout around every turn, so that the turn can be undone."""
    channels: dict[ChannelName, ChannelSettings] = field(default_factory=dict)
    """The channels that have settings or a transport. Others need no entry."""
    relay: RelaySettings = field(default_factory=RelaySettings)
    """Which messages are reviewed, and the limits on them."""
    http: HttpSettings | None = None
    """Opens a port for the API and the web page. Write {} for a free one."""
    worktrees: WorktreeSettings = field(default_factory=WorktreeSettings)
    """How a new worktree is prepared."""
    budget: Budget | None = None
    """What the whole room may spend before you are asked."""
    sandbox: Sandbox = None
    """Confines the agents' commands: true, or `hosts`, `write` and `hide` to add to its lists."""
    rooms: dict[RoomName, LinkSettings] = field(default_factory=dict)
    """Other rooms to show in this one, by the name that follows the @ in their agents' names."""

    def skipped_rules(self) -> list[str]:
        """Return a sentence for each rule, of the room or an agent, that has no effect."""
        sections = [self.permissions, *(agent.permissions for agent in self.agents.values())]
        return list(dict.fromkeys(line for section in sections for line in section.skipped()))

    def sandbox_of(self, agent: AgentSettings | None) -> SandboxSettings | None:
        """Return the sandbox that is asked for an agent, or else for the room. None means off."""
        return combined(self.sandbox, agent.sandbox if agent else None)

    def port(self) -> HttpSettings | None:
        """Return the HTTP port's settings, or None. An http-ui channel implies a port."""
        needed = any(channel.transport == "http-ui" for channel in self.channels.values())
        return self.http or (HttpSettings() if needed else None)
