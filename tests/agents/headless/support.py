"""Headless agents that run `fake_claude.py`, and what they leave behind."""

import json
import sys
from pathlib import Path

from tests.support.clis import turns


def headless(site, cli="claude", **settings):
    """The site's mark is not on the allowlist, and without it no leftover would be found."""
    env = {"TEST_SITE": site.env["TEST_SITE"], "RUNS": str(site.top / "runs")}
    return {"cli": cli, "headless": True, "env": env} | settings


def fake(site, **settings):
    command = [sys.executable, "-S", str(Path(__file__).with_name("fake_claude.py"))]
    return headless(site, command=command, **settings)


def runs(site):
    path = site.top / "runs"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line) for line in lines]


def send(site, agent, text):
    site.call("send", to=agent, text=text)


def ended(site, agent, count):
    """The status and text of the last turn, once there have been so many."""
    site.until(lambda: [status != "working" for status, _ in turns(site, agent)] == [True] * count)
    return turns(site, agent)[-1]


def turn(site, agent, text):
    count = len(turns(site, agent))
    send(site, agent, text)
    return ended(site, agent, count + 1)


def thread(site, agent):
    return site.call("threads", agent=agent)[-1]


def tokens(site, agent):
    usage = thread(site, agent)["usage"]
    return usage["input_tokens"], usage["output_tokens"]
