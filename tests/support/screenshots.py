"""Takes the pictures in screenshots/ from the running app: `make screenshots`.

As a module, it takes another folder, and after that the names of the only scenes to take.
"""

import contextlib
import io
import json
import shutil
import sys
from pathlib import Path
from unittest import mock

from PIL import Image

from control_room.demo import project
from tests.agents.scripts import finish, room_tool, rule
from tests.server.web.browser import button, chromium, go, visit
from tests.support import walkthrough
from tests.support.clis import use_claude
from tests.support.film import Film
from tests.support.outer import PREFIX
from tests.support.picture import save_png
from tests.support.repository import git, repository
from tests.support.site import Site
from tests.support.walkthrough import USAGE

FOLDER = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "screenshots"
PAGE = "export function total(cart, code) {\n  return sum(cart) * (1 - rate(code));\n}\n"


def take(screen, name):
    screen.idle(0.7)
    save_png(screen, FOLDER / f"{name}.png")


def real_claude(site):
    """Three real Claude Code agents: a request beside the board, and the summary after a detach."""

    def tool(name, **input):
        return room_tool("claude", name, **input) | {"usage": USAGE}

    (site.project / "src").mkdir()
    (site.project / "src/cart.js").write_text(
        "export function total(cart) {\n  return sum(cart);\n}\n"
    )
    repository(site)
    git(site, site.project, "add", "src")
    git(site, site.project, "commit", "-qm", "Add the cart")
    edit = {"file_path": f"{site.project}/src/cart.js", "content": PAGE}
    commit = {"command": "git commit -qam 'Add discount codes'"}
    question = "One case is not specified. May a customer use two codes on one order?"
    use_claude(
        site,
        [
            rule(
                "from operator",
                {"text": "I will split this into three tasks."}
                | tool("task_add", title="Add discount codes", owner="Builder"),
                tool("task_add", title="Test the codes", owner="Reviewer", after=["1"]),
                tool("task_add", title="Document the codes", owner="Builder", after=["2"]),
                {"text": "The plan is on the board. I will report when it is done."},
            ),
            rule(
                "task done 1",
                {"tool": "Read", "input": {"file_path": edit["file_path"]}},
                {"text": "The rate belongs in total().", "tool": "Write", "input": edit},
                {"tool": "Bash", "input": commit, "usage": USAGE},
                tool("task_done", id="1", result="total() takes a code."),
                {"text": "total() takes a code, and the change is committed.", "usage": USAGE},
            ),
            rule("task done 2", {"text": question, "usage": USAGE}),
            rule("is done", {"text": "The codes are in, and Reviewer is next.", "usage": USAGE}),
        ],
    )
    agent = {"cli": "claude"}
    team = {"Lead": agent | {"task": "Add discount codes."}, "Builder": agent, "Reviewer": agent}
    site.write(team, permissions={"allow": ["Bash(git commit *)"]})
    screen = site.open()
    screen.until("Builder wants to write", 90)
    screen.until("The plan is on the board")
    screen.command("b")
    screen.until("#3 Document")
    screen.command("a")
    take(screen, "room")
    screen.command("d")
    screen.exit_status()
    site.call("approve", id=site.wait_request()["id"])
    site.until(lambda: site.agent("Reviewer")["activity"] == "asking", 90)
    finish(site, "Lead", "The codes are in, and Reviewer is next.")
    screen = site.open(cols=124, rows=34)
    for text in ("Summary since", "1 commit", "is committed.”", "Spent $"):
        screen.until(text)
    take(screen, "summary")


def demo(site):
    screen = site.open("demo", cols=160, rows=40, fg=(35, 39, 47), bg=(251, 250, 247))
    screen.until("Builder wants to edit")
    screen.command("ay")
    screen.until("Reviewer wants to run")
    screen.until("just now")
    screen.command("aa")
    screen.until("from now on allow")
    take(screen, "always")
    screen = site.open("demo", cols=80, rows=24)
    screen.until("1 needs you")
    screen.command("b")
    screen.until("Write the release note")
    screen.command("a")
    take(screen, "small")


def open_inbox(film, screen):
    if not screen.text().splitlines()[-1].strip().startswith("Inbox"):
        film.press(PREFIX, "Ctrl+\\", "the prefix")
        film.press("a", "a", "go to the inbox")


def animation(site):
    """The demo from its start to its end, at the speed at which it ran."""
    screen = site.open("demo", cols=116, rows=38)
    for text in ("❯ Relay message from operator", "operator → Lead", "detach"):
        screen.until(text)
    film = Film(screen)
    film.until("They will need you")
    film.press(PREFIX, "Ctrl+\\", "the prefix")
    film.press("b", "b", "the task board")
    for request in ("Builder wants to edit", "Reviewer wants to run"):
        film.until(request)
        film.wait(2)
        open_inbox(film, screen)
        film.press("y", "y", "approve")
    film.until("Builder asks")
    film.wait(2)
    open_inbox(film, screen)
    film.press("r", "r", "reply")
    film.until("Reply to Builder")
    screen.send("Spring sale")
    film.wait(1)
    film.press("\r", "Enter", "send")
    film.until("Lead writes")
    film.wait(1)
    film.press(PREFIX, "Ctrl+\\", "the prefix")
    film.press("S", "S", "the summary")
    film.wait(4)
    film.save(FOLDER / "demo.gif")


def web(site):
    """The demo's team on three phones: the inbox, the tasks and a pane."""
    with mock.patch("tempfile.tempdir", str(site.top / "tmp")):
        made = project.create()
    shutil.copytree(made.parent, site.project, dirs_exist_ok=True)
    site.up(json.loads(made.read_text())["agents"], http={})
    site.wait_request()
    picture = Image.new("RGB", (3 * 780 + 4 * 48, 1688 + 2 * 48), "#8a92a5")
    with chromium() as browser, site.cleanup:
        page = visit(browser, site, device_scale_factor=2)

        def place(number, scheme):
            page.emulate_media(color_scheme=scheme)
            shot = Image.open(io.BytesIO(page.screenshot(animations="disabled")))
            picture.paste(shot, (48 + number * (780 + 48), 48))

        button(page, "Approve").tap(trial=True)
        place(0, "light")
        button(page, "Approve").tap()
        page.get_by_text("wants to run").first.wait_for()
        go(page, "Tasks")
        page.get_by_text("Write the release note").wait_for()
        place(1, "dark")
        go(page, "Agents")
        page.locator(".tile", has_text="Builder").tap()
        page.get_by_text("cart.py is changed.").first.wait_for()
        place(2, "light")
    picture.save(FOLDER / "web.png", optimize=True)


def first_task(site):
    walkthrough.follow(site, take)


for scene in (real_claude, first_task, demo, animation, web):
    if scene.__name__ in sys.argv[2:] or not sys.argv[2:]:
        with contextlib.closing(Site()) as site:
            scene(site)
