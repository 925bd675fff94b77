"""A generic agent that opens dialogs, asks for permission and dies, all at random.

It appends all that happens to it to NAME.log, as lines of JSON.
"""

import json
import os
import random
import re
import select
import socket
import time
import tty

NAME = os.environ["AGENT_RELAY_NAME"]
LOG = os.open(f"{NAME}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
TOKEN = re.compile(rb"\x1b\[20[01]~|\x1b\[0n|[^\x1b\r\x15]+|[\r\x15]")
chance = random.Random(f"{os.environ['SEED']} {NAME} {os.fstat(LOG).st_size}")


def log(kind, value):
    os.write(LOG, json.dumps([kind, value]).encode() + b"\n")


def state(word, text=b""):
    os.write(1, text + b"\x1b]7501;state=%s\x07" % word.encode())


def ask(number):
    request = {"op": "ask", "tool": "Try", "input": {"number": number}, "cwd": "/"}
    with socket.socket(socket.AF_UNIX) as room:
        room.connect(os.environ["CONTROL_ROOM_SOCKET"])
        room.sendall(json.dumps(request).encode() + b"\n")
        answer = json.loads(room.makefile().readline())
    log(answer["result"]["behavior"] if "result" in answer else "refused", number)


def take(prompt):
    log("prompt", prompt)
    state("working", b"\r\n")
    for number in re.findall(r"ask-(\d+)", prompt):
        ask(int(number))
    if chance.random() < 0.01:
        log("died", None)
        os._exit(1)
    state("idle", b"> ")


def main():
    tty.setraw(0)
    state("idle", b"\x1b[?2004h> ")
    unread, line, pasting = b"", b"", False
    # A dialog counts as open from the room's answer to a query, which proves that it has seen it.
    dialog, change = "closed", time.monotonic() + chance.expovariate(1)
    while True:
        if select.select([0], [], [], max(0, change - time.monotonic()))[0]:
            unread += os.read(0, 1 << 16)
        elif dialog == "open":
            dialog, change = "closed", time.monotonic() + chance.expovariate(0.5)
            state("idle", b"\r\n> " + line.replace(b"\n", b"\r\n"))
        elif os.access("calm", os.F_OK):
            change = time.monotonic() + 3600
        elif dialog == "closed":
            dialog, change = "opening", time.monotonic() + 3600
            state("blocked", b"\r\nDelete everything? [Enter] ")
            os.write(1, b"\x1b[5n")
        while token := TOKEN.match(unread):
            key, unread = token[0], unread[token.end() :]
            if key == b"\x1b[0n":
                dialog, change = "open", time.monotonic() + chance.uniform(0.05, 0.6)
                log("dialog", None)
            elif key.startswith(b"\x1b[20"):
                pasting = key == b"\x1b[200~"
            elif key == b"\x15":
                line = b""
                os.write(1, b"\r\n> " * (dialog == "closed"))
            elif dialog == "open":
                if b"DRAFT" not in key and key.strip(b"DRAFT"):
                    log("typed into dialog", key[:40].decode(errors="replace"))
            elif key == b"\r" and not pasting:
                prompt, line = line.decode(), b""
                take(prompt)
                if dialog == "opening":
                    state("blocked")
            else:
                line += key
                os.write(1, key.replace(b"\n", b"\r\n"))


main()
