"""The operator's place at the room: a terminal, the control socket, and notes of what was done."""

import contextlib
import json
import random
import re
import threading
import time

from tests.conformance.rows import ROWS
from tests.soak.restless import frames
from tests.soak.restless.jobs import Jobs
from tests.soak.restless.models import Model
from tests.soak.restless.records import Cut, Evidence
from tests.support.site import SUPPORT

MADE = re.compile(r"made-\w+-\d+x")
WAITING = ("queued", "held", "delivering")
_LONGEST_BACKLOG = 180
"""In seconds. It ends the wait for an agent that calls its model for ever."""
_HOOK = SUPPORT.parent / "soak" / "restless" / "hook.sh"


class Stall(Exception):
    """Something that the operator waited for did not happen."""


class Desk:
    def __init__(self, site, seed, names, patience):
        self.site, self.names, self.patience = site, names, patience
        self.chance = random.Random(seed)
        self.decisions = random.Random(f"{seed} decisions")
        """Apart from `chance`, so that the timing of requests does not change the acts."""
        self.evidence = Evidence()
        self.jobs = Jobs(self.evidence, seed)
        self.models = {}
        for name, teammate in zip(names, [*names[1:], names[0]], strict=True):
            self.models[name] = Model(site, name, self.jobs, teammate)
            if ROWS[name].add_hooks:
                ROWS[name].add_hooks(site, str(_HOOK))
        self.outer, self.size = None, (200, 50)
        self.stopped = set()
        """The agents whose CLI may have put a stopped prompt back in its input."""
        self.diary = []

    def note(self, text):
        self.diary.append((time.time(), text))

    # The terminal

    def attach(self):
        self.outer = self.site.open("attach", cols=self.size[0], rows=self.size[1])
        self.wait("the room to show", self.outer.shows_room)
        self.outer.command("=")  # Any command closes the summary, or keeps it from opening.
        self.wait("the panes to show", lambda: "help" in self.outer.text())

    def close_window(self):
        if self.outer:
            self.outer.close()
        self.outer = None

    def resize(self, size):
        self.size = size
        self.outer.resize(*size)

    def pane(self, name):
        """Return what the terminal shows in a pane, or nothing while it is covered or broken."""
        with contextlib.suppress(frames.Garbled):
            return frames.pane(self.outer.text(), *self.size, name) or ""
        return ""

    def focus(self, name):
        number = self.names.index(name) + 1
        self.outer.command(str(number))
        self.wait(f"{name} to have the focus", lambda: f"┏━ {number} " in self.outer.text())

    def paste(self, name, text):
        """Put text in an agent's input. A dialog that opens meanwhile ignores a paste."""
        self.focus(name)
        self.outer.send(f"\x1b[200~{text}\x1b[201~")
        self.wait(f"{text!r} to show in {name}", lambda: text in self.pane(name))

    def erase_input(self, name):
        """Empty an agent's input, a line at a time."""
        self.focus(name)

        def erased():
            self.outer.send("\x15")
            self.idle(0.05)
            self.outer.send("\x7f")
            return self.site.agent(name)["detail"] != "draft"

        self.wait(f"{name}'s input to be empty", erased)

    # Messages and requests

    def send(self, kind, to, *, awaited=False):
        job = self.jobs.make(kind, "operator", to, awaited=awaited)
        self.note(f"sends job-{job.number} ({kind}) to {to}" + (", and waits" if awaited else ""))
        if awaited:
            threading.Thread(target=self._await, args=[job], daemon=True).start()
            self.wait("the room to list a message", lambda: job.number in self.statuses())
        else:
            self.site.call("send", to=to, text=job.text)
        return job

    def _await(self, job):
        # It ends with no answer if the message fails or the room stops.
        with contextlib.suppress(AssertionError, OSError, json.JSONDecodeError):
            job.answer = self.site.call("await", to=job.to, text=job.text, seconds=3600)["answer"]

    def statuses(self, newest=0):
        """Return the status that the room gives to each job's message, or only to the newest."""
        found = {}
        for message in self.site.call("messages", limit=newest):
            number = re.search(r"job-(\d+) ", message["body"])
            if number and message["from"] != "system":
                found[int(number[1])] = message["status"]
        return found

    def decide(self, request):
        allow = self.decisions.random() < 0.6
        self.note(f"{'approves' if allow else 'denies'} {request['input']}")
        if allow:
            self.evidence.approved.update(MADE.findall(str(request["input"])))
        with contextlib.suppress(AssertionError):  # It was withdrawn meanwhile.
            self.site.call("approve" if allow else "deny", id=request["id"])

    @contextlib.contextmanager
    def cutting(self, act, *names):
        """Note an act that may end these agents' turns. It lasts until the block ends."""
        began = time.time()
        try:
            yield
        finally:
            self.evidence.cuts += [Cut(name, act, began, time.time()) for name in names]

    # Waiting

    def idle(self, seconds):
        self.outer.idle(seconds) if self.outer else time.sleep(seconds)

    def wait(self, what, condition, *, decide=False):
        """Return a condition's value once it holds. With `decide`, answer requests meanwhile.

        The patience starts anew with each request to a model, since a backlog is no stall.
        """
        began = time.time()
        while True:
            value = condition()
            if value:
                return value
            latest = [r["time"] for m in self.models.values() for r in m.server.requests[-1:]]
            progress = min(max([began, *latest]), began + _LONGEST_BACKLOG)
            if time.time() > progress + self.patience:
                raise Stall(f"waited {time.time() - began:.0f} s for {what}")
            if decide:
                for request in self.site.call("pending"):
                    self.decide(request)
            self.idle(0.1)
