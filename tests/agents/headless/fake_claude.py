"""Prints what `claude -p` would. The last word of the prompt says how the run goes.

Each run is noted in `$RUNS`, and a session that is named in `$RUNS.gone` cannot be resumed.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

flags, prompt, runs = sys.argv[1:], sys.stdin.read(), Path(os.environ["RUNS"])
resumed = "--resume" in flags
session = flags[flags.index("--resume" if resumed else "--session-id") + 1]
word = prompt.split()[-1]
with runs.open("a") as file:
    note = {"prompt": prompt, "session": session, "resumed": resumed, "cwd": str(Path.cwd())}
    file.write(json.dumps(note | {"env": dict(os.environ)}) + "\n")
tries = [json.loads(line)["prompt"] for line in runs.read_text().splitlines()].count(prompt)


def say(kind, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)


def finish(text, failed=False):
    usage = {"input_tokens": 0 if failed else 10, "output_tokens": 0 if failed else 5}
    say("result", subtype="success", is_error=failed, result=text, usage=usage)
    sys.exit(failed)


gone = runs.with_suffix(".gone")
if resumed and gone.exists() and session in gone.read_text():
    sys.exit(f"No conversation found with session ID: {session}")
if word != "unhooked":
    settings = json.loads(Path(flags[flags.index("--settings") + 1]).read_text())
    hook = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    subprocess.run(["sh", "-c", hook], input=b'{"hook_event_name": "SessionStart"}', check=True)
print("a line that is not JSON")
say("system", subtype="init", session_id=session)
if word == "hang":
    say("assistant", message={"content": [{"type": "text", "text": "\x1b[2Jhanging\x07\ud800"}]})
    subprocess.run(["sleep", "600"], start_new_session=True, check=False)
if word == "act":
    call = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "make"}}
    say("assistant", message={"content": [call]})
    finish("API Error: 529 overloaded", failed=True)
if word == "flaky" and tries == 1:
    finish("API Error: 529 overloaded", failed=True)
if word == "ask":
    subprocess.run(["control-room", "ask", "Deploy", "{}"], check=False)
if word.startswith("to:"):
    Path(os.environ["AGENT_RELAY_OUTBOX"], "m").write_text(f"TO: {word[3:]}\n\nhello")
finish(f"Answer to {word}.")
