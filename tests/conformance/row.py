"""Defines the row that describes one way to run a CLI, for this suite and the restless soak."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field


def texts_of(content):
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content if "text" in part]


def user_texts(items, key):
    return [text for item in items if item.get("role") == "user" for text in texts_of(item[key])]


def hooks_for(command, *events):
    return {event: [{"hooks": [{"type": "command", "command": command}]}] for event in events}


@dataclass(frozen=True, kw_only=True)
class Row:
    """Describes a CLI to the tests. The defaults fit one that talks to `MockAnthropic`."""

    name: str
    """The id of its tests and of its agent in the soak, in letters and underscores."""
    title: str
    """The first cell of its line in the manual's table."""
    agent: dict
    """Its entry in `agents.yaml`."""
    use: Callable
    """Sets the CLI up in a site with a script, and returns its model server."""
    shell: Callable
    """Returns the step that runs a command, in such a way that the CLI asks first."""
    write: Callable
    """Returns the step that writes a text to a path."""
    screen: bool = True
    """Whether the pane shows the CLI's own screen, with an input to type in."""
    dialog: tuple[str, str, str] | None = None
    """If a request also shows in the pane: its question, and the keys for yes and for no."""
    prompts: Callable = lambda body: user_texts(body.get("messages", []), "content")
    """Returns the texts on the user's side of a request's body."""
    usage: tuple[str, ...] = ("input_tokens", "output_tokens")
    """The fields of a reply that are paid for. The first is for the input."""
    purposes: dict[str, str] = field(default_factory=dict)
    """`compaction`, `subagent` or `aside`, by a text that only such a request holds."""
    unrecorded: tuple[str, ...] = ("aside",)
    """The purposes of calls whose cost the CLI writes down nowhere, so no room can count it."""

    # Only the soak uses the rest. It leaves out the jobs and acts that need what a row lacks.

    add_hooks: Callable | None = None
    """Gives the CLI a hook of the user's own, for prompts and for the end of a turn."""
    delegate: Callable | None = None
    """Returns the calls, one for each step, with which a model has a subagent do a task."""
    finish_task: Callable = lambda text: {"text": text}
    """Returns the step with which a subagent gives its result."""
    background: bool = False
    """Whether the model stops while its subagent works, and is prompted with the result."""
    reports_tool_steps: bool = True
    """Whether the cost of a reply that calls a tool is sure to be reported, even in a cut turn."""
    compact: str | None = None
    """The command that shortens the conversation."""
    clear: str | None = None
    """The command that starts a new conversation."""

    def purpose_of(self, request):
        """Return what a request to the model is for. One that offers no tools is an `aside`."""
        body = json.dumps(request["body"])
        for sign, purpose in self.purposes.items():
            if sign in body:
                return purpose
        return "turn" if '"tools"' in body else "aside"

    def tokens_in(self, request):
        """Return what a request's reply charges, as it was sent. A field's last value counts."""
        if "count" in request["path"].lower():
            return 0
        counts = dict(re.findall(r'"(\w+)": (\d+)', request["reply"] or ""))
        return sum(int(counts.get(name, 0)) for name in self.usage)
