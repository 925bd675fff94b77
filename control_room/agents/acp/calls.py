"""Reads a permission request as a call that rules can judge. No I/O.

The protocol promises only a call's id, and a title is free text. So a request counts as read only
if it has a form that is known to say all that the call does. Any other needs a person.
"""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from control_room.agents import mcp_server
from control_room.agents.acp.fields import content_text, objects, part, text
from control_room.model import Json
from control_room.vendors.calls import patched_files

GEMINI, OPENCODE = "gemini-cli", "OpenCode"
"""The names that these agents give for themselves."""
UNREAD = "UnknownTool"
"""The tool of a request that we cannot read."""

_FOLDER_KEYS = ("cwd", "workdir")
_SHELL_KEYS = {"command", "description", "timeout", "run_in_background", *_FOLDER_KEYS}
_PATH_KEYS = ("file_path", "filePath", "filepath", "path")
_READ_KEYS = {"offset", "limit", *_PATH_KEYS}
_EDIT_KEYS = {
    *_PATH_KEYS, "content", "diff", "files", "patchText",
    "old_string", "new_string", "replace_all", "oldString", "newString", "replaceAll",
}  # fmt: skip
_FETCH_KEYS = {"url", "format", "timeout"}
_GEMINI_DETAILS = re.compile(
    r"\[(?:in (?P<folder>[^\]]*)\](?: \([^\]]*\))?|current working directory .*\](?: \(.*\))?)"
    r"(?: \[background\])?"
)
"""Gemini CLI's words beside a command. A second `]` would leave unclear where a folder ends."""


class Call(NamedTuple):
    """Holds a call in the form that the room's rules and cards take."""

    tool: str
    input: Json
    cwd: str
    doubt: str = ""
    """Why a person must decide it, if one must."""

    @property
    def is_room_tool(self) -> bool:
        return self.tool.startswith(f"mcp__{mcp_server.NAME}__")


def merged(known: Json, asked: Json) -> Json:
    """Return a request's call, with what earlier updates said and the request leaves out."""
    call = known | {key: value for key, value in asked.items() if value not in (None, [], {})}
    if isinstance(call.get("rawInput"), dict):
        call["rawInput"] = part(known, "rawInput") | call["rawInput"]
    return call


def read_call(call: Json, agent: str, cwd: str) -> Call:
    """Return what a request asks for. `agent` is the name that the agent gave for itself."""
    input, kind, paths = part(call, "rawInput"), call.get("kind"), _paths(call, cwd)
    diffs = [item for item in objects(call, "content") if item.get("type") != "content"]
    found = None
    if diffs:
        found = _edit(diffs, paths, cwd) if kind == "edit" and input.keys() <= _EDIT_KEYS else None
    elif kind == "execute":
        found = _command(input, cwd) or (_title_command(call, cwd) if agent == GEMINI else None)
    elif kind == "read" and len(paths) == 1 and input and input.keys() <= _READ_KEYS:
        found = Call("Read", {"file_path": paths[0]}, cwd)
    elif kind == "fetch" and text(input, "url") and input.keys() <= _FETCH_KEYS:
        found = Call("WebFetch", input, cwd)
    else:
        found = _mcp_call(call, agent, cwd)
    return found or _unread(call, cwd)


def possible_calls(call: Json, cwd: str) -> list[Call]:
    """Return what a request that we cannot read may be, so that deny rules can still catch it."""
    input, kind, paths = part(call, "rawInput"), call.get("kind"), _paths(call, cwd)
    found = []
    if kind == "execute" or "command" in input:
        found.append(Call("Bash", {"command": input.get("command") or text(call, "title")}, cwd))
    if kind == "fetch":
        found.append(Call("WebFetch", {"url": text(input, "url") or _addresses(call)}, cwd))
    if kind in ("edit", "delete", "move"):
        found.append(Call("Edit", {"file_path": paths}, cwd))
    elif paths or kind in ("read", "search"):
        found.append(Call("Read", {"file_path": paths}, cwd))
    return found


