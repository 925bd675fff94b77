"""All that the soak knows of each CLI. To add one, add its row to `CLIS`."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

from tests.support.clis import use_claude, use_codex, use_gemini


@dataclass(frozen=True)
class Cli:
    use: Callable
    """Sets the CLI up in a site, and returns its model server."""
    add_hooks: Callable
    """Gives the CLI a hook of the user's own, for prompts and for the end of a turn."""
    prompts: Callable
    """Returns the texts on the user's side of a request's body."""
    purposes: dict[str, str]
    """The purpose of a request that is no turn, by a text that only such a request holds."""
    usage: tuple[str, ...]
    """The fields of a reply that are paid for. The first is for the input."""
    delegate: Callable
    """Returns the calls, one for each step, with which a model has a subagent do a task."""
    finish_task: Callable
    """Returns the step with which a subagent gives its result."""
    compact: str
    """The command that shortens the conversation."""
    background: bool = False
    """Whether the model stops while its subagent works, and is prompted with the result."""
    dialog: tuple[str, str, str] | None = None
    """If a request also shows in the pane: its question, and the keys for yes and for no."""
    unrecorded: tuple[str, ...] = ()
    """The purposes of calls whose cost the CLI writes down nowhere, so no room can count it."""


def hooks_for(command, *events):
    return {event: [{"hooks": [{"type": "command", "command": command}]}] for event in events}


def texts_of(content):
    if isinstance(content, str):
        return [content]
    return [part["text"] for part in content if "text" in part]


def user_texts(items, key):
    return [text for item in items if item.get("role") == "user" for text in texts_of(item[key])]


def add_claude_hooks(site, command):
    settings = {"hooks": hooks_for(command, "UserPromptSubmit", "Stop")}
    (site.home / ".claude").mkdir()
    (site.home / ".claude/settings.json").write_text(json.dumps(settings))


def add_codex_hooks(site, command):
    """Write the hooks, and trust them as Codex does when its user accepts them."""
    hooks = {"hooks": hooks_for(command, "UserPromptSubmit", "Stop")}
    (site.home / ".codex/hooks.json").write_text(json.dumps(hooks))
    calls = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "s", "version": "1"}}},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(site.project)]}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["codex", "app-server"], env=site.env, text=True, **pipes) as server:
        for call in calls:
            print(json.dumps(call), file=server.stdin, flush=True)
            answer = next(a for a in map(json.loads, server.stdout) if a.get("id") == call["id"])
    with (site.home / ".codex/config.toml").open("a") as config:
        for hook in answer["result"]["data"][0]["hooks"]:
            config.write(f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


def add_gemini_hooks(site, command):
    path = site.home / ".gemini/settings.json"
    hooks = {"hooks": hooks_for(command, "BeforeAgent", "AfterAgent")}
    path.write_text(json.dumps(json.loads(path.read_text()) | hooks))


def delegate_in_codex(task):
    spawn = {"task_name": task.replace("-", "_"), "message": task, "fork_turns": "none"}
    return [
        {"namespace": "collaboration", "tool": "spawn_agent", "input": spawn},
        {"namespace": "collaboration", "tool": "wait_agent", "input": {}},
    ]


CLIS = {
    "claude": Cli(
        use=use_claude,
        add_hooks=add_claude_hooks,
        prompts=lambda body: user_texts(body.get("messages", []), "content"),
        purposes={
            "CRITICAL: Respond with TEXT ONLY": "compaction",
            "You are an agent for Claude Code": "subagent",
            "You are naming a coding session": "aside",
        },
        usage=("input_tokens", "output_tokens"),
        delegate=lambda task: [{"tool": "Agent", "input": {"description": "Help", "prompt": task}}],
        finish_task=lambda text: {"text": text},
        compact="/compact",
        background=True,
        dialog=("Do you want to proceed?", "1", "\x1b"),
        unrecorded=("aside",),
    ),
    "codex": Cli(
        use=use_codex,
        add_hooks=add_codex_hooks,
        prompts=lambda body: user_texts(body.get("input", []), "content"),
        purposes={
            "CONTEXT CHECKPOINT COMPACTION": "compaction",
            "Generate a concise": "aside",
            '"x-openai-subagent"': "subagent",
        },
        usage=("input_tokens", "output_tokens"),
        delegate=delegate_in_codex,
        finish_task=lambda text: {"text": text},
        compact="/compact",
        unrecorded=("aside",),
    ),
    "gemini": Cli(
        use=use_gemini,
        add_hooks=add_gemini_hooks,
        prompts=lambda body: user_texts(body.get("contents", []), "parts"),
        purposes={
            "Then, generate the updated <state_snapshot>": "compaction",
            "Critically evaluate the <state_snapshot>": "compaction",
            '"name": "complete_task"': "subagent",
        },
        usage=("promptTokenCount", "candidatesTokenCount", "thoughtsTokenCount"),
        delegate=lambda task: [
            {"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": task}}
        ],
        finish_task=lambda text: {"tool": "complete_task", "input": {"result": {"response": text}}},
        compact="/compress",
        unrecorded=("compaction", "aside"),
    ),
}
