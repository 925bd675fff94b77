"""A CLI for tests of the generic and described profiles. It logs its prompts as `bot.py` does.

With no flag it reads whole lines. `run X` asks before it runs X, and logs the answer in
NAME.answers; `race X` swaps that question for another once the file `swap` exists; `overdo` hits a
usage limit of three seconds.

--hasty SECONDS reads keys, and takes an Enter that comes so soon after text for a newline; --osc
adds status reports; --ambush opens a dialog as the first text arrives; --forgetful drops
that text and shows a new prompt under it.
"""

import json
import os
import select
import subprocess
import sys
import time
import tty
from pathlib import Path

NAME = os.environ["AGENT_RELAY_NAME"]


def show(text):
    os.write(1, text.encode())


def log(kind, text):
    with Path(f"{NAME}.{kind}").open("a") as file:
        file.write(json.dumps(text) + "\n")


def wait_for(name):
    while not Path(name).exists():
        time.sleep(0.02)


def by_line():
    while prompt := input("> "):
        log("heard", prompt)
        verb, _, command = prompt.partition("]: ")[2].partition(" ")
        if verb == "overdo":
            show("Out of tokens. Try again in 3s\n")
        if verb == "race":
            show("Run true? [y/n] ")
            wait_for("swap")
            show("\n")
        if verb in ("run", "race"):
            log("answers", answer := input(f"Run {command}? [y/n] "))
            if answer == "y":
                subprocess.run(command, shell=True)


def state(word):
    show(f"\x1b]7501;state={word}\x07" * ("--osc" in sys.argv))


def by_key(haste):
    tty.setcbreak(0)
    text, last, ambush = "", 0.0, "--ambush" in sys.argv
    forget = "--forgetful" in sys.argv
    show("> ")
    state("idle")
    while keys := os.read(0, 4096).decode():
        if forget:
            forget = False
            show(f"{keys}\n> ")
        elif ambush:
            ambush = False
            show(f"{keys}\nInstall the update? [Y/n] ")
            if select.select([0], [], [], 1)[0]:
                log("answers", os.read(0, 4096).decode())
            show("\n> ")
        elif keys == "\n" and time.monotonic() - last > haste:
            state("working")
            log("heard", text.strip())
            text = ""
            show("\n> ")
            state("idle")
        else:
            text, last = text + keys, time.monotonic()
            show(keys)


if "--hasty" in sys.argv:
    by_key(float(sys.argv[sys.argv.index("--hasty") + 1]))
else:
    by_line()
