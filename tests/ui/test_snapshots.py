"""The main screens, as a real terminal shows them after real keys.

`UPDATE_SNAPSHOTS=1 pytest tests/ui/test_snapshots.py` rewrites the files in snapshots/.
"""

import contextlib
import os
import re
from pathlib import Path

import pytest

from tests.support.asking import ask
from tests.support.site import bot

SNAPSHOTS = Path(__file__).with_name("snapshots")


def steady(site, text):
    """Mask what differs between runs, keeping its width."""
    ids = [record["id"] for record in site.messages() + site.call("pending")]
    for word in [site.top.name, *ids]:
        text = text.replace(word, "x" * len(word))
    text = re.sub(r"\d\d:\d\d(:\d\d)?", lambda time: re.sub(r"\d", "0", time[0]), text)
    text = re.sub(r" (just now|\d+[sm]) (?=━┓)", lambda age: "━" * len(age[0]), text)
    return "".join(f"{line.rstrip()}\n" for line in text.rstrip().split("\n"))


def check(site, screen, name):
    file = SNAPSHOTS / f"{name}.txt"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        screen.idle(2)
        file.write_text(steady(site, screen.text()))
    with contextlib.suppress(TimeoutError):  # The assertion shows the difference.
        screen.until(lambda: steady(site, screen.text()) == file.read_text())
    assert steady(site, screen.text()) == file.read_text()


@pytest.mark.parametrize(("columns", "rows"), [(140, 36), (80, 24)])
def test_the_main_screens(site, columns, rows):
    site.up({"Lead": bot("--osc"), "Builder": bot("--osc")}, alerts={"on": []})
    for name in ("Lead", "Builder"):
        site.wait_state(name, "idle")
    screen = site.open(cols=columns, rows=rows)
    check(site, screen, f"idle-{columns}")
    screen.command("m")
    check(site, screen, f"composer-{columns}")
    screen.send("\x1b")
    screen.gone("New message")
    screen.command("?")
    check(site, screen, f"keys-{columns}")
    screen.send("\x1b")
    check(site, screen, f"idle-{columns}")
    site.call("send", to="#general", text="Add discount codes.", thread="checkout")
    site.until(lambda: len(site.messages(status="delivered")) == 2)
    screen.command("c")
    check(site, screen, f"channels-{columns}")
    ask(site, "Bash", {"command": "npm test", "description": "Run the tests"}, "Builder")
    site.wait_request()
    screen.command("a")
    check(site, screen, f"request-{columns}")
