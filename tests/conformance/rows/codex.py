import json
import subprocess

from tests.conformance.row import Row, hooks_for, user_texts
from tests.support.clis import use_codex


def shell(command):
    """Codex asks only before it leaves its sandbox."""
    leave = {"sandbox_permissions": "require_escalated", "justification": "May I?"}
    return {"tool": "exec_command", "input": {"cmd": command, **leave}}


def write(path, text):
    added = "".join(f"+{line}\n" for line in text.split("\n"))
    patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch"
    return {"tool": "apply_patch", "input": patch}


def add_hooks(site, command):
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


def delegate(task):
    spawn = {"task_name": task.replace("-", "_"), "message": task, "fork_turns": "none"}
    return [
        {"namespace": "collaboration", "tool": "spawn_agent", "input": spawn},
        {"namespace": "collaboration", "tool": "wait_agent", "input": {}},
    ]


ROWS = [
    Row(
        name="codex",
        title="Codex CLI",
        agent={"cli": "codex"},
        use=use_codex,
        shell=shell,
        write=write,
        prompts=lambda body: user_texts(body.get("input", []), "content"),
        purposes={
            "CONTEXT CHECKPOINT COMPACTION": "compaction",
            "Generate a concise": "aside",
            '"x-openai-subagent"': "subagent",
        },
        add_hooks=add_hooks,
        delegate=delegate,
        compact="/compact",
        clear="/clear",
    )
]
