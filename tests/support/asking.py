"""Bots that ask for permission."""

import json
import shlex

from tests.support.site import bot


def ask(site, tool, input, name="Bot", answer="answer"):
    """Have a bot ask in the background, and return the file that gets the answer."""
    (site.project / f"{answer}.json").write_text(json.dumps(input))
    line = f"control-room ask {shlex.quote(tool)} - < {answer}.json > {answer}.tmp"
    line += f"; mv {answer}.tmp {answer}"
    site.call("send", to=name, text=f"!do {line}")
    return site.project / answer


def answer(screen, file):
    screen.until(file.exists)
    return json.loads(file.read_text())


def room(site, *names, settings=None, **terminal):
    site.up({name: bot("--osc") for name in names or ["Bot"]}, **(settings or {}))
    screen = site.open(**terminal)
    screen.until("detach")
    return screen


def outcome(site, tool, input, name="Bot"):
    """What becomes of a call: allow, deny, or ask, in which case it is then denied by hand."""
    file = ask(site, tool, input, name)
    site.until(lambda: file.exists() or site.call("pending"))
    asked = site.call("pending")
    if asked:
        site.call("deny", id=asked[0]["id"])
    site.until(file.exists)
    behavior = json.loads(file.read_text())["behavior"]
    file.unlink()
    return "ask" if asked else behavior
