"""A pane that asks for permission, many times at once if told to, as `control-room ask` does.

It reads lines of `[tool, input]` from the pipe `asks`, and adds `[input, answer]` to `answers`.
"""

import json
import os
import socket
import sys
import threading
from pathlib import Path


def wait(room, input):
    with room, room.makefile() as lines:
        if line := lines.readline():
            os.write(answers, json.dumps([input, json.loads(line).get("result")]).encode() + b"\n")


answers = os.open("answers", os.O_WRONLY | os.O_APPEND)
os.dup2(os.open("asks", os.O_RDWR), 0)
for line in sys.stdin:
    tool, input = json.loads(line)
    room = socket.socket(socket.AF_UNIX)
    room.connect(os.environ["CONTROL_ROOM_SOCKET"])
    request = {"op": "ask", "tool": tool, "input": input, "cwd": str(Path.cwd())}
    room.sendall(json.dumps(request).encode() + b"\n")
    threading.Thread(target=wait, args=(room, input), daemon=True).start()
