"""Defines the records that describe a CLI and its tools.

They are named tuples because the `control-room` command loads them, and must start quickly.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal, NamedTuple

ToolKind = Literal[
    "shell", "read", "search", "write", "edit", "patch", "fetch", "question", "plan", "other"
]
CHANGING_KINDS = ("shell", "write", "edit", "patch")
"""The kinds of tool that may change something."""


class ToolSpec(NamedTuple):
    """Describes one tool. Every field after `rule` names keys of the tool's input."""

    kind: ToolKind
    rule: str = ""
    """The tool's name in rules, if its kind does not decide that."""
    editable: str = ""
    """The text that the operator edits: the command, patch, plan, new content or new text."""
    path: str = ""
    """The file that the tool acts on."""
    folder: str = ""
    """The folder that a command runs in, or that a search starts from."""
    old: str = ""
    """The text that an edit replaces."""
    answers: str = ""
    """Where the operator's answers go, if the room can answer this tool's questions."""
    subagent: str = "subagent_type"
    """The kind of subagent that the tool starts, if its rule is `Agent`."""
    globs: tuple[str, ...] = ()
    """The patterns that choose what a search lists or reads. They replace its folder in rules."""
    required: tuple[str, ...] = ()
    """The keys that an edited input must keep."""
    remarks: tuple[str, ...] = ()
    """The keys that do not change what the call does."""


class CliSpec(NamedTuple):
    """Describes one built-in CLI. Classes are named as `module:Class`, and load on first use."""

    name: str
    """The value of `cli:` in the room's file."""
    title: str
    program: str
    """Empty if each agent's `command` names its own. Then `tested` and `install` are empty too."""
    tested: str
    """The version that the tests run."""
    install: str
    """The command that installs the program."""
    profile: str
    """The `Profile` that runs it in a pane."""
    tools: Mapping[str, ToolSpec]
    has_screen: bool = True
    """If not, its agents are always headless, and `profile` runs them."""
    lowest: str = ""
    """The oldest version that the room supports, if that is older than the tested one."""
    asking_modes: tuple[str, ...] = ()
    """The names of the mode in which it asks. Without `permission_mode` it starts in the first."""
    mode_flags: tuple[str, ...] = ()
    """The flags with which an agent's own `args` can choose a mode."""
    checks: str | None = None
    """The `Checks` that find its configured mode, and the settings that turn our hooks off."""
    headless: str | None = None
    """The `Run` that runs it for one turn, if it can be headless."""
    transcript: str | None = None
    """The class that reads token counts from its transcript, if it keeps one."""
    sandbox: str | None = None
    """The module that turns on its own sandbox, if that gives the room's guarantees."""
    reports_cost: bool = False
    """Whether a headless run says what it cost, so that it needs no entry under `prices:`."""
    extension: str | None = None
    """The module that `control-room link` uses, if our hooks have to be installed first."""
    headless_env: tuple[str, ...] = ()
    """Patterns for the variables of its login and provider, which a headless run inherits."""
    session_env: tuple[str, ...] = ()
    """The variables that it sets for its own children. No agent inherits them from the room."""
    protected: tuple[str, ...] = ()
    """The names of its settings files and folders, which no allow rule opens to edits."""
    project_files: tuple[str, ...] = ()
    """The files among those that it loads from a project. A sandbox may keep them missing."""
    logins: tuple[str, ...] = ()
    """The files of its logins, which a sandbox hides: below the home folder, or `$VARIABLE/`."""
    added_arguments: tuple[str, ...] = ()
    """The arguments of its own that it adds to calls of the room's MCP tools."""


def write_tool(*, path: str, text: str) -> ToolSpec:
    """Return the spec of a tool that writes a whole file, given the keys of its input."""
    return ToolSpec("write", editable=text, path=path, required=(path, text))


def edit_tool(*, path: str, old: str, new: str) -> ToolSpec:
    """Return the spec of a tool that replaces a text in a file, given the keys of its input."""
    return ToolSpec("edit", editable=new, path=path, old=old, required=(path, old, new))


REMARKS = ("description", "justification", "instruction", "wait_for_previous")

# Several CLIs give these tools the same input.
SHELL = ToolSpec("shell", editable="command", required=("command",), remarks=REMARKS)
READ = ToolSpec("read", path="file_path")
SEARCH = ToolSpec("search", folder="path")
GLOB = ToolSpec("search", folder="path", globs=("pattern",))
WRITE = write_tool(path="file_path", text="content")
EDIT = edit_tool(path="file_path", old="old_string", new="new_string")
