"""Parses a tool call from any CLI into a `ToolCall`: what kind it is, and what it acts on."""

from __future__ import annotations

import posixpath
import re
import shlex
from dataclasses import dataclass, replace

from control_room.model import REACH, Json
from control_room.vendors import CLIS, tool_spec
from control_room.vendors.spec import ToolKind, ToolSpec

MAX_SUBJECTS = 500
_MAX_SUBJECT_LENGTH = 4096
_MAX_SUBJECT_DEPTH = 128
TOO_MUCH = "what it names is too much, or malformed"

_RULE_FOR_KIND: dict[ToolKind, str] = {
    "shell": "Bash",
    "read": "Read",
    "search": "Read",
    "write": "Edit",
    "edit": "Edit",
    "patch": "Edit",
    "fetch": "WebFetch",
    "question": "AskUserQuestion",
    "plan": "ExitPlanMode",
}
_MCP_WITH_UNDERSCORES = re.compile(r"mcp_([^_]+)_(.+)", re.DOTALL)
_MCP_WITHOUT_PREFIX = re.compile(r"(.+?)__(.+)", re.DOTALL)
_PATCH_HEADER = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.*)", re.DOTALL)
# These keys are read in every tool's input, so that a deny rule outlasts a renamed key.
_FILE_KEYS = (
    *("file_path", "notebook_path", "absolute_path", "path", "dir_path"),
    *(tool.path for cli in CLIS.values() for tool in cli.tools.values()),
)
_FOLDER_KEYS = ("workdir", "dir_path", "directory")
_FILTER_KEYS = ("glob", "include", "include_pattern", "paths")


@dataclass(frozen=True)
class ToolCall:
    """Holds one call and what was parsed from it. It is derived when needed, and never stored."""

    name: str
    """The tool, as the CLI spelled it."""
    input: Json
    """The input, untouched. This is what runs and is audited."""
    rule: str
    """The tool, as rules name it. `Edit` covers writes, edits and patches."""
    subjects: tuple[str, ...] = ()
    """What patterns match: one shell line, or paths, or addresses, or an agent's name."""
    cwd: str = ""
    """Where relative subjects start."""
    doubt: str | None = None
    """Why the subjects may not be all that the call touches."""
    cli: str | None = None
    """The CLI that made the call, if that is known."""

    @property
    def spec(self) -> ToolSpec:
        return tool_spec(self.name, self.cli)

    @property
    def kind(self) -> ToolKind:
        return self.spec.kind


def parse_call(name: str, input: Json, cwd: str, cli: str | None = None) -> ToolCall:
    """Return the parsed call. An input that cannot be understood sets `doubt`, and never raises."""
    rule = rule_name(name, cli)
    call = ToolCall(name, input, rule, cli=cli)
    try:
        if rule == "Bash":
            return _shell_call(call, cwd)
        if rule == "Skill":
            skills = _texts(input, "skill", "command", "name")[:1]
            return replace(call, subjects=tuple(each.removeprefix("/") for each in skills))
        if rule == "Agent":
            kind = _texts(input, call.spec.subagent)[:1] or ["general-purpose"]
            return replace(call, subjects=tuple(kind))
        if rule not in ("Read", "Edit", "WebFetch", "Spawn", "Release", REACH):
            return call
        subjects = tuple(dict.fromkeys(_subjects(call)))
    except ValueError as error:
        return replace(call, doubt=str(error))
    if not subjects:
        return replace(call, doubt="its input does not say what it acts on")
    usable = tuple(subject for subject in subjects[:MAX_SUBJECTS] if is_usable(subject))
    return replace(call, subjects=usable, cwd=cwd, doubt=None if usable == subjects else TOO_MUCH)


def rule_name(name: str, cli: str | None = None) -> str:
    """Return the name that rules use for a CLI's tool. An unknown name becomes CamelCase."""
    spec = tool_spec(name, cli)
    if known := spec.rule or _RULE_FOR_KIND.get(spec.kind):
        return known
    if name.startswith("mcp__"):
        return name
    if mcp := _MCP_WITH_UNDERSCORES.fullmatch(name) or _MCP_WITHOUT_PREFIX.fullmatch(name):
        return f"mcp__{mcp[1]}__{mcp[2]}"
    return "".join(part[:1].upper() + part[1:] for part in re.split(r"[_.-]", name))


