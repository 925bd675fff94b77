import json
import re

from tests.conformance.row import Row, hooks_for, user_texts
from tests.support.copilot import use_copilot

# Its `Stop` event lacks the reply, so that is added from the record, once it has been written.
WITH_REPLY = """event=$(cat); record=${event#*'"transcript_path":"'}; record=${record%%'"'*}
for _ in $(seq 100); do
    grep '"type":"hook\\.' "$record" | tail -n 1 | grep -q 'hook.start.*agentStop' && break
    sleep 0.1
done
{ echo "$event"; grep '"type":"assistant.message"' "$record" | tail -n 1; } | """


def add_hooks(site, command):
    hooks = hooks_for(command, "UserPromptSubmit") | hooks_for(WITH_REPLY + command, "Stop")
    settings = {"hooks": hooks}
    (site.home / ".copilot/settings.json").write_text(json.dumps(settings))


def prompts(body):
    texts = user_texts(body.get("messages", []), "content")
    return [re.sub(r"^<current_datetime>.*\n\n", "", text) for text in texts]


def delegate(task):
    input = {"description": "Help", "name": "helper", "prompt": task, "mode": "sync"}
    return [{"tool": "task", "input": input | {"agent_type": "general-purpose"}}]


PANE = Row(
    name="copilot",
    title="Copilot CLI",
    agent={"cli": "copilot"},
    use=use_copilot,
    shell=lambda command: {"tool": "bash", "input": {"command": command, "description": "Run"}},
    write=lambda path, text: {"tool": "create", "input": {"path": str(path), "file_text": text}},
    dialog=("Do you want to run this command?", "1", "\x1b"),
    prompts=prompts,
    purposes={"Please create a detailed summary of the conversation": "compaction"},
    add_hooks=add_hooks,
    delegate=delegate,
    compact="/compact",
    clear="/clear",
)
ROWS = [PANE]