def _command(input: Json, cwd: str) -> Call | None:
    """Return a shell call, unless another key, such as `args` or `env`, may change what runs."""
    folders = [input[key] for key in _FOLDER_KEYS if input.get(key)]
    if not (input.get("command") and input.keys() <= _SHELL_KEYS):
        return None
    if not all(isinstance(folder, str) for folder in folders):
        return None
    shown: Json = {key: input[key] for key in ("command", "description") if key in input}
    return Call("Bash", shown, _joined(cwd, *folders))


def _title_command(call: Json, cwd: str) -> Call | None:
    """Return Gemini CLI's shell call. Its title is the bare command when the details come apart."""
    details = _GEMINI_DETAILS.fullmatch(content_text(call))
    if details is None or call.get("rawInput") or not text(call, "title"):
        return None
    input = {"command": call["title"], "description": details[0]}
    return Call("Bash", input, _joined(cwd, details["folder"] or "."))


def _edit(diffs: list[Json], paths: list[str], cwd: str) -> Call | None:
    edits = []
    for diff in diffs:
        match diff | {"oldText": diff.get("oldText") or ""}:
            case {"type": "diff", "path": str(path), "oldText": str(old), "newText": str(new)}:
                edits.append({"file_path": path, "old_string": old, "new_string": new})
            case _:
                return None
    if not all(edit["file_path"] for edit in edits):
        return None
    if len(edits) > 1 or len(paths) > 1:
        input = {"file_path": paths[0], "path": paths[1:], "edits": edits}
        why = "This request holds several changes, so no rule can allow it."
        return Call("MultiEdit", input, cwd, why)
    (edit,) = edits
    if edit["old_string"]:
        return Call("Edit", edit, cwd)
    return Call("Write", {"file_path": edit["file_path"], "content": edit["new_string"]}, cwd)


def _mcp_call(call: Json, agent: str, cwd: str) -> Call | None:
    if agent == GEMINI:
        match part(part(call, "_meta"), GEMINI):
            case {"mcp": {"server_name": str(server), "tool_name": str(tool)}}:
                return Call(f"mcp__{server}__{tool}", _description(call), cwd)
    name, ours = text(call, "firstTitle"), f"{mcp_server.NAME}_"
    if agent == OPENCODE and name.startswith(ours):  # Its first title is the tool's name.
        tool = f"mcp__{mcp_server.NAME}__{name.removeprefix(ours)}"
        return Call(tool, part(call, "rawInput"), cwd)
    return None


def _unread(call: Json, cwd: str) -> Call:
    if call.get("kind") == "execute" and not call.get("rawInput"):
        why = "The agent gave only a title, which may not be the command"
    else:
        why = "The room cannot tell all that this call does"
    return Call(UNREAD, _description(call), cwd, f"{why}, so no rule can allow it.")


def _description(call: Json) -> Json:
    """Return all that a request says of its call."""
    fields = {
        "title": call.get("title"),
        "kind": call.get("kind"),
        "input": call.get("rawInput"),
        "locations": [each.get("path") for each in objects(call, "locations")],
        "text": content_text(call),
        "content": [item for item in objects(call, "content") if item.get("type") != "content"],
    }
    return {key: value for key, value in fields.items() if value}


def _paths(call: Json, cwd: str) -> list[str]:
    """Return every path that a call names, once."""
    items = [*objects(call, "content"), *objects(call, "locations")]
    named = [text(item, "path") for item in items]
    named += [text(part(call, "rawInput"), key) for key in _PATH_KEYS]
    named += patched_files(text(part(call, "rawInput"), "patchText"))
    return list(dict.fromkeys(_joined(cwd, path) for path in named if path))


def _addresses(call: Json) -> list[str]:
    return re.findall(r"https?://[^\s\"']+", text(call, "title"))


def _joined(cwd: str, *paths: str) -> str:
    """Return where paths lead from a folder. A `..` stays, since it may follow a link."""
    whole = posixpath.join(cwd, *paths)
    return whole if ".." in whole.split("/") else posixpath.normpath(whole)
