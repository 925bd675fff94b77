"""Reads an ACP agent's updates during one prompt, as turn events and usage. No I/O."""

from __future__ import annotations

from control_room.agents.acp.fields import content_text, number, objects, part, text
from control_room.agents.headless.stream import Stream
from control_room.base.text import clean
from control_room.model import Json
from control_room.model.spending import Tokens


class Updates(Stream):
    """Joins the fragments of each text, and the updates of each tool call."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: dict[str, Json] = {}
        """What is known of each call that has not ended, by its id."""
        self._fragments: list[str] = []
        self._message = ""
        self._space: str | None = None
        """The white space that ends the open text and is not shown yet. None before any word."""

    def read(self, line: Json) -> None:
        match line.get("sessionUpdate"):
            case "agent_message_chunk":
                self._add_fragment(line)
            case "tool_call" | "tool_call_update":
                self._update_call(line)

    def announce(self, call: Json) -> None:
        """Add the event for a call, unless it has had one."""
        self._end_text()
        input = part(call, "rawInput")
        paths = [text(each, "path") for each in objects(call, "locations")]
        gist = text(input, "url") or text(input, "pattern") or text(call, "title")
        kind = text(call, "kind")
        if kind in ("read", "edit", "delete", "move") and paths:
            shown = {"file_path": ", ".join(paths)}
        elif kind in ("", "other", "think"):
            kind, shown = text(call, "title") or "tool", input
        else:
            shown = {"command": text(input, "command") or gist}
        self.called(text(call, "toolCallId"), kind, shown)

    def end(self) -> list[Json]:
        self._end_text()
        return self.flush()

    def _add_fragment(self, update: Json) -> None:
        if (message := text(update, "messageId")) != self._message:
            self._end_text()
            self._message = message
        content = part(update, "content")
        fragment = text(content, "text") if "text" in content else f"[{text(content, 'type')}]"
        self._fragments.append(fragment)
        starts = self._space is None
        new = clean(fragment).lstrip() if starts else f"{self._space}{clean(fragment)}"
        if words := new.rstrip():
            self._events.append({"kind": "fragment", "text": words, "starts": starts})
        if new:
            self._space = new[len(words) :]

    def _end_text(self) -> None:
        self.said("".join(self._fragments))
        self._fragments, self._space = [], None

    def _update_call(self, update: Json) -> None:
        id = text(update, "toolCallId")
        known = self.calls.get(id, {"firstTitle": text(update, "title")})
        call = self.calls[id] = known | {k: v for k, v in update.items() if v is not None}
        status = call.get("status", "pending")
        if status != "pending" and id not in self._tools:  # Until then its input may be incomplete.
            self.announce(call)
        if status in ("completed", "failed"):
            self._end_text()
            self.returned(id, status == "completed", content_text(update))
            del self.calls[id]


def tokens_in(usage: Json) -> Tokens:
    """Return the tokens of a `usage`. Its total shows whether the input includes cached tokens."""
    keys = ("input", "cachedRead", "cachedWrite", "output", "total")
    taken, read, written, given, total = (int(number(usage, f"{key}Tokens")) for key in keys)
    if total < taken + read + written + given:
        taken = max(0, taken - read - written)
    return Tokens(taken, read, written, max(given, total - taken - read - written))
