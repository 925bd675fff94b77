import json

from tests.conformance.row import Row, hooks_for
from tests.support.qwen import use_qwen


def add_hooks(site, command):
    path = site.home / ".qwen/settings.json"
    hooks = {"hooks": hooks_for(command, "UserPromptSubmit", "Stop")}
    path.write_text(json.dumps(json.loads(path.read_text()) | hooks))


def delegate(task):
    input = {"description": "Help", "prompt": task, "run_in_background": False}
    return [{"tool": "agent", "input": input | {"subagent_type": "general-purpose"}}]


PANE = Row(
    name="qwen",
    title="Qwen Code",
    agent={"cli": "qwen"},
    use=use_qwen,
    shell=lambda command: {"tool": "run_shell_command", "input": {"command": command}},
    write=lambda path, text: {
        "tool": "write_file",
        "input": {"file_path": str(path), "content": text},
    },
    purposes={"<state_snapshot>": "compaction", "You are a general-purpose subagent": "subagent"},
    add_hooks=add_hooks,
    delegate=delegate,
    compact="/compress",
    clear="/clear",
)
ROWS = [PANE]