def is_usable(subject: str) -> bool:
    """Return whether the system could take this text for a path."""
    fits = 0 < len(subject) <= _MAX_SUBJECT_LENGTH and subject.count("/") <= _MAX_SUBJECT_DEPTH
    return fits and not re.search("[\0\ud800-\udfff]", subject)


def patched_files(patch: str) -> list[str]:
    """Return every file that a patch in Codex's format adds, changes, deletes or moves to."""
    headers = (_PATCH_HEADER.match(line.strip()) for line in patch.split("\n"))
    return [header[1].strip() for header in headers if header]


def _shell_call(call: ToolCall, cwd: str) -> ToolCall:
    """Return a shell call with its line and folder. Another CLI's key for a folder is in doubt."""
    named = _texts(call.input, call.spec.folder, *_FOLDER_KEYS)
    own = _texts(call.input, call.spec.folder) if call.cli in CLIS else named
    return replace(
        call,
        subjects=(_shell_line(call.input),),
        cwd=posixpath.join(cwd, *own[:1]),
        doubt=None if own == named else "it is unclear which folder it runs in",
    )


def _shell_line(input: Json) -> str:
    lines = [input[key] for key in ("command", "cmd") if key in input]
    if len(lines) != 1:
        raise ValueError("its input does not hold one command")
    if isinstance(lines[0], str):
        return lines[0]
    match _texts(input, "command", "cmd"):
        # Older versions of Codex wrap every line like this.
        case [shell, "-c" | "-lc", line] if re.fullmatch(r"((/usr)?/bin/)?(ba|z)?sh", shell):
            return line
        case words:
            return shlex.join(words)


def _subjects(call: ToolCall) -> list[str]:
    name, rule, input, spec = call.name, call.rule, call.input, call.spec
    if rule == "WebFetch":
        # Gemini CLI fetches each address that it finds in the prompt. Claude Code does not.
        words = " ".join(_texts(input, "prompt")).split() if name != rule else []
        return _texts(input, "url") + [word for word in words if "://" in word]
    if rule in ("Spawn", "Release"):
        return _texts(input, "name")
    if rule == REACH:
        return _texts(input, "host")
    if spec.kind == "patch":
        patches = _texts(input, spec.editable, "command", "input", "patch")
        return [path for patch in patches for path in patched_files(patch)]
    paths = _texts(input, *_FILE_KEYS, spec.path, spec.folder)
    if spec.kind != "search":
        return paths
    # A key that the tool ignores must not hide that it searches the current folder.
    own = _texts(input, spec.folder, spec.path) if call.cli in CLIS else paths
    return _searched_paths(spec, input, paths if own else [".", *paths])


def _searched_paths(spec: ToolSpec, input: Json, folders: list[str]) -> list[str]:
    """Return a search's folders and its globs as paths, since a glob can lead out of a folder."""
    globs = _texts(input, *_FILTER_KEYS, *spec.globs)
    named = folders + globs if globs else []
    if len(folders) * len(globs) > MAX_SUBJECTS or not all(map(is_usable, filter(None, named))):
        raise ValueError(TOO_MUCH)
    if any(map(_may_leave_folder, globs)):
        raise ValueError("its glob may lead anywhere")
    paths = [
        glob if glob.startswith("~") else posixpath.join(folder, glob)
        for folder in folders
        for glob in globs
    ]
    return paths if paths and spec.globs else folders + paths


def _may_leave_folder(glob: str) -> bool:
    wild = re.search(r"[*{(]", glob)
    return bool(re.search(r"[{,(|][/~]", glob) or (wild and ".." in glob[wild.end() :]))


def _texts(input: Json, *keys: str) -> list[str]:
    """Return the texts under these keys, reading each key once. Raise ValueError for non-text."""
    found: list[str] = []
    for key in dict.fromkeys(filter(None, keys)):
        value = input.get(key)
        if value in (None, ""):
            continue
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items):
            raise ValueError(f"its {key} is not text")
        found += items
    return found
