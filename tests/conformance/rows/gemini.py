import json

from tests.conformance.row import Row, hooks_for, user_texts
from tests.support.clis import use_gemini


def write(path, text):
    return {"tool": "write_file", "input": {"file_path": str(path), "content": text}}


def add_hooks(site, command):
    path = site.home / ".gemini/settings.json"
    hooks = {"hooks": hooks_for(command, "BeforeAgent", "AfterAgent")}
    path.write_text(json.dumps(json.loads(path.read_text()) | hooks))


PANE = Row(
    name="gemini",
    title="Gemini CLI",
    agent={"cli": "gemini"},
    use=use_gemini,
    shell=lambda command: {"tool": "run_shell_command", "input": {"command": command}},
    write=write,
    prompts=lambda body: user_texts(body.get("contents", []), "parts"),
    usage=("promptTokenCount", "candidatesTokenCount", "thoughtsTokenCount"),
    purposes={
        "Then, generate the updated <state_snapshot>": "compaction",
        "Critically evaluate the <state_snapshot>": "compaction",
        '"name": "complete_task"': "subagent",
    },
    unrecorded=("compaction", "aside"),
    add_hooks=add_hooks,
    delegate=lambda task: [
        {"tool": "invoke_agent", "input": {"agent_name": "generalist", "prompt": task}}
    ],
    finish_task=lambda text: {"tool": "complete_task", "input": {"result": {"response": text}}},
    compact="/compress",
    clear="/clear",
)
ROWS = [PANE]
