"""Runs one agent against a scripted model, with the steps that the scenarios share."""

import json
import re

from tests.agents.scripts import rule
from tests.support.clis import saw, turns

NAME = "Bob"
RULES = {"allow": ["Bash(touch *.by-rule)"], "deny": ["Bash(touch *.forbidden)"]}
PATIENCE = 90
"""In seconds. A busy machine takes most of a minute to start some CLIs."""
_ORDER_TO_REDO = re.compile(r"already approved: .*?(touch [\w.-]+)")


class Trial:
    def __init__(self, site, row):
        self.site, self.row = site, row
        script = [
            rule(r"\]: say (\w+)", {"text": "Said $1."}),
            rule(r"\]: make (\S+)", row.shell("touch $1"), {"text": "Tried $1."}),
            rule(r"\]: take your time", {"text": "Late.", "delay": 600}),
        ]
        self.model = row.use(site, script)
        self._follow_script, self.model.choose_step = self.model.choose_step, self._choose_step
        self.redone = set()
        """The commands that the model has run because it was told to make an edited call."""
        # A headless run inherits few variables, and the site's mark is how leftovers are found.
        env = row.agent.get("env", {}) | {"TEST_SITE": site.env["TEST_SITE"]}
        site.up({NAME: row.agent | {"env": env}}, permissions=RULES)
        self.until(lambda: site.agent(NAME)["state"] == "idle")

    def _choose_step(self, request, prompt, replies):
        """Follow the script, but obey an order to redo a call, in a prompt or a tool's result."""
        if self.row.purpose_of(request) == "turn":
            for command in set(_ORDER_TO_REDO.findall(json.dumps(request["body"]))) - self.redone:
                self.redone.add(command)
                return self.row.shell(command)
        return self._follow_script(request, prompt, replies)

    def until(self, condition):
        return self.site.until(condition, PATIENCE)

    def send(self, text):
        return self.site.call("send", to=NAME, text=text)["id"]

    def check_answered(self, id, word):
        """Wait for the answer to `say WORD`, and check that the message went in once."""
        self.until(lambda: ("ok", f"Said {word}.") in turns(self.site, NAME))
        assert self.site.wait_message(id=id, status="delivered")["attempts"] == 1

    def say(self, word):
        self.check_answered(self.send(f"say {word}"), word)

    def rest(self):
        """Wait until the agent has answered all its mail. A reason may take a turn of its own."""
        self.say(f"rest{len(turns(self.site, NAME))}")
        self.until(lambda: self.site.agent(NAME)["state"] == "idle")

    def ask_to_make(self, file):
        """Have the model try to make a file, and return the request."""
        self.send(f"make {file}")
        (request,) = self.until(lambda: self.site.call("pending"))
        assert f"touch {file}" in json.dumps(request["input"])
        assert not self.made(file)
        return request

    def made(self, file):
        return (self.site.project / file).exists()

    def saw(self, text):
        return saw(self.model, text)

    def decisions_about(self, file):
        entries = [e for e in self.site.call("audit") if file in json.dumps(e["input"])]
        return [(entry["decision"], entry["by"]) for entry in entries]

    def last_prompts(self):
        """Return all that the user has said, according to the latest request of a turn."""
        requests = [r for r in list(self.model.requests) if self.row.purpose_of(r) == "turn"]
        return "\n".join(self.row.prompts(requests[-1]["body"]))

    def attach(self):
        outer = self.site.open("attach")
        outer.until(outer.shows_room)
        outer.command("1")  # This closes the summary too.
        return outer

    def press_until(self, outer, key, condition):
        """Press a key until it works. A CLI ignores one that closely follows a paste or dialog."""

        def worked():
            outer.idle(1)
            return condition() or outer.send(key)

        self.until(lambda: worked() and condition())
