"""Plays the demo's three roles. Each reacts to its messages, and to what the operator decides."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from control_room.demo.agent import HOW_TO_LEAVE, Received, ScriptedAgent
from control_room.demo.project import CART, FAULT, FIX

_AGAIN = f"Send me any message to run it again. {HOW_TO_LEAVE}"


def lead(me: ScriptedAgent, message: Received) -> None:
    if message.sender == "operator":
        Path("cart.py").write_text(CART)
        me.say("The discount must be taken twice. Builder will fix it, and Reviewer will test it.")
        me.send("Builder", "checkout() in cart.py takes 19% off for a 10% code. Please fix it.")
        me.send("#dev", "Today: the double discount. Builder fixes, Reviewer tests.")
        me.hint("They will ask you first. Press Ctrl+\\ then a, and y to approve.")
    elif message.text.startswith("Passed"):
        me.say("Fixed and tested.")
        me.send("operator", f"The discount is fixed, and the tests pass. {_AGAIN}")
        me.hint(HOW_TO_LEAVE)
    else:
        me.say(f"{message.sender} could not finish, so this does not ship.")
        me.send("operator", f"Not done. {message.sender} says: {message.text} {_AGAIN}")


def builder(me: ScriptedAgent, message: Received) -> None:
    cart = Path("cart.py").absolute()
    me.say("Reading cart.py")
    me.show(cart.read_text(), "2")
    me.say("The discount comes off each price, and then off the total. I will take out the first.")
    answer = me.ask("Edit", file_path=str(cart), old_string=FAULT, new_string=FIX)
    if answer["behavior"] != "allow":
        me.send("Lead", f"My edit was denied{_because(answer['message'])}")
        return
    edit = answer["input"]
    cart.write_text(cart.read_text().replace(edit["old_string"], edit["new_string"]))
    me.say("cart.py is changed.")
    me.send("Reviewer", "I changed checkout() in cart.py. Please run the tests.")


def reviewer(me: ScriptedAgent, message: Received) -> None:
    me.say("I will run the tests.")
    answer = me.ask("Bash", command="python3 -B -m unittest -v", description="Run the tests")
    if answer["behavior"] != "allow":
        me.send("Lead", f"I may not run the tests{_because(answer['message'])}")
        return
    command = answer["input"]["command"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        command,
        shell=True,
        env=os.environ | {"PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    output = done.stdout.decode(errors="replace")
    me.say(f"$ {command}")
    me.show(output, "2")
    if done.returncode:
        me.send("Lead", f"`{command}` failed with status {done.returncode}.")
    elif output.rstrip().endswith("OK"):
        me.send("Lead", f"Passed: `{command}`.")
    else:
        me.send("Lead", f"`{command}` ran, but showed no passing tests.")


def _because(reason: str | None) -> str:
    return f': "{reason}".' if reason else "."


def main() -> None:
    me = ScriptedAgent()
    part = {"Builder": builder, "Reviewer": reviewer}.get(me.name, lead)
    for message in me.listen():
        if message.in_channel or message.sender == "system":
            me.say("Noted.")
        elif message.sender == "operator" and part is not lead:
            me.say("I only follow a script. Write to Lead to run it again.")
        else:
            part(me, message)


if __name__ == "__main__":
    main()
