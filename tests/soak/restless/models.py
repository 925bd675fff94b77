"""What the scripted models do with each kind of job, and what their servers saw."""

import itertools
import json
import re

from tests.conformance.rows import ROWS
from tests.soak.restless.records import Exchange

_CUE = re.compile(r"\b(job|sent-back|helped)-(\d+)")
_MARK = re.compile(r"\bsaid-\d+\.")
_SLOW_SECONDS = 4
_USUAL_TOKENS, _RARE_TOKENS = 100, 5000
"""A subagent or a compaction costs much more, so that no allowance for cut turns hides it."""


class Model:
    """The model behind one agent, which is named after its row."""

    def __init__(self, site, name, jobs, teammate):
        self.site, self.name, self.jobs, self.teammate = site, name, jobs, teammate
        self.cli = ROWS[name]
        before = dict(site.env)
        self.server = self.cli.use(site, [])
        # Several CLIs find their server by the same variable, so each agent gets its own value.
        env = {k: v for k, v in site.env.items() if v != before.get(k) and k != "PATH"}
        env |= self.cli.agent.get("env", {}) | {"TEST_SITE": site.env["TEST_SITE"]}
        self.agent = self.cli.agent | {"env": env}
        self.server.choose_step = self.choose_step
        self._serial = itertools.count(1)
        self._stumbled, self._letters = set(), {}

    def choose_step(self, request, prompt, replies):
        purpose = self.cli.purpose_of(request)
        if purpose == "turn":
            step = self._take_turn(prompt, replies)
        elif purpose == "subagent":
            number = re.findall(r"task-(\d+)", json.dumps(request["body"]))[-1]
            step = self.cli.finish_task(f"helped-{number}") | {"delay": 1.5}
        elif purpose == "compaction":
            step = {"text": "<summary>Some jobs were done.</summary>"}
        else:
            step = {"text": "OK"}
        if "error" not in step:
            step["text"] = f"{step.get('text', '')} said-{next(self._serial)}.".strip()
            step["usage"] = dict.fromkeys(self.cli.usage, _USUAL_TOKENS)
            if purpose in ("subagent", "compaction"):
                step["usage"][self.cli.usage[0]] = _RARE_TOKENS
        request.update(prompt="" if replies else prompt, said=step.get("text", ""))
        request["unreported"] = "tool" in step and not self.cli.reports_tool_steps
        return step

    def _take_turn(self, prompt, replies):
        """Return the next step for one job that a prompt names: the last that is not plain."""
        cues = _CUE.findall(prompt)
        if not cues:
            return {"text": "Noted."}
        special = [(cue, n) for cue, n in cues if self.jobs.all[int(n)].kind != "plain"]
        cue, number = (special or cues)[-1]
        job = self.jobs.all[int(number)]
        step = self._work_on(job, replies) if cue == "job" else None
        if step is None:
            step = {
                "text": f"result-{job.number}",
                "delay": _SLOW_SECONDS if job.kind == "slow" else 0,
            }
        return step

    def _work_on(self, job, replies):
        """Return the next step towards a job's result, or None if the result is due."""
        match job.kind:
            case "run" if replies == 0:
                return self.cli.shell(f"touch made-{self.name}-{next(self._serial)}x")
            case "write" if replies == 0:
                letter = self.jobs.make("plain", self.name, self.teammate, accepted=False)
                self._letters[job.number] = letter
                path = self.site.outbox(self.name) / f"letter-{letter.number}"
                return self.cli.write(path, f"TO: {letter.to}\n{letter.text}")
            case "write" if job.number in self._letters:
                self._letters[job.number].accepted = True
            case "delegate":
                steps = self.cli.delegate(f"task-{job.number}")
                if self.cli.background:
                    steps.append({"text": f"A helper has started on early-{job.number}"})
                return steps[replies] if replies < len(steps) else None
            case "unfinished" if replies == 0:
                return {"text": f"unfinished-{job.number}"}
            case "stumble" if job.number not in self._stumbled:
                self._stumbled.add(job.number)
                return {"error": 500}
            case "fail":
                return {"error": 400}
        return None

    def was_prompted(self, text):
        return any(text in request.get("prompt", "") for request in list(self.server.requests))

    def exchanges(self):
        """Return what the server has received and answered, in the verdict's terms."""
        requests = [r for r in list(self.server.requests) if "count" not in r["path"].lower()]
        bodies = [json.dumps(request["body"]) for request in requests]
        quoted = {mark for body in bodies for mark in _MARK.findall(body)}
        return [
            Exchange(
                agent=self.name,
                asked=request["time"],
                answered=request["answered"],
                purpose=self.cli.purpose_of(request),
                prompt=request.get("prompt", ""),
                prompts=self.cli.prompts(request["body"]),
                instructed=f"You are {self.name}, one of a team" in body,
                said=request.get("said", ""),
                tokens=self.cli.tokens_in(request),
                recorded=self.cli.purpose_of(request) not in self.cli.unrecorded
                and not request.get("unreported"),
                quoted=not quoted.isdisjoint(_MARK.findall(request.get("said", ""))),
            )
            for request, body in zip(requests, bodies, strict=True)
        ]
