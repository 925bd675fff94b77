"""Says where a room keeps its files."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import stat
from pathlib import Path

from control_room.base.errors import RoomError

CONFIG_NAME = "agents.yaml"
RELAY_FOLDER = ".agent-relay"
RUN_CONFIG = f"{RELAY_FOLDER}/run.yaml"
"""The team that `control-room run` makes up, relative to the project folder."""
DEMO_MARK = ".control-room-demo"
"""A file beside the demo's project folder. Its room removes both when it stops."""
MARK_VARIABLE = "CONTROL_ROOM_STATE"
"""Set for every agent. By it, a room finds what a killed predecessor left running."""
CONFINED_VARIABLE = "CONTROL_ROOM_CONFINED"
"""Set for the commands of an agent that is in a sandbox."""

_APP = "control-room"
_LONGEST_SOCKET_FOLDER = 70  # A socket's whole path must fit in 104 bytes on macOS.


def rooms_folder() -> Path:
    return _user_folder("state") / "rooms"


def user_config() -> Path:
    return _user_folder("config") / "config.yaml"


def _user_folder(kind: str) -> Path:
    import platformdirs  # It is slow to import, and `cli/polled.py` does without it.

    folder: Path = getattr(platformdirs, f"user_{kind}_path")(_APP)
    return folder


def private_folder(path: Path) -> Path:
    """Create a folder that only this user can enter, or check that it is one."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    found = path.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid():
        raise RoomError(f"{path} is a link or belongs to another user. Remove it and try again.")
    if found.st_mode & 0o077:
        path.chmod(0o700)
    return path


def socket_folder() -> Path:
    runtime = os.environ.get("XDG_RUNTIME_DIR", "")
    if runtime and len(os.fsencode(runtime)) < _LONGEST_SOCKET_FOLDER - len(_APP):
        folder = Path(runtime)
        if folder.is_dir() and folder.stat().st_uid == os.getuid():
            return private_folder(folder / _APP)
    return private_folder(Path(f"/tmp/{_APP}-{os.getuid()}"))


def socket_link(config: Path) -> Path:
    """Return a link to the running room's socket, which can be found without its state folder."""
    return socket_folder() / f"{_digest(config)}.link"


class RoomPaths:
    """Locates the files of the room that belongs to one configuration file."""

    def __init__(self, config: Path) -> None:
        # The file itself may be a link to a team that several projects share.
        self.config = config.parent.resolve() / config.name
        self.root = project_folder(self.config)
        self.name = self.root.name or "root"
        self.is_demo = (self.root.parent / DEMO_MARK).exists()
        self.relay = self.root / RELAY_FOLDER
        self.relay_socket = self.relay / "relay.sock"
        self.long_messages = self.relay / "messages"
        """Inside the project, where an agent may read without asking."""
        self.attachments = self.relay / "attachments"
        self.location_record = _location_record(self.config)
        self.moved_from = _earlier_location(self.config)
        """Where the file was when its room last started, if the project has moved since."""
        self.state = state_folder(self.config)
        if self.moved_from and state_folder(self.moved_from).is_dir():
            self.state = state_folder(self.moved_from)  # The next start renames it.
        self.database = self.state / "room.db"
        self.log = self.state / "room.log"
        self.lock = self.state / "lock"
        self.gate = self.state / "gate"
        self.accepted = self.state / "accepted.json"
        self.recordings = self.state / "recordings"
        self.bin = self.state / "bin"
        self.workspaces = rooms_folder().with_name("workspaces") / self.state.name
        self.address = self.state / "address.json"
        """Says where the running room listens, since logins differ in their runtime folder."""

    def runtime(self, suffix: str) -> Path:
        """Return a short path, for a socket or a link to one."""
        return socket_folder() / f"{_digest(self.state)}.{suffix}"

    def publish_address(self) -> None:
        address = {"config": str(self.config), "socket": str(self.runtime("sock"))}
        draft = self.address.with_suffix(".tmp")
        draft.write_text(json.dumps(address | {"pid": os.getpid()}))
        draft.replace(self.address)
        link = socket_link(self.config)
        link.unlink(missing_ok=True)
        link.symlink_to(address["socket"])

    def withdraw_address(self) -> None:
        self.address.unlink(missing_ok=True)
        socket_link(self.config).unlink(missing_ok=True)

    def detach_hint(self) -> str:
        """Return what to tell someone who leaves: how to come back, and how to stop the room."""
        command = "control-room"
        if self.is_demo or self.config not in (self.root / CONFIG_NAME, self.root / RUN_CONFIG):
            command += f" -f {shlex.quote(str(self.config))}"
        back = "control-room demo" if self.is_demo else f"{command} attach"
        return f"Detached. The agents keep running.\n  Return: {back}\n  Stop:   {command} down"

    def missing_folder_warning(self) -> str | None:
        return None if self.root.is_dir() else moved_while_running(self.config)

    def outbox(self, agent: str) -> Path:
        return self.relay / "outbox" / agent

    def agent_files(self, agent: str) -> Path:
        return self.state / "agents" / agent

    def workspace(self, agent: str) -> Path:
        """Return a headless agent's own folder.

        It is outside the state, which the rules protect.
        """
        return self.workspaces / agent

    def worktree(self, agent: str) -> Path:
        return _user_folder("data") / "worktrees" / self.state.name / agent

    def make_relay_folder(self) -> None:
        self.relay.mkdir(exist_ok=True)
        ignore = self.relay / ".gitignore"
        if not ignore.exists():
            ignore.write_text("*\n")

    def record_location(self) -> None:
        """Write the file's path into the project, so that a later move of it can be noticed."""
        record = self.location_record
        record.unlink(missing_ok=True)  # An agent may have put a link there.
        record.write_bytes(b"%s\0%d" % (bytes(self.config), self.config.parent.stat().st_ino))


def project_folder(config: Path) -> Path:
    return config.parent.parent if config.parent.name == RELAY_FOLDER else config.parent


def state_folder(config: Path) -> Path:
    """Return the state folder that belongs to this path of a configuration file."""
    label = re.sub(r"[^\w-]", "_", project_folder(config).name or "root", flags=re.ASCII)[:32]
    return rooms_folder() / f"{label}-{_digest(config)}"


def moved_while_running(config: Path) -> str:
    return (
        f"The project folder is no longer at {project_folder(config)}, so the agents cannot send "
        "messages. If you moved it, run `control-room down` in its new place and start the room "
        "there. Its history, mail and worktrees come along."
    )


def _location_record(config: Path) -> Path:
    return project_folder(config) / RELAY_FOLDER / f"{config.name}.location"


def _earlier_location(config: Path) -> Path | None:
    """Return the path that a project was moved from. A copy, whose original is there, has none."""
    try:
        path, _, inode = _location_record(config).read_bytes().partition(b"\0")
        earlier = Path(os.fsdecode(path))
        same_folder = int(inode) == config.parent.stat().st_ino
        is_copy = not same_folder and os.path.lexists(earlier)
        is_copy = is_copy and not earlier.parent.samefile(config.parent)
    except (OSError, ValueError):
        return None
    return earlier if earlier != config and earlier.is_absolute() and not is_copy else None


def _digest(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
