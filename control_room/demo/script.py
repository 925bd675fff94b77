"""Plays the demo's story: a lead adds three dependent tasks, and two workers do them.

Two tasks need an approval, and the third needs an answer. A denial blocks its task.
"""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from control_room.demo.agent import HOW_TO_LEAVE, OPEN_INBOX, Received, RefusedError, ScriptedAgent
from control_room.demo.project import CART, FAULT, FIX

_FIX = "Fix the discount"
_TEST = "Test the fix"
_NOTE = "Write the release note"
_PLAN = ((_FIX, "Builder"), (_TEST, "Reviewer"), (_NOTE, "Builder"))
_SEE_SUMMARY = "Ctrl+\\ then S shows the summary."


class Lead:
    """Splits the work when the operator writes, and reports when the last task is done."""

    def __init__(self, me: ScriptedAgent) -> None:
        self._me = me

    def receive(self, message: Received) -> None:
        if message.sender == "operator":
            self._plan()
        elif f"{_NOTE} is done" in message.text:
            self._me.say("All three tasks are done.")
            self._me.send("operator", f"The discount is fixed and tested. {_SEE_SUMMARY}")
            self._me.hint(f"{_SEE_SUMMARY} Write to me to run it again. {HOW_TO_LEAVE}")
        else:
            self._me.say("Noted.")
            self._me.hint("Ctrl+\\ then b shows the task board.")

    def _plan(self) -> None:
        me = self._me
        if any(task["status"] not in ("done", "dropped") for task in me.task("list")):
            me.say("The plan is under way.")
            me.hint(OPEN_INBOX)
            return
        Path("cart.py").write_text(CART)
        me.say("I will split this into three tasks, each after the one before.")
        after: list[str] = []
        for title, owner in _PLAN:
            task = me.task("add", title, "--for", owner, *after)
            me.show(f"#{task['id']} {title}, for {owner}", "2", "↳ ")
            after = ["--after", task["id"]]
        me.hint(f"They will need you three times. {OPEN_INBOX}")


class Worker:
    """Does the task that the board says it has, whenever a message wakes it."""

    def __init__(self, me: ScriptedAgent) -> None:
        self._me = me
        self._asked_about: str | None = None
        """The id of the task whose question the operator has been sent."""

    def receive(self, message: Received) -> None:
        me = self._me
        mine = (task for task in me.task("list") if task["owner"] == me.name)
        task = next((task for task in mine if task["status"] == "doing"), None)
        if task is None:
            me.say("I have no task to work on.")
        elif task["title"] == _FIX:
            self._fix(task["id"])
        elif task["title"] == _TEST:
            self._test(task["id"])
        elif task["title"] == _NOTE:
            self._write_note(task["id"], message)
        else:
            self._block(task["id"], "I follow a script, and this task is not in it.")

    def _fix(self, id: str) -> None:
        me, cart = self._me, Path("cart.py").absolute()
        me.say("The discount comes off each price, and then off the total. Once is enough.")
        answer = me.ask("Edit", file_path=str(cart), old_string=FAULT, new_string=FIX)
        if answer["behavior"] != "allow":
            self._block(id, f"My edit was denied{_because(answer['message'])}")
            return
        edit = answer["input"]
        cart.write_text(cart.read_text().replace(edit["old_string"], edit["new_string"]))
        self._finish(id, "cart.py is changed.")

    def _test(self, id: str) -> None:
        me = self._me
        me.say("I will run the tests.")
        answer = me.ask("Bash", command="python3 -m unittest -q", description="Run the tests")
        if answer["behavior"] != "allow":
            self._block(id, f"I may not run the tests{_because(answer['message'])}")
            return
        command = answer["input"]["command"]
        status, output = _run(command)
        me.say(f"$ {command}")
        me.show(output.lstrip("-\n"), "2")
        if status:
            self._block(id, f"`{command}` failed with status {status}.")
        elif output.rstrip().endswith("OK"):
            self._finish(id, "The tests pass.")
        else:
            self._block(id, f"`{command}` ran, but showed no passing tests.")

    def _write_note(self, id: str, message: Received) -> None:
        me = self._me
        if self._asked_about == id and message.sender == "operator":
            Path("NOTES.md").write_text(f"# {message.text}\n\nA discount is taken off once.\n")
            self._finish(id, f"NOTES.md announces {message.text}.")
            return
        self._asked_about = id
        me.say("The note needs a heading, so I will ask you.")
        me.send("operator", "The fix is ready to ship. What shall we call this release?")
        me.hint(f"{OPEN_INBOX} There, r replies. Any name will do.")

    def _finish(self, id: str, result: str) -> None:
        self._me.say(result)
        self._me.task("done", id, "--result", result)

    def _block(self, id: str, reason: str) -> None:
        self._me.say(reason)
        self._me.task("block", id, reason)
        self._me.hint(f"{OPEN_INBOX} Reply there with r, and I will try again.")


def _run(command: str) -> tuple[int, str]:
    """Return the status and output of a shell command, whose `python3` is this Python."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command,
        shell=True,
        env=os.environ | {"PATH": path, "PYTHONDONTWRITEBYTECODE": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    return done.returncode, done.stdout.decode(errors="replace")


def _because(reason: str | None) -> str:
    return f': "{reason}".' if reason else "."


def main() -> None:
    me = ScriptedAgent()
    role = Lead(me) if me.name == "Lead" else Worker(me)
    for message in me.listen():
        try:
            role.receive(message)
        except RefusedError as error:
            me.say(f"The board refused that: {error}")


if __name__ == "__main__":
    main()
