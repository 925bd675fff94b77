"""A tool call from any CLI, and what it comes to in the terms that rules use."""

from __future__ import annotations

import posixpath
import re
import shlex
from dataclasses import dataclass

from control_room.model import Json
from control_room.rules.programs import names, patched_files

MAX_SUBJECTS = 500
_MAX_SUBJECT_LENGTH = 4096
_MAX_SUBJECT_DEPTH = 128
TOO_MUCH = "what it names is too much, or malformed"

SEARCHES = names(
    "Glob Grep LS glob grep_search search_file_content list_directory read_many_files "
    "list_dir grep_files"
)
ALIASES = {
    **dict.fromkeys(
        names("Monitor run_shell_command shell shell_command local_shell exec_command"), "Bash"
    ),
    **dict.fromkeys(SEARCHES | names("NotebookRead read_file view_image"), "Read"),
    **dict.fromkeys(names("Write MultiEdit NotebookEdit apply_patch write_file replace"), "Edit"),
    "google_web_search": "WebSearch",
    "write_todos": "TodoWrite",
    "update_plan": "TodoWrite",
    "ask_user": "AskUserQuestion",
    "request_user_input": "AskUserQuestion",
    "activate_skill": "Skill",
    "Task": "Agent",
    "spawn_agent": "Agent",
}
_GEMINI_MCP = re.compile(r"mcp_([^_]+)_(.+)", re.DOTALL)
_BARE_MCP = re.compile(r"(.+?)__(.+)", re.DOTALL)
_FILE_KEYS = ("file_path", "notebook_path", "absolute_path", "path", "dir_path")
_FOLDER_KEYS = ("workdir", "dir_path", "directory")
_FILTER_KEYS = ("glob", "include", "include_pattern", "paths")


@dataclass(frozen=True)
class Call:
    tool: str
    """As the CLI names it."""
    input: Json
    cwd: str
    """Where relative paths in the input start."""
    folder: str
    """The agent's own folder, where relative patterns start."""
    protected: tuple[str, ...] = ()
    """More files or folders that no allow rule may open to edits."""


@dataclass(frozen=True)
class Action:
    tool: str
    """As rules name it."""
    subjects: tuple[str, ...] = ()
    """What patterns match: one shell line, or paths, or addresses, or an agent's name."""
    cwd: str = ""
    doubt: str | None = None
    """Why the subjects may not be all that the call touches."""


def tool_name(name: str) -> str:
    """The name that rules use for a CLI's tool."""
    if name in ALIASES:
        return ALIASES[name]
    if name.startswith("mcp__"):
        return name
    if gemini := _GEMINI_MCP.fullmatch(name) or _BARE_MCP.fullmatch(name):
        return f"mcp__{gemini[1]}__{gemini[2]}"
    return "".join(part[:1].upper() + part[1:] for part in re.split(r"[_.-]", name))


def server_of(tool: str) -> str:
    """`mcp__server` for one of its tools. Any other tool stands for itself."""
    return "__".join(tool.split("__")[:2])


def action(call: Call) -> Action:
    tool, cwd = tool_name(call.tool), call.cwd or call.folder
    try:
        if tool == "Bash":
            folders = _texts(call.input, *_FOLDER_KEYS)[:1]
            return Action(tool, (_shell_line(call.input),), posixpath.join(cwd, *folders))
        if tool not in ("Read", "Edit", "WebFetch", "Spawn", "Release"):
            return Action(tool)
        subjects = tuple(dict.fromkeys(_subjects(tool, call)))
    except ValueError as error:
        return Action(tool, doubt=str(error))
    usable = tuple(subject for subject in subjects[:MAX_SUBJECTS] if is_usable(subject))
    if not subjects:
        return Action(tool, doubt="its input does not say what it acts on")
    doubt = None if usable == subjects else TOO_MUCH
    return Action(tool, usable, cwd, doubt)


def is_usable(subject: str) -> bool:
    """Whether the system could take it for a path."""
    fits = 0 < len(subject) <= _MAX_SUBJECT_LENGTH and subject.count("/") <= _MAX_SUBJECT_DEPTH
    return fits and not re.search("[\0\ud800-\udfff]", subject)


def _shell_line(given: Json) -> str:
    lines = [given[key] for key in ("command", "cmd") if key in given]
    if len(lines) != 1:
        raise ValueError("its input does not hold one command")
    if isinstance(lines[0], str):
        return lines[0]
    match _texts(given, "command", "cmd"):
        # Older versions of Codex wrap every line like this.
        case [shell, "-c" | "-lc", line] if re.fullmatch(r"((/usr)?/bin/)?(ba|z)?sh", shell):
            return line
        case words:
            return shlex.join(words)


def _subjects(tool: str, call: Call) -> list[str]:
    if tool == "WebFetch":
        # Gemini CLI fetches each address that it finds in the prompt.
        words = " ".join(_texts(call.input, "prompt")).split() if call.tool != tool else []
        return _texts(call.input, "url") + [word for word in words if "://" in word]
    if tool in ("Spawn", "Release"):
        return _texts(call.input, "name")
    if call.tool == "apply_patch":
        patches = _texts(call.input, "command", "input", "patch")
        return [path for patch in patches for path in patched_files(patch)]
    paths = _texts(call.input, *_FILE_KEYS)
    return _searched(call, paths or ["."]) if call.tool in SEARCHES else paths


def _searched(call: Call, folders: list[str]) -> list[str]:
    """The folders of a search, and its globs taken as paths: a glob can lead out of the folder."""
    lists_names = call.tool.lower() == "glob"
    globs = _texts(call.input, *_FILTER_KEYS, *["pattern"] * lists_names)
    named = folders + globs if globs else []
    if len(folders) * len(globs) > MAX_SUBJECTS or not all(map(is_usable, filter(None, named))):
        raise ValueError(TOO_MUCH)
    if any(map(_may_lead_out, globs)):
        raise ValueError("its glob may lead anywhere")
    paths = [
        glob if glob.startswith("~") else posixpath.join(folder, glob)
        for folder in folders
        for glob in globs
    ]
    return paths if paths and (lists_names or call.tool == "read_many_files") else folders + paths


def _may_lead_out(glob: str) -> bool:
    wild = re.search(r"[*{(]", glob)
    return bool(re.search(r"[{,(|][/~]", glob) or (wild and ".." in glob[wild.end() :]))


def _texts(given: Json, *keys: str) -> list[str]:
    found: list[str] = []
    for key in keys:
        value = given.get(key)
        items = [] if value in (None, "") else value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            raise ValueError(f"its {key} is not text")
        found += items
    return found
