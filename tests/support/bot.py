"""A generic agent for tests. It appends each prompt that it takes to NAME.heard, as JSON.

A line of a prompt that holds `!do COMMAND` runs that command in a shell, and `!dialog` opens a
dialog that any key closes, and which records that key in NAME.dialog.

Flags: --osc reports its state by OSC 7501; --plain does not ask for bracketed paste; --deaf shows
its prompt again without a sign of having taken anything.
"""

import codecs
import json
import os
import re
import subprocess
import sys
import tty
from pathlib import Path

NAME = os.environ["AGENT_RELAY_NAME"]


def show(text):
    os.write(1, text.encode())


def state(word):
    if "--osc" in sys.argv:
        show(f"\x1b]7501;state={word}\x07")


def take(prompt):
    with Path(f"{NAME}.heard").open("a") as heard:
        heard.write(json.dumps(prompt) + "\n")
    if "--deaf" in sys.argv:
        return
    state("working")
    for command in re.findall(r"!do (.*)", prompt):
        subprocess.run(command, shell=True)
    if "!dialog" in prompt:
        state("blocked")
        show("Delete everything? [y/n] ")
        Path(f"{NAME}.dialog").write_bytes(os.read(0, 4096))


def main():
    tty.setcbreak(0)
    show("> " if "--plain" in sys.argv else "\x1b[?2004h> ")
    state("idle")
    decoder, line, pasting = codecs.getincrementaldecoder("utf-8")(), "", False
    while data := os.read(0, 1 << 16):
        for key in re.findall(r"\x1b\[20[01]~|[^\x1b\r\n\x15]+|[\s\S]", decoder.decode(data)):
            if key.startswith("\x1b["):
                pasting = key == "\x1b[200~"
            elif key in "\r\n" and not pasting:
                show("\n")
                take(line.strip())
                line = ""
                show("\n> ")
                state("idle")
            elif key == "\x15":
                line = ""
                show("\r\x1b[K> ")
            else:
                line += key
                show(key)


main()
